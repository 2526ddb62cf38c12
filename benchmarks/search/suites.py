"""Reads the Python bugs of QuixBugs and of HumanEvalFix."""

from __future__ import annotations

import ast
import gzip
import hashlib
import json
import re
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bugs import Bug, git

# The tests choose between the program and its correction. Nothing of the latter may reach an agent.
CHOICE = re.compile(r"if pytest\.use_correct:\n    from correct_.*\nelse:\n    (from .*\n)")
# In the order of `quixbugs`, these are the bugs whose failures no prompt was ever tuned on.
UNTUNED = range(26, 34)
# What is reported: those eight, and the first of HumanEvalFix's `report` split in the bugs' order.
REPORTED = 72


def chosen(clone: Path, data: Path, split: str) -> list[Bug]:
    """A bug with a single test has none to hide, and is left out."""
    first, second = ([b for b in suite if b.split == split and b.cases > 1] for suite in (quixbugs(clone), fixes(data)))
    second.sort(key=lambda bug: bug.place)
    return sorted((first + second)[: REPORTED if split == "report" else None], key=lambda bug: bug.place)


def quixbugs(clone: Path) -> list[Bug]:
    paths = git(clone, "ls-tree", "-r", "--name-only", "HEAD")
    names = re.findall(r"python_testcases/test_(\w+)\.py", paths)
    names.sort(key=lambda name: hashlib.sha256(f"hydranet-1:{name}".encode()).digest())
    return [quixbug(clone, paths, name, "report" if at in UNTUNED else "tune") for at, name in enumerate(names)]


def quixbug(clone: Path, paths: str, name: str, split: str) -> Bug:
    def read(path: str) -> str:
        return git(clone, "show", f"HEAD:{path}")

    program, test, table = (
        f"python_programs/{name}.py",
        f"python_testcases/test_{name}.py",
        f"json_testcases/{name}.json",
    )
    source = CHOICE.sub(r"\1", read(test)).replace("pytest.run_slow", "False")
    helper = "python_testcases/" + ("load_testdata.py" if table in paths else "node.py")
    files = {test: source, helper: read(helper)}
    if "correct_" in source:
        raise RuntimeError(f"the tests of {name} still name its correction")
    # A case is a row of a table, or else a test function.
    head, *cases = ["", *read(table).splitlines(True)] if table in paths else re.split(r"(?m)^(?=def test)", source)

    def tests(shown: Collection[int]) -> dict[str, str]:
        return files | {table if table in paths else test: head + "".join(cases[case] for case in shown)}

    return Bug(f"quixbugs-{name}", split, name, program, read(program), read(f"correct_{program}"), len(cases), tests)


def fixes(data: Path) -> list[Bug]:
    with gzip.open(data, "rt") as lines:
        return [fix(task) for task in map(json.loads, lines) if task["language"] == "python"]


def fix(task: dict[str, Any]) -> Bug:
    """Each statement of `check` that asserts something becomes a test, with the other statements before it."""
    function, body = task["entry_point"], ast.parse(task["test"]).body
    check = next(node for node in body if isinstance(node, ast.FunctionDef) and node.name == "check")
    helpers = [
        node for node in body if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef) and node != check
    ]
    head = "".join(ast.unparse(node) + "\n" for node in helpers) + "from solution import *\n"
    before, cases = "", []
    for node in check.body:
        code = re.sub(rf"\b{check.args.args[0].arg}\(", f"{function}(", ast.unparse(node)) + "\n"
        if not any(isinstance(below, ast.Assert) for below in ast.walk(node)):
            before += "" if isinstance(node, ast.Expr) and "(" not in code else code
        elif not code.startswith("assert True"):
            cases.append(textwrap.indent(before + code, "    "))

    def tests(shown: Collection[int]) -> dict[str, str]:
        return {"test_solution.py": head + "".join(f"\n\ndef test_{case}():\n{cases[case]}" for case in shown)}

    faulty, correct = (task["prompt"].lstrip() + task[part] for part in ("buggy_solution", "canonical_solution"))
    name = "humanevalfix-" + task["task_id"].partition("/")[2]
    return Bug(name, task["split"], function, "solution.py", faulty, correct, len(cases), tests)
