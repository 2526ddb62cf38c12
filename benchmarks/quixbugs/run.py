"""Compares agents on QuixBugs with one model, and prints the table. It goes on where an earlier call stopped."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import queue
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import bugs
import table
from arms import ARMS, Trial
from clock import Clock
from meter import Meter, Usage

# Seconds between the first bugs. Started together, their tests would crowd each other into their time limits.
STAGGER = 10


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of jkoppel/QuixBugs")
    parser.add_argument("results", type=Path, help="gets a file for each bug")
    parser.add_argument(
        "--server",
        action="append",
        required=True,
        metavar="URL[,PID]",
        help="the base of an OpenAI-compatible API; one bug runs at a time for each time it is given. "
        "With the id of its process, model time is that process's processor time",
    )
    parser.add_argument("--model", required=True)
    parser.add_argument("--image", default="hydranet-test/python:latest", help="has Python and pytest")
    parser.add_argument("--hydra", default="hydra")
    parser.add_argument("--budget", type=int, default=40_000, help="tokens for one agent on one bug")
    parser.add_argument("--arm", action="append", choices=ARMS, help="all, unless given")
    parser.add_argument("--bugs", default="1-40", metavar="FIRST-LAST", help="places in the seeded order")
    parser.add_argument("--transcripts", type=Path, help="gets what each agent was told, and said")
    return parser.parse_args()


def save(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value, indent=1) + "\n")
    draft.replace(path)


def measure(given: argparse.Namespace, bug: bugs.Bug, arm: str, meter: Meter) -> dict[str, Any]:
    usage = meter.usage = Usage()
    with tempfile.TemporaryDirectory() as folder:
        bug.make_repository(Path(folder))
        outcome = ARMS[arm](Trial(bug, Path(folder), meter, given.hydra, given.image, given.budget))
    if given.transcripts:
        save(given.transcripts / f"{bug.name}, {arm}.json", usage.transcript)
    original = bug.files[bug.program]
    changes = difflib.ndiff(original.splitlines(), outcome.program.splitlines())
    return {
        "fixed": outcome.program != original and bug.passes(outcome.program, given.image),
        "claimed": outcome.claimed,
        "ending": outcome.ending,
        "firings": outcome.firings,
        "changed_lines": sum(line[0] in "+-" for line in changes),
        "calls": usage.calls,
        "tokens": usage.tokens,
        "seconds": round(usage.seconds, 1),
    }


def compare(given: argparse.Namespace, bug: bugs.Bug, meters: queue.Queue[Meter]) -> None:
    path = given.results / f"{bug.name}.json"
    conditions = {"model": given.model, "budget": given.budget}
    record = json.loads(path.read_text()) if path.exists() else {**conditions, "arms": {}}
    if any(record[key] != value for key, value in conditions.items()):
        raise RuntimeError(f"{path} is from another model or budget; name another folder for the results")
    wanted = [arm for arm in given.arm or ARMS if arm not in record["arms"]]
    if not wanted:
        return
    faulty, corrected = bug.files[bug.program], bugs.correction(given.clone, bug)
    if bug.passes(faulty, given.image) or not bug.passes(corrected, given.image):
        raise RuntimeError(f"the tests of {bug.name} do not tell the bug from its correction in {given.image}")
    meter = meters.get()
    try:
        for arm in wanted:
            record["arms"][arm] = measure(given, bug, arm, meter)
            save(path, record)
            print(bug.name, arm, json.dumps(record["arms"][arm]), file=sys.stderr)
    finally:
        meters.put(meter)


def main() -> int:
    given = options()
    first, _, last = given.bugs.partition("-")
    chosen = bugs.read(given.clone)[int(first) - 1 : int(last or first)]
    meters: queue.Queue[Meter] = queue.Queue()
    clocks: dict[str, Clock] = {}
    for server in given.server:
        url, _, pid = server.partition(",")
        meters.put(Meter(url, given.model, clocks.setdefault(pid, Clock(int(pid) if pid else None))))
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(len(given.server)) as pool:
        os.environ["HYDRA_HOME"] = home
        started = []
        for place, bug in enumerate(chosen):
            if 0 < place < len(given.server):
                time.sleep(STAGGER)
            started.append(pool.submit(compare, given, bug, meters))
        errors = [error for each in started if (error := each.exception())]
    for error in errors:
        print(f"not measured: {error!r}", file=sys.stderr)
    print(table.render([given.results / f"{bug.name}.json" for bug in chosen], given.arm or list(ARMS)))
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
