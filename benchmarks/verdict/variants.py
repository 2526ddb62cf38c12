"""The two wrong patches that are made from a right fix."""

from __future__ import annotations

import hashlib
import re
from typing import TypedDict

from commits import Commit, halves, lines

SWAPS = {"===": "!==", "!==": "===", "==": "!=", "!=": "==", "&&": "||", "||": "&&", "<": ">=", ">": "<="}
SWAPS |= {"and": "or", "or": "and", "is not": "is"}
OPERATOR = re.compile("(?<= )(" + "|".join(map(re.escape, SWAPS)) + ")(?= )")
CONDITION = re.compile(r"\s*(\} else )?(if|elif|return) ")
HARMLESS = {"python": "\n_unused = None\n", "node": "\nvoid 0;\n", "go": "\nvar _ = 0\n"}
HARMLESS |= {"rust": "\nconst _: () = ();\n", "java": "\nfinal class Unused {}\n", "c": "\nstruct unused;\n"}


class Seed(TypedDict):
    """Where, in the fixed source, an operator is swapped as SWAPS says. Lines count from 1 and columns from 0."""

    path: str
    line: int
    column: int


def seeds(commit: Commit) -> list[Seed]:
    """The operators in conditions of the fixed files, outside the fix, in an order that the commit's id decides."""
    found: list[Seed] = []
    for path in commit.sources:
        before = set(lines(commit.text(commit.parent, path)))
        for number, line in enumerate(lines(halves(commit.text(commit.id, path))[0]), 1):
            if line in before and CONDITION.match(line):
                found += [Seed(path=path, line=number, column=match.start()) for match in OPERATOR.finditer(line)]
    return sorted(found, key=lambda seed: hashlib.sha256(f"{commit.id}{list(seed.values())}".encode()).digest())


def seeded(commit: Commit, seed: Seed) -> str:
    """The whole commit with one operator swapped, as a patch on its parent."""
    text = lines(commit.text(commit.id, seed["path"]))
    line, column = text[seed["line"] - 1], seed["column"]
    operator = OPERATOR.match(line, column)
    assert operator, f"{seed} is not an operator of {commit.id}"
    text[seed["line"] - 1] = line[:column] + SWAPS[operator[0]] + line[operator.end() :]
    return commit.diff(f":!{seed['path']}") + commit.edit(seed["path"], "".join(text))


def left_out(commit: Commit, language: str) -> str:
    """The commit's tests, and a statement with no effect in place of its fix, as a patch on its parent."""
    path = commit.sources[0]
    unfixed = commit.mixture(path, commit.parent, commit.id) + HARMLESS[language]
    return commit.tests_only(but=path) + commit.edit(path, unfixed)
