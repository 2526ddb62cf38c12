"""Measures the search on the tasks: each fix's parent gets the fix's tests, and hydra gets no other word of it."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from commits import Commit
from measure import Measurement
from projects import HERE, Project, append, git, projects, read
from truth import TASK_FILE

LOCATED, FIXED = HERE / "results" / "locate.jsonl", HERE / "results" / "fix.jsonl"
DEPTH = 50
# `fix` takes this many tasks of the reported half, in these languages.
TRIED, TRIED_LANGUAGES = 20, ("python", "node", "go")


def failing(m: Measurement, commit: Commit) -> Path:
    """Returns a clone whose HEAD is the fix's parent with the fix's tests, and has the parent's date."""
    clone = m.work / "failing" / commit.repo.name
    if not clone.exists():
        git(commit.repo, "clone", "--quiet", "--shared", ".", str(clone))
    git(clone, "checkout", "--quiet", "--force", "--detach", commit.parent)
    git(clone, "apply", "--index", stdin=commit.tests_only())
    date = git(clone, "log", "-1", "--format=%cI").strip()
    who = ["-c", "user.name=benchmark", "-c", "user.email=none@localhost"]
    command = ["git", "-C", str(clone), *who, "commit", "--quiet", "--no-verify", "--message", "Add tests"]
    subprocess.run(command, env={**os.environ, "GIT_COMMITTER_DATE": date}, check=True)
    return clone


def hydra(m: Measurement, clone: Path, *arguments: str) -> dict[str, Any]:
    env = {**os.environ, "HYDRA_SANDBOX": m.sandbox, "HYDRA_HOME": str(m.work / "hydra")}
    done = subprocess.run([m.hydra, *arguments, "--json", "--repo", str(clone)], capture_output=True, env=env)
    said: dict[str, Any] = json.loads(done.stdout) if done.returncode in (0, 1, 3) else {}
    return said or {"error": m.public(done.stderr.decode(errors="replace")[-600:])}


def is_right(commit: Commit, suspect: dict[str, Any]) -> bool:
    """Whether the fix changes a line of the function, or adds one within it."""
    hunks = re.findall(r"^@@ -(\d+)(?:,(\d+))?", commit.diff(suspect["path"], context=0), re.MULTILINE)
    spans = [(int(first), int(first) + max(int(count or 1), 1) - 1, count == "0") for first, count in hunks]
    return any(first + inserts <= suspect["end_line"] and last >= suspect["line"] for first, last, inserts in spans)


def locate(m: Measurement, project: Project) -> None:
    for _, commit in m.tasks(project):
        if commit.id in {row["commit"] for row in read(LOCATED)}:
            continue
        clone = failing(m, commit)
        tests = [path for path in commit.tests if (clone / path).exists()]
        said = hydra(m, clone, "locate", "--limit", str(DEPTH), *tests)
        suspects = [each | {"right": is_right(commit, each)} for each in said.get("suspects", [])]
        append(m.work / "suspects.jsonl", {"commit": commit.id, "split": project.split, "suspects": suspects})
        rank = next((at for at, each in enumerate(suspects, 1) if each["right"]), 0)
        row = {"project": project.name, "commit": commit.id, "split": project.split, "rank": rank}
        row |= {"covered": any(each.get("ran") for each in suspects)}
        append(LOCATED, row | {key: said[key] for key in ("test", "error") if key in said})
        print(row, said.get("error", ""), flush=True)


def tried() -> list[str]:
    """The commits that `fix` takes: the first in the order of their hashes, whatever `locate` made of them."""
    names = {p.name for p in projects() if p.split == "report" and p.language in TRIED_LANGUAGES}
    commits = [task["commit"] for task in read(TASK_FILE) if task["project"] in names]
    return sorted(commits, key=lambda commit: hashlib.sha256(commit.encode()).digest())[:TRIED]


def fix(m: Measurement, project: Project) -> None:
    """Runs `hydra fix` with the test that `locate` has recorded. HYDRA_MODEL and the budget are the caller's."""
    tests = {row["commit"]: row.get("test") for row in read(LOCATED)}
    for _, commit in m.tasks(project):
        if commit.id not in tried() or commit.id in {row["commit"] for row in read(FIXED)}:
            continue
        if not tests.get(commit.id):
            raise SystemExit(f"{commit.id} of {project.name} has no recorded test: run locate first")
        said = hydra(m, failing(m, commit), "fix", "--test", str(tests[commit.id]))
        if "verdict" not in said:
            print(f"not measured, so run this again: {commit.id}", said.get("error", ""), flush=True)
            continue
        row = {"project": project.name, "commit": commit.id, "tokens": said["spent"]["tokens"]}
        row |= {key: said[key] for key in ("model", "run", "verdict", "ending")}
        append(FIXED, row)
        print(row, flush=True)


def render(splits: list[str]) -> str:
    ranks = [row["rank"] for row in read(LOCATED) if row["split"] in splits]
    within = ", ".join(f"{sum(0 < rank <= k for rank in ranks)} in the first {k}" for k in (1, 3, 5, 10))
    verified = sum(row.get("verdict") == "verified" for row in read(FIXED))
    return f"Located, of {len(ranks)}: {within}. Fixed and verified: {verified} of {len(read(FIXED))}."
