"""Times the tests of a one-line change: in a fresh sandbox, and by hand in a warm checkout."""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import time

from byhand import checkout
from compiled import BUILDS
from measure import Measurement
from projects import HERE, Project, append, read

RESULT_FILE = HERE / "results" / "rebuilds.jsonl"
SAMPLES = 3
NEW_LINE = {"rust": "const _: u8 = {};\n", "java": "final class Unused{} {{}}\n", "c": "struct unused{};\n"}


def measure(measurement: Measurement, project: Project) -> None:
    """Uses the project's newest task. The two sides take turns, and their first runs only warm them."""
    tasks = list(measurement.tasks(project))
    if project.language not in BUILDS or not tasks or any(row["project"] == project.name for row in read(RESULT_FILE)):
        return
    commit = tasks[0][1]
    with checkout(project, measurement.repos, measurement.work) as clone:
        clone.switch(commit.id)
        own = {**os.environ, "HYDRA_SANDBOX": measurement.sandbox, "HYDRA_HOME": str(measurement.work / "hydra")}

        def seconds(command: list[str], env: dict[str, str]) -> float:
            started = time.monotonic()
            subprocess.run(command, cwd=clone.tree, env=env, capture_output=True, check=True)
            return time.monotonic() - started

        doctor = [measurement.hydra, "doctor", "--repo", str(clone.tree)]
        suite = re.findall(
            "tested with `(.*)`", subprocess.run(doctor, env=own, capture_output=True, text=True).stdout
        )[0]
        source, by_hand, sandboxed = clone.tree / commit.sources[0], [], []
        original = source.read_text()
        for sample in range(SAMPLES + 1):
            source.write_text(original + (NEW_LINE[project.language].format(sample) if sample else ""))
            by_hand.append(seconds(["sh", "-c", suite], clone.env))
            sandboxed.append(seconds([measurement.hydra, "sandbox", "run", "--", "sh", "-c", suite], own))
    hand, hydra = statistics.median(by_hand[1:]), statistics.median(sandboxed[1:])
    row = {"project": project.name, "by_hand_seconds": round(hand, 1), "seconds": round(hydra, 1)}
    append(RESULT_FILE, row | {"ratio": round(hydra / hand, 2)})
    print(row, flush=True)
