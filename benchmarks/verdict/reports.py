"""Reads test runners' own reports. Nothing here is shared with HydraNet, which these results judge."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from xml.etree import ElementTree


@dataclass
class Results:
    passed: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
    """What each failed test printed."""
    output: str = ""
    status: int = 0
    seconds: float = 0

    def fail(self, test: str, text: str = "") -> None:
        self.passed.discard(test)
        self.failed[test] = self.failed.get(test, "") + text


def junit(report: str) -> Results:
    results = Results()
    for case in ElementTree.fromstring(report).iter("testcase"):
        test = f"{case.get('classname')}::{case.get('name')}"
        problems = case.findall("failure") + case.findall("error")
        if problems:
            results.fail(test, "\n".join(problem.text or "" for problem in problems))
        elif case.find("skipped") is None and test not in results.failed:
            results.passed.add(test)
    return results


def unittest(output: str) -> Results:
    results = Results(passed=set(re.findall(r"^\w+ \(([\w.]+)\)(?!.*\.\.\. skipped)", output, re.MULTILINE)))
    for block in output.split("=" * 70)[1:]:
        if heading := re.match(r"\n(?:FAIL|ERROR): \w+ \(([\w.]+)\)", block):
            results.fail(heading[1], block)
    return results


def tap(output: str) -> Results:
    """Names a test by its description, with a counter where several share one."""
    results, last = Results(), None
    seen: Counter[str] = Counter()
    for line in output.splitlines():
        if point := re.match(r"\s*(not )?ok \d+ (?:- )?(.*?)(?: # (time=.*|SKIP.*|TODO.*))?$", line):
            seen[point[2]] += 1
            test, last = f"{point[2]} #{seen[point[2]]}", None
            if (point[3] or "").startswith(("SKIP", "TODO")):
                continue
            if point[1]:
                results.fail(last := test)
            else:
                results.passed.add(test)
        elif last:
            results.fail(last, line + "\n")
    return results


def tape(output: str) -> Results:
    """Tape reports assertions below a comment that names the test, and dies in a test that throws."""
    results, test = Results(), None
    body, finished = re.subn(r"^1\.\.\d+\n[\s\S]*", "", output, flags=re.MULTILINE)
    for line in body.splitlines():
        if line.startswith("# "):
            test = line[2:]
        elif test and (test in results.failed or line.startswith("not ok") and "# TODO" not in line):
            results.fail(test, line + "\n")
        elif test and line.startswith("ok"):
            results.passed.add(test)
    if test and not finished:
        results.fail(test, output[-3000:])
    return results


def jest(report: str) -> Results:
    results = Results()
    for file in json.loads(report)["testResults"]:
        for case in file["assertionResults"]:
            test = f"{file['name'].rsplit('/', 1)[-1]}::{case['fullName']}"
            if case["status"] == "failed":
                results.fail(test, "\n".join(case["failureMessages"]))
            elif case["status"] == "passed" and test not in results.failed:
                results.passed.add(test)
    return results


def go(output: str) -> Results:
    results = Results()
    printed: dict[str, str] = {}
    for line in output.splitlines():
        event = json.loads(line) if line.startswith('{"') and line.endswith("}") else {}
        if "Test" not in event:
            continue
        test = f"{event['Package']}::{event['Test']}"
        printed[test] = printed.get(test, "") + event.get("Output", "")
        if event["Action"] == "pass":
            results.passed.add(test)
        elif event["Action"] == "fail":
            results.fail(test, printed[test])
    return results
