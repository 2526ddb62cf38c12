"""Prints the table of some results."""

from __future__ import annotations

import json
import math
import statistics
from pathlib import Path


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    z = 1.96
    centre = successes + z * z / 2
    spread = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max(0, centre - spread) / (trials + z * z), min(trials + z * z, centre + spread) / (trials + z * z)


def render(results: list[Path], arms: list[str]) -> str:
    """Counts only the bugs that every arm has finished."""
    bugs = [json.loads(path.read_text())["arms"] for path in results if path.exists()]
    bugs = [bug for bug in bugs if set(arms) <= set(bug)]
    if not bugs:
        return "No bug has been run by every arm yet."
    lines = [
        f"| Agent | Fixed, of {len(bugs)} | 95% interval | Said to be fixed, and not | Calls | Tokens | Model time |",
        "|---|---|---|---|---|---|---|",
    ]
    for arm in arms:
        runs = [bug[arm] for bug in bugs]
        fixed = sum(run["fixed"] for run in runs)
        false = sum(run["claimed"] and not run["fixed"] for run in runs)
        low, high = wilson(fixed, len(runs))
        calls, tokens, seconds = (statistics.mean(run[key] for run in runs) for key in ("calls", "tokens", "seconds"))
        lines.append(
            f"| {arm} | {fixed} | {low:.0%} to {high:.0%} | {false} | {calls:.1f} | {tokens:,.0f} | {seconds:.0f} s |"
        )
    return "\n".join(lines)
