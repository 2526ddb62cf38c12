"""The benchmark's projects, their split, and the files that hold its records."""

from __future__ import annotations

import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
LANGUAGES = ("python", "node", "go", "rust", "java", "c")
# HydraNet was tried on these before the benchmark existed, so they cannot be in the reported half.
ALREADY_SEEN = ["pallets/click", "expressjs/express", "unjs/ufo", "spf13/pflag"]
ALREADY_SEEN += ["chronotope/humantime", "stleary/JSON-java"]
# None of commander's candidates became a task (see rejected.jsonl). Another jest project has its place in the order.
IN_PLACE_OF = {"harrisiirak/cron-parser": "tj/commander.js"}


@dataclass(frozen=True)
class Project:
    name: str
    language: str
    newest: str
    split: str

    @property
    def folder(self) -> str:
        return self.name.replace("/", "+")


def projects() -> list[Project]:
    """Orders each language's projects by the SHA-256 of their names, the already seen first. The first half tunes."""
    rows = [line.split("\t") for line in (HERE / "projects.tsv").read_text().splitlines()[1:]]
    rows.sort(
        key=lambda row: (row[0] not in ALREADY_SEEN, hashlib.sha256(IN_PLACE_OF.get(row[0], row[0]).encode()).digest())
    )
    ranked = []
    for language in LANGUAGES:
        own = [row for row in rows if row[1] == language]
        for rank, (name, _, newest) in enumerate(own):
            ranked.append((rank, Project(name, language, newest, "tune" if rank < len(own) / 2 else "report")))
    return [project for _, project in sorted(ranked, key=lambda pair: pair[0])]


def git(repo: Path, *args: str, stdin: str | None = None) -> str:
    data = None if stdin is None else stdin.encode(errors="surrogateescape")
    command = ["git", "-C", str(repo), "-c", "core.quotePath=false", *args]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout.decode(
        errors="surrogateescape"
    )


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def append(path: Path, record: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")
