"""Prints the table of some results. The first arm is compared with each other one, bug by bug."""

from __future__ import annotations

import json
import math
import random
from pathlib import Path
from typing import Any

Results = dict[tuple[str, str], dict[str, Any]]
RESAMPLES = 10_000


def read(path: Path) -> Results:
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {(row["bug"], row["arm"]): row for row in rows}


def ratio(pairs: list[tuple[bool, bool]]) -> float:
    first, second = (sum(side) for side in zip(*pairs, strict=True))
    return first / second if second else math.inf if first else 1


def paired(pairs: list[tuple[bool, bool]]) -> str:
    """The ratio of fixes with its 95% interval, from resampling the bugs, and the bugs that only one side fixed."""
    draw = random.Random(1)
    ratios = sorted(ratio(draw.choices(pairs, k=len(pairs))) for _ in range(RESAMPLES))
    low, high = ratios[RESAMPLES // 40], ratios[-RESAMPLES // 40 - 1]
    only = f"{pairs.count((True, False))} and {pairs.count((False, True))}"
    return f"{ratio(pairs):.2f} ({low:.2f} to {high:.2f}) | {only}"


def render(results: Results, bugs: list[str], arms: list[str]) -> str:
    """Counts only the bugs that every arm has finished."""
    bugs = [bug for bug in bugs if all((bug, arm) in results for arm in arms)]
    if not bugs:
        return "No bug has been run by every arm yet."
    lines = [
        f"| Arm | Fixed, of {len(bugs)} | Fixes of {arms[0]} over this arm's | Fixed only by that, and only by this "
        "| Said to be fixed, and wrong | Tokens for each fix |",
        "|---|---|---|---|---|---|",
    ]
    for arm in arms:
        rows = [results[bug, arm] for bug in bugs]
        fixed, wrong = sum(row["fixed"] for row in rows), sum(row["claimed"] and not row["fixed"] for row in rows)
        pairs = [(results[row["bug"], arms[0]]["fixed"], row["fixed"]) for row in rows]
        each = f"{sum(row['tokens'] for row in rows) / fixed:,.0f}" if fixed else ""
        lines.append(f"| {arm} | {fixed} | {paired(pairs) if arm != arms[0] else '|'} | {wrong} | {each} |")
    return "\n".join(lines)
