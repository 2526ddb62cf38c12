"""Times the tests of a one-line change: in a fresh sandbox, and by hand in a warm checkout."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from byhand import checkout
from compiled import BUILDS
from measure import Measurement
from projects import HERE, Project, append, read

RESULT_FILE = HERE / "results" / "rebuilds.jsonl"
SAMPLES = 3
NEW_LINE = {"rust": "const _: u8 = {};\n", "java": "final class Unused{} {{}}\n", "c": "struct unused{};\n"}


def measure(measurement: Measurement, project: Project) -> None:
    """Uses the project's newest task."""
    tasks = list(measurement.tasks(project))
    if project.language not in BUILDS or not tasks or any(row["project"] == project.name for row in read(RESULT_FILE)):
        return
    commit = tasks[0][1]
    with checkout(project, measurement.repos, measurement.work) as clone:
        clone.switch(commit.id)
        own = {**os.environ, "HYDRA_SANDBOX": measurement.sandbox, "HYDRA_HOME": str(measurement.work / "hydra")}
        change = Change(clone.tree, commit.sources[0], project.language)
        record(project.name, change.compare(measurement.hydra, own, clone.env))


@dataclass(frozen=True)
class Change:
    tree: Path
    source: str
    language: str

    def run(self, command: list[str], env: dict[str, str]) -> tuple[float, str]:
        started = time.monotonic()
        done = subprocess.run(command, cwd=self.tree, env=env, capture_output=True, check=True, text=True)
        return time.monotonic() - started, done.stdout

    def compare(self, hydra: str, own: dict[str, str], by_hand_env: dict[str, str]) -> dict[str, float]:
        """The sides take turns, and their first runs only warm them. A sandbox's second run is timed inside it."""
        detected = subprocess.run([hydra, "doctor", "--repo", str(self.tree)], env=own, capture_output=True, text=True)
        suite = re.findall("tested with `(.*)`", detected.stdout)[0]
        source, by_hand, fresh, again = self.tree / self.source, [], [], []
        original = source.read_text()
        for sample in range(SAMPLES + 1):
            source.write_text(original + (NEW_LINE[self.language].format(sample) if sample else ""))
            by_hand.append(self.run(["sh", "-c", suite], by_hand_env)[0])
            edit = f"printf %s {shlex.quote(NEW_LINE[self.language].format(100 + sample))} >>{shlex.quote(self.source)}"
            script = f"set -e; ({suite}); {edit}; date +@%s.%N; ({suite}); date +@%s.%N"
            whole, output = self.run([hydra, "sandbox", "run", "--", "sh", "-c", script], own)
            start, end = map(float, re.findall(r"@(\d+\.\d+)$", output, re.MULTILINE))
            fresh.append(whole - (end - start))
            again.append(end - start)
        source.write_text(original)
        hand, first, second = (statistics.median(times[1:]) for times in (by_hand, fresh, again))
        seconds = {"by_hand_seconds": round(hand, 1), "seconds": round(first, 1), "second_seconds": round(second, 1)}
        return seconds | {"ratio": round(first / hand, 2), "second_ratio": round(second / hand, 2)}


def record(name: str, figures: dict[str, float]) -> None:
    append(RESULT_FILE, {"project": name, **figures})
    print(name, figures, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time a one-line change in a checkout that is no task's.")
    parser.add_argument("name")
    parser.add_argument("checkout", type=Path)
    parser.add_argument("source", help="a source file, from the checkout's root")
    parser.add_argument("language", choices=NEW_LINE)
    parser.add_argument("--hydra", default="hydra")
    given = parser.parse_args()
    environment = dict(os.environ)
    record(
        given.name, Change(given.checkout, given.source, given.language).compare(given.hydra, environment, environment)
    )
