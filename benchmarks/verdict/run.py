"""Measures the verdict on fixes from real history. Every command goes on where it stopped."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import rebuilds
import searching
import table
import truth
from measure import VARIANTS, Measurement
from projects import LANGUAGES, Project, projects, read


def arguments() -> argparse.Namespace:
    split = argparse.ArgumentParser(add_help=False)
    split.add_argument("--split", choices=("tune", "report"), help="default: both")
    split.add_argument("--language", action="append", choices=LANGUAGES, help="default: all; may be repeated")
    sandbox = argparse.ArgumentParser(add_help=False)
    backend = os.environ.get("HYDRA_SANDBOX", "bubblewrap")
    sandbox.add_argument("--sandbox", choices=("bubblewrap", "docker"), default=backend)
    folders = argparse.ArgumentParser(add_help=False, parents=[split])
    folders.add_argument("repos", type=Path, help="a folder with a clone of each project, named OWNER+NAME")
    folders.add_argument("--work", type=Path, required=True, help="a folder for installs and HydraNet's home")
    folders.add_argument("--project", action="append", help="only projects whose name holds this; may be repeated")
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    drawing = commands.add_parser("truth", parents=[folders], help="draw the tasks, and test them without HydraNet")
    drawing.add_argument("--tasks", type=int, default=truth.TASKS, help="how many to draw from each project")
    measuring = argparse.ArgumentParser(add_help=False, parents=[folders, sandbox])
    measuring.add_argument("--hydra", default="hydra", help="the program to measure")
    measuring.add_argument("--variant", action="append", choices=VARIANTS, help="default: all; may be repeated")
    measuring.add_argument("--commit", action="append", help="only commits that start so; may be repeated")
    measuring.add_argument("--redo", choices=("all", "misses"), help="run tasks again that have a result")
    commands.add_parser("verify", parents=[measuring], help="run hydra verify on the tasks")
    commands.add_parser("time", parents=[measuring], help="after verify, and on an idle machine, time the slow suites")
    commands.add_parser("rebuild", parents=[measuring], help="time the tests of a one-line change in compiled code")
    commands.add_parser("locate", parents=[measuring], help="run hydra locate on each fix's failing tests")
    commands.add_parser("fix", parents=[measuring], help="after locate, run hydra fix with those tests and HYDRA_MODEL")
    commands.add_parser("table", parents=[split, sandbox], help="print the measures")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    splits = [args.split] if args.split else ["tune", "report"]
    if args.command == "table":
        print(table.render(args.sandbox, splits, args.language or LANGUAGES), searching.render(splits), sep="\n\n")
        return
    repos, work = args.repos.resolve(), args.work.resolve()
    chosen = [p for p in projects() if p.split in splits and any(part in p.name for part in args.project or [""])]
    chosen = [project for project in chosen if project.language in (args.language or LANGUAGES)]
    having = {task["project"] for task in read(truth.TASK_FILE)}
    chosen = [project for project in chosen if project.name in having or args.command == "truth"]
    if not chosen:
        raise SystemExit("no project of projects.tsv fits --split, --language and --project")
    if absent := [project.folder for project in chosen if not (repos / project.folder).exists()]:
        raise SystemExit(f"{repos} lacks {', '.join(absent)}: clone them there, or choose others with --project")
    if args.command == "truth":
        truth.draw(chosen, repos, work, args.tasks)
        return
    variants, commits = args.variant or list(VARIANTS), args.commit or []
    measurement = Measurement(args.hydra, args.sandbox, repos, work, variants, commits, args.redo)
    measure: dict[str, Callable[[Measurement, Project], None]] = {"verify": Measurement.run, "time": Measurement.time}
    measure |= {"locate": searching.locate, "fix": searching.fix, "rebuild": rebuilds.measure}
    for project in chosen:
        measure[args.command](measurement, project)


if __name__ == "__main__":
    main()
