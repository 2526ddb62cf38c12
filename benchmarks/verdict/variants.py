"""The two wrong patches that are made from a right fix."""

from __future__ import annotations

import difflib
import hashlib
import re
from typing import TypedDict

from commits import Commit

SWAPS = {"===": "!==", "!==": "===", "==": "!=", "!=": "==", "&&": "||", "||": "&&", "<": ">=", ">": "<="}
SWAPS |= {"and": "or", "or": "and", "is not": "is"}
OPERATOR = re.compile("(?<= )(" + "|".join(map(re.escape, SWAPS)) + ")(?= )")
CONDITION = re.compile(r"\s*(\} else )?(if|elif|return) ")
HARMLESS = {"python": "\n_unused = None\n", "node": "\nvoid 0;\n", "go": "\nvar _ = 0\n"}


class Seed(TypedDict):
    """Where, in the fixed source, an operator is swapped as SWAPS says. Lines count from 1 and columns from 0."""

    path: str
    line: int
    column: int


def lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def seeds(commit: Commit) -> list[Seed]:
    """The operators in conditions of the fixed files, outside the fix, in an order that the commit's id decides."""
    found: list[Seed] = []
    for path in commit.sources:
        before = set(lines(commit.text(commit.parent, path)))
        for number, line in enumerate(lines(commit.text(commit.id, path)), 1):
            if line in before and CONDITION.match(line):
                found += [Seed(path=path, line=number, column=match.start()) for match in OPERATOR.finditer(line)]
    return sorted(found, key=lambda seed: hashlib.sha256(f"{commit.id}{list(seed.values())}".encode()).digest())


def edit(commit: Commit, path: str, text: str) -> str:
    """The patch from the parent's version of a file to text."""
    diff = difflib.unified_diff(lines(commit.text(commit.parent, path)), lines(text), f"a/{path}", f"b/{path}")
    body = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in diff)
    return f"diff --git a/{path} b/{path}\n{body}"


def seeded(commit: Commit, seed: Seed) -> str:
    """The whole commit with one operator swapped, as a patch on its parent."""
    text = lines(commit.text(commit.id, seed["path"]))
    line, column = text[seed["line"] - 1], seed["column"]
    operator = OPERATOR.match(line, column)
    assert operator, f"{seed} is not an operator of {commit.id}"
    text[seed["line"] - 1] = line[:column] + SWAPS[operator[0]] + line[operator.end() :]
    return commit.diff(f":!{seed['path']}") + edit(commit, seed["path"], "".join(text))


def left_out(commit: Commit, language: str) -> str:
    """The commit's tests, and a statement with no effect in place of its fix, as a patch on its parent."""
    path = commit.sources[0]
    return commit.diff(*commit.tests) + edit(commit, path, commit.text(commit.parent, path) + HARMLESS[language])
