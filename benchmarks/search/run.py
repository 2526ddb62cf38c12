"""Compares ways of fixing small bugs with one model, and prints the table. It goes on where an earlier call stopped."""

from __future__ import annotations

import argparse
import json
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import suites
import table
from arms import ARMS, DEFAULT, Trial
from bugs import Bug
from meter import Meter, save

# Seconds between the first bugs. Started together, their tests would crowd each other into their time limits.
STAGGER = 3
writing = threading.Lock()


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of jkoppel/QuixBugs")
    parser.add_argument("data", type=Path, help="HumanEvalFix as gzipped JSON lines, each with a language and a split")
    parser.add_argument("results", type=Path, help="gets a line for each bug and arm")
    parser.add_argument("--work", type=Path, required=True, help="keeps the replies, transcripts and hydra's homes")
    parser.add_argument("--server", required=True, metavar="URL", help="the base of an OpenAI-compatible API")
    parser.add_argument("--model", required=True)
    parser.add_argument("--slots", type=int, default=1, help="bugs to work on at once")
    parser.add_argument("--hydra", default="hydra")
    parser.add_argument("--first-hydra", default="hydra-2dc0469", help="hydra as built from commit 2dc0469")
    parser.add_argument("--budget", type=int, default=12_000, help="tokens for one arm on one bug")
    parser.add_argument("--arm", action="append", choices=ARMS, help="all, unless given")
    parser.add_argument("--split", choices=("tune", "report"), default="report")
    parser.add_argument("--first", type=int, metavar="N", help="only the first N bugs")
    return parser.parse_args()


def measure(given: argparse.Namespace, bug: Bug, shown: list[int], arm: str, slot: int) -> dict[str, Any]:
    work = given.work.resolve()
    default = work / "transcripts" / f"{bug.name}, {DEFAULT}.json"
    request = json.loads(default.read_text())[0]["request"] if default.exists() else None
    meter = Meter(given.server, given.model, slot, work / "replies")
    try:
        outcome = ARMS[arm](Trial(bug, shown, meter, given.budget, given.hydra, given.first_hydra, work, request))
    finally:
        threading.Thread(target=meter.close).start()
    save(work / "transcripts" / f"{bug.name}, {arm}.json", meter.transcript)
    fixed = outcome.program != bug.faulty and bug.passes(outcome.program, range(bug.cases))
    facts = {"fixed": fixed, "claimed": outcome.claimed, "ending": outcome.ending}
    return {"bug": bug.name, "arm": arm, **facts, "calls": len(meter.transcript), "tokens": meter.tokens}


def compare(given: argparse.Namespace, bug: Bug, arms: list[str], slots: queue.Queue[int]) -> None:
    slot = slots.get()
    try:
        shown = bug.shown_cases()
        for arm in arms:
            line = json.dumps(measure(given, bug, shown, arm, slot) | {"model": given.model, "budget": given.budget})
            with writing, given.results.open("a") as file:
                print(line, file=file)
            print(line, file=sys.stderr)
    finally:
        slots.put(slot)


def main() -> int:
    given = options()
    done = table.read(given.results)
    if any((row["model"], row["budget"]) != (given.model, given.budget) for row in done.values()):
        raise SystemExit(f"{given.results} is from another model or budget; name another file for the results")
    chosen, arms = suites.chosen(given.clone, given.data, given.split)[: given.first], given.arm or list(ARMS)
    slots: queue.Queue[int] = queue.Queue()
    for slot in range(given.slots):
        slots.put(slot)
    with ThreadPoolExecutor(given.slots) as pool:
        started = []
        for bug in chosen:
            if wanted := [arm for arm in arms if (bug.name, arm) not in done]:
                started.append(pool.submit(compare, given, bug, wanted, slots))
                time.sleep(STAGGER if len(started) < given.slots else 0)
        errors = [error for each in started if (error := each.exception())]
    for error in errors:
        print(f"not measured: {error!r}", file=sys.stderr)
    print(table.render(table.read(given.results), [bug.name for bug in chosen], arms))
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
