"""A bug as the agents meet it: a small repository with part of its tests. All of them grade."""

from __future__ import annotations

import hashlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

# Seconds of processor time for one test. Many of the bugs never return.
TEST_SECONDS = 2
PLUGIN = f"""
import signal, pytest

def hung(*_):
    pytest.fail("hung")

def pytest_runtest_call():
    signal.signal(signal.SIGVTALRM, hung)
    signal.setitimer(signal.ITIMER_VIRTUAL, {TEST_SECONDS})

def pytest_runtest_logreport(report):
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    if report.when == "call":
        print("\\nCASE", report.outcome, flush=True)
"""


@dataclass(frozen=True)
class Bug:
    name: str
    split: str
    function: str
    path: str
    faulty: str
    correct: str
    cases: int
    # Returns the files of tests that hold only some of the cases, in their order.
    tests: Callable[[Collection[int]], dict[str, str]]

    @property
    def place(self) -> bytes:
        """Orders the bugs, so that the first few are a fair sample."""
        return hashlib.sha256(f"hydranet-2:{self.name}".encode()).digest()

    @property
    def issue(self) -> str:
        return f"`{self.function}` in {self.path} has a bug."

    def write(self, folder: Path, program: str, cases: Collection[int]) -> None:
        for name, text in {self.path: program, **self.tests(cases)}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def results(self, program: str, cases: Collection[int], *flags: str) -> list[bool]:
        """Says of each case whether the program passes it, in a sandbox that has no network and writes nothing."""
        with tempfile.TemporaryDirectory() as folder:
            self.write(Path(folder), program, cases)
            (Path(folder) / "conftest.py").write_text(PLUGIN)
            sandbox = ["bwrap", "--unshare-all", "--die-with-parent", "--tmpfs", "/tmp", "--dev", "/dev"]
            for shown in ("/usr", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix):
                sandbox += ["--ro-bind-try", shown, shown]
            sandbox += ["--ro-bind", folder, "/workspace", "--chdir", "/workspace"]
            pytest = [sys.executable, "-m", "pytest", "-qs", "--tb=no", "-p", "no:cacheprovider", *flags]
            limits = ["prlimit", f"--as={2 << 30}", f"--cpu={TEST_SECONDS * (len(cases) + 5)}"]
            ran = subprocess.run([*sandbox, *limits, *pytest], env={"PATH": "/usr/bin"}, capture_output=True)
        if ran.stderr.startswith(b"bwrap:"):
            raise RuntimeError(f"the grader did not run: {ran.stderr.decode()}")
        passed = [outcome == b"passed" for outcome in re.findall(rb"^CASE (\w+)$", ran.stdout, re.MULTILINE)]
        return passed + [False] * (len(cases) - len(passed))

    def passes(self, program: str, cases: Collection[int]) -> bool:
        return all(self.results(program, cases, "-x"))

    def shown_cases(self) -> list[int]:
        """The first case that fails, and every second one of the others."""
        every = range(self.cases)
        before = self.results(self.faulty, every, "-x")
        if all(before) or not self.passes(self.correct, every):
            raise RuntimeError(f"the tests of {self.name} do not tell the bug from its correction")
        failing = before.index(False)
        return sorted([failing, *[case for case in every if case != failing][1::2]])


def git(repository: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", repository, *arguments], text=True)
