"""Runs `hydra verify` on the tasks, and records what it says."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import variants
from byhand import checkout
from commits import Commit, candidate
from projects import HERE, Project, append, read
from truth import TASK_FILE

VARIANTS = ("right", "left_out", "seeded")
SLOW_SUITE_SECONDS = 5


def result_file(sandbox: str) -> Path:
    return HERE / "results" / f"{sandbox}.jsonl"


def latest(sandbox: str) -> dict[tuple[str, str], dict[str, Any]]:
    """The last result of each commit and variant."""
    return {(result["commit"], result["variant"]): result for result in read(result_file(sandbox))}


@dataclass
class Measurement:
    hydra: str
    sandbox: str
    repos: Path
    work: Path
    variants: list[str]
    commits: list[str]
    redo: str | None

    def tasks(self, project: Project) -> Iterator[tuple[dict[str, Any], Commit]]:
        for task in read(TASK_FILE):
            if task["project"] == project.name and task["commit"].startswith(tuple(self.commits or [""])):
                commit = candidate(self.repos / project.folder, project.language, task["commit"])
                assert commit, f"{task['commit']} is no candidate by the rule"
                yield task, commit

    def run(self, project: Project) -> None:
        for task, commit in self.tasks(project):
            for variant in self.variants:
                if self.wanted(task, variant):
                    result = {"project": project.name, "commit": commit.id, "variant": variant}
                    self.record(result | self.judge(project, commit, task, variant))

    def time(self, project: Project) -> None:
        """Times the suite by hand and then `hydra verify`, each in its second run, for the right fixes."""
        for task, commit in self.tasks(project):
            result = latest(self.sandbox).get((commit.id, "right"))
            if (
                not result
                or task["suite_seconds"] < SLOW_SUITE_SECONDS
                or "by_hand_seconds" in result
                and not self.redo
            ):
                continue
            with checkout(project, self.repos, self.work) as clone:
                clone.switch(commit.id)
                clone.install()
                # The first run fills the compiler's and the runner's caches. One that is quick already settles it.
                seconds = clone.test().seconds
                result["by_hand_seconds"] = round(clone.test().seconds if seconds >= SLOW_SUITE_SECONDS else seconds, 1)
            result.pop("warm_seconds", None)
            if result["by_hand_seconds"] >= SLOW_SUITE_SECONDS:
                # A change to the machine's packages since the verdict's run would have made hydra's caches cold.
                self.verify(commit, ["--head", commit.id])
                result["warm_seconds"] = self.verify(commit, ["--head", commit.id])["seconds"]
            self.record(result)

    def wanted(self, task: dict[str, Any], variant: str) -> bool:
        if variant == "seeded" and not task["seed"]:
            return False
        done = latest(self.sandbox).get((task["commit"], variant))
        if done is None or self.redo == "all":
            return True
        missed = done["verdict"] == "error" or (done["verdict"] == "verified") != (variant == "right")
        return self.redo == "misses" and missed

    def judge(self, project: Project, commit: Commit, task: dict[str, Any], variant: str) -> dict[str, Any]:
        if variant == "left_out":
            return self.verify(commit, ["--patch", "-"], variants.left_out(commit, project.language))
        if variant == "seeded":
            return self.verify(commit, ["--patch", "-"], variants.seeded(commit, task["seed"]))
        return self.verify(commit, ["--head", commit.id])

    def verify(self, commit: Commit, head: list[str], patch: str = "") -> dict[str, Any]:
        command = [self.hydra, "verify", "--json", "--repo", str(commit.repo), "--base", commit.parent, *head]
        env = {**os.environ, "HYDRA_SANDBOX": self.sandbox, "HYDRA_HOME": str(self.work / "hydra")}
        started = time.monotonic()
        done = subprocess.run(command, input=patch.encode(errors="surrogateescape"), capture_output=True, env=env)
        seconds = round(time.monotonic() - started, 1)
        try:
            said = json.loads(done.stdout)
            doubts = [{"code": doubt["code"], "detail": self.public(doubt["detail"])} for doubt in said["doubts"]]
            return {"verdict": said["verdict"], "doubts": doubts, "run": said["run"], "seconds": seconds}
        except (ValueError, KeyError):
            error = self.public(done.stderr.decode(errors="replace")[-600:])
            return {"verdict": "error", "doubts": [], "error": error, "seconds": seconds}

    def public(self, text: str) -> str:
        """Results are published, so they name no host and no folder of the machine that measured them."""
        text = re.sub(r"\w+://\S+|\b[\w.-]+\.(org|com|io|net|internal|local)\b\S*", "URL", text)
        return re.sub(r"(?<![\w.])/(?:[\w.+@-]+/)+", ".../", text)[:600]

    def record(self, result: dict[str, Any]) -> None:
        """Replaces an earlier result of the same commit and variant."""
        path, key = result_file(self.sandbox), (result["commit"], result["variant"])
        kept = latest(self.sandbox)
        if key in kept:
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
                file.writelines(json.dumps(other) + "\n" for other in {**kept, key: result}.values())
            shutil.copymode(path, file.name)
            os.replace(file.name, path)
        else:
            append(path, result)
        said = result.get("error") or " ".join(doubt["code"] for doubt in result["doubts"])
        print(result["project"], key[0][:10], key[1], result["verdict"], f"{result['seconds']} s", said, flush=True)
