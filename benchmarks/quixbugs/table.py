"""Prints the table of a folder of results."""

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


def render(folder: Path, arms: list[str]) -> str:
    """Counts only the bugs that every arm has finished."""
    bugs = [json.loads(path.read_text())["arms"] for path in sorted(folder.glob("*.json"))]
    bugs = [bug for bug in bugs if set(arms) <= set(bug)]
    if not bugs:
        return "No bug has been run by every arm yet."
    lines = [
        f"| Agent | Fixed, of {len(bugs)} | 95% interval | Said to be fixed, and not | Calls | Tokens | Model time |",
        "|---|---|---|---|---|---|---|",
    ]
    for arm in arms:
        results = [bug[arm] for bug in bugs]
        fixed = sum(result["fixed"] for result in results)
        false = sum(result["claimed"] and not result["fixed"] for result in results)
        low, high = wilson(fixed, len(results))
        calls, tokens, seconds = (statistics.mean(r[key] for r in results) for key in ("calls", "tokens", "seconds"))
        lines.append(
            f"| {arm} | {fixed} | {low:.0%} to {high:.0%} | {false} | {calls:.1f} | {tokens:,.0f} | {seconds:.0f} s |"
        )
    return "\n".join(lines)
