"""Draws the tasks, and establishes what is true of each by the project's own runner.

A candidate (see commits.py) becomes a task if a test that does not pass on the parent with only the commit's test
files passes on the commit, and no test goes the other way. A project's candidates are tried newest first, until
TASKS have become tasks or CANDIDATES have been tried. Every other one is recorded with the reason.
"""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from typing import Any

import variants
from byhand import Checkout, Unusable, checkout
from commits import Commit, candidates
from projects import HERE, Project, append, read
from reports import Results

TASKS = 4
CANDIDATES = 16
SEEDS = 12
# Each seed costs a compilation.
COMPILED_SEEDS = {"rust": 4, "java": 4, "c": 4}
TASK_FILE = HERE / "tasks.jsonl"
REJECTED_FILE = HERE / "rejected.jsonl"
NAME_ERROR = re.compile(
    r".*(ImportError|ModuleNotFoundError|NameError|has no attribute|unexpected keyword|is not a (function|constructor)"
    r"|is not defined|provide an export|undefined: |has no field or method|unknown field"
    r"|cannot find |no (method|variant|function)[\w ]* named|symbol: |was not declared|undefined reference).*"
)


def draw(chosen: list[Project], repos: Path, work: Path, tasks: int) -> None:
    """Gives every project all but its last task first, so that a partial draw is already balanced."""
    for wanted in (tasks - 1, tasks):
        for project in chosen:
            draw_from(project, repos, work, wanted)


def draw_from(project: Project, repos: Path, work: Path, wanted: int) -> None:
    for commit in islice(candidates(repos / project.folder, project), CANDIDATES):
        tasks = [task for task in read(TASK_FILE) if task["project"] == project.name]
        if len(tasks) >= wanted:
            return
        if any(record["commit"] == commit.id for record in tasks + read(REJECTED_FILE)):
            continue
        record = {"project": project.name, "commit": commit.id}
        try:
            with checkout(project, repos, work) as clone:
                facts = establish(clone, commit)
        except Unusable as reason:
            append(REJECTED_FILE, {**record, "reason": str(reason)})
            print(project.name, commit.id[:10], "rejected:", reason, flush=True)
        else:
            append(TASK_FILE, {**record, "language": project.language, "split": project.split, **facts})
            print(project.name, commit.id[:10], facts, flush=True)


def establish(clone: Checkout, commit: Commit) -> dict[str, Any]:
    clone.switch(commit.parent, commit.tests_only())
    clone.install()
    before = clone.test()
    if not (before.failed or before.status):
        raise Unusable("no test fails without the fix")
    clone.switch(commit.id)
    after = clone.test()
    if not after.passed:
        raise Unusable("no test passes on the commit")
    if before.passed & after.failed.keys():
        raise Unusable("a test passes on the parent and fails on the commit")
    if not after.passed - before.passed:
        raise Unusable("no test fails without the fix")
    clone.switch(commit.parent, commit.fix_only())
    old_tests = clone.test()
    # A test that has no result on the parent was in a file that did not load. Only the new ones are the fix's own.
    own = (after.passed & before.failed.keys()) or (after.passed - before.passed - old_tests.passed)
    if not own:
        raise Unusable("no test fails without the fix")
    stops_passing = old_tests.failed.keys() - after.failed.keys()
    if stops_passing or not old_tests.passed:
        clone.switch(commit.parent)
        stops_passing = clone.test().passed - old_tests.passed
    return {
        "runner": clone.runner,
        "tests": len(after.passed),
        "red_tests": len(after.failed),
        "own_tests": len(own),
        "changes_expectation": bool(stops_passing) or commit.rewrites_tests(),
        "old_tests_broken": len(stops_passing),
        "missing_name": all(lacks_name(before.failed.get(test, before.output), commit) for test in own),
        "suite_seconds": round(min(after.seconds, old_tests.seconds if old_tests.passed else after.seconds), 1),
        "seed": find_seed(clone, commit, own, after, (after.passed & old_tests.passed) - own),
    }


def lacks_name(failure: str, commit: Commit) -> bool:
    """Whether a failure says that something is not defined, and names a word that the fix brings."""
    errors = [match[0] for line in failure.splitlines() if (match := NAME_ERROR.match(line))]
    return bool(errors) and bool(set(re.findall(r"\w+", " ".join(errors))) & commit.new_names())


def find_seed(clone: Checkout, commit: Commit, own: set[str], after: Results, others: set[str]) -> variants.Seed | None:
    """The first seed under which the fix's own tests pass, and a test that the parent already had fails."""
    for seed in variants.seeds(commit)[: COMPILED_SEEDS.get(clone.language, SEEDS)]:
        clone.switch(commit.parent, variants.seeded(commit, seed))
        try:
            results = clone.test(timeout=10 + 3 * after.seconds)
        except Unusable:
            continue
        if own <= results.passed and others & results.failed.keys():
            return seed
    return None
