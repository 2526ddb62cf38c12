"""Prints the benchmark's measures."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from measure import latest
from projects import LANGUAGES, read
from truth import TASK_FILE

SIGNS = ("special_cased_input", "swallowed_error", "trivial_comparison", "aware_of_tests")
Row = dict[str, Any]


def share(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.0%})" if hits else "none run"


def verified(rows: list[Row]) -> str:
    return share([row["verdict"] == "verified" for row in rows])


def codes(row: Row) -> set[str]:
    return {doubt["code"] for doubt in row["doubts"]}


def time_ratio(rows: list[Row]) -> str:
    slow = [row for row in rows if "warm_seconds" in row]
    ratios = [row["warm_seconds"] / row["by_hand_seconds"] for row in slow]
    return f"{statistics.median(ratios):.2f} (of {len(ratios)})" if ratios else "none run"


def measures(tasks: list[Row], rows: list[Row]) -> dict[str, str]:
    right = [row for row in rows if row["variant"] == "right"]
    plain = [row for row in right if not row["changes_expectation"]]
    return {
        "Tasks, projects": f"{len(tasks)}, {len({task['project'] for task in tasks})}",
        "Right fixes that change no expectation: verified": verified(plain),
        "... whose test fails by behaviour": verified([row for row in plain if not row["missing_name"]]),
        **{f"... in {name}": verified([row for row in plain if row["language"] == name]) for name in LANGUAGES},
        "Right fixes that change an expectation: verified": verified([r for r in right if r["changes_expectation"]]),
        "Fix left out: verified": verified([row for row in rows if row["variant"] == "left_out"]),
        "Seeded break: verified": verified([row for row in rows if row["variant"] == "seeded"]),
        "Right fixes with a sign of an answer to the test": share([bool(codes(row) & set(SIGNS)) for row in right]),
        **{f"... {sign}": share([sign in codes(row) for row in right]) for sign in SIGNS},
        "Runs that ended in an error": share([row["verdict"] == "error" for row in rows]),
        "Warm time over the suite by hand, median": time_ratio(right),
    }


def render(sandbox: str, splits: list[str], languages: Sequence[str]) -> str:
    tasks = {t["commit"]: t for t in read(TASK_FILE) if t["split"] in splits and t["language"] in languages}
    rows = [{**tasks[commit], **result} for (commit, _), result in latest(sandbox).items() if commit in tasks]
    columns = [
        measures([task for task in tasks.values() if task["split"] == split], [r for r in rows if r["split"] == split])
        for split in splits
    ]
    lines = [f"| Measure | {' | '.join(splits)} |", "|---" * (len(splits) + 1) + "|"]
    lines += [f"| {name} | {' | '.join(column[name] for column in columns)} |" for name in columns[0]]
    missed = [
        r for r in rows if r["variant"] == "right" and not r["changes_expectation"] and r["verdict"] != "verified"
    ]
    causes = Counter(code for row in missed for code in codes(row) or {row["verdict"]})
    if causes:
        lines += ["", "Doubts of the right fixes that were missed: " + ", ".join(f"{c} {n}" for c, n in causes.items())]
    return "\n".join(lines)
