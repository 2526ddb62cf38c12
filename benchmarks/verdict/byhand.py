"""Installs a project and runs its own test runner without HydraNet, in one way for each language."""

from __future__ import annotations

import fcntl
import json
import os
import re
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import compiled
import reports
import tomllib
from projects import Project, git

TIMEOUT = 120
# A verdict builds and runs the suite about seven times.
COMPILED_TIMEOUT = 60
TEST_GROUPS = ("test", "tests", "testing")
NODE_RUNNER = re.compile(r"\b(mocha|jest|vitest|tape|ava|node --test)(?![\w.-])(.*)")


class Unusable(Exception):
    """The commit cannot be installed or tested here. The message holds no output, because it is published."""


class Checkout:
    """A private clone, whose installed dependencies all commits of the project share."""

    def __init__(self, project: Project, home: Path) -> None:
        self.language = project.language
        self.home = home
        self.tree = home / "tree"
        self.report = home / "report"
        self.runner = ""
        path = f"{home}/venv/bin:{self.tree}/node_modules/.bin:{os.environ['PATH']}"
        self.env = {**os.environ, "PATH": path, "CI": "1", "NO_COLOR": "1", "GOTOOLCHAIN": "local"}
        self.env |= compiled.ENV
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    def switch(self, revision: str, patch: str = "") -> None:
        git(self.tree, "checkout", "-qf", "--detach", revision)
        git(self.tree, "clean", "-fdq", "-e", "node_modules", "-e", "/build")
        if patch:
            git(self.tree, "apply", "--whitespace=nowarn", stdin=patch)

    def text(self, *patterns: str) -> str:
        return "\n".join(path.read_text() for pattern in patterns for path in sorted(self.tree.glob(pattern)))

    def install(self) -> None:
        """Does nothing if the dependencies are declared as they were at the last install."""
        if self.language == "python":
            command, declared = self.python_install()
        elif self.language == "node":
            manifest = json.loads(self.text("package.json"))
            declared = json.dumps([manifest.get("dependencies"), manifest.get("devDependencies")])
            command = "npm install --no-save --no-audit --no-fund --ignore-scripts --legacy-peer-deps".split()
        elif self.language in compiled.BUILDS:
            build = compiled.BUILDS[self.language]
            command, declared = ["sh", "-c", build.install], self.text(*build.manifests)
        else:
            command, declared = ["go", "mod", "download"], self.text("go.mod")
        stamp = self.home / "installed"
        if stamp.exists() and stamp.read_text() == declared:
            return
        stamp.unlink(missing_ok=True)
        if self.language == "python":
            # pip removes nothing, and a package that another commit needed can break this one's pytest.
            venv.create(self.home / "venv", clear=True, symlinks=True)
        with (self.home / "install.log").open("w") as log:
            if subprocess.run(command, cwd=self.tree, env=self.env, stdout=log, stderr=log).returncode:
                raise Unusable("the install fails")
        stamp.write_text(declared)

    def python_install(self) -> tuple[list[str], str]:
        manifest = tomllib.loads(self.text("pyproject.toml"))
        project = manifest.get("project", {})
        groups = {**project.get("optional-dependencies", {}), **manifest.get("dependency-groups", {})}
        wanted = [item for name in TEST_GROUPS for item in groups.get(name, [])]
        wanted = [item for item in wanted if isinstance(item, str)]
        files = [f"requirements/{name}.txt" for name in TEST_GROUPS]
        wanted += [f"-r{file}" for file in files if (self.tree / file).exists()]
        if self.uses_pytest():
            # The lock file's pytest, because a later one turns old projects' warnings into errors.
            locked = re.findall(r'name = "pytest"\nversion = "(.*)"', self.text("uv.lock"))
            wanted.append(f"pytest=={locked[-1]}" if locked else "pytest")
        declared = json.dumps([wanted, project.get("dependencies"), self.text("setup.py", *files)])
        pip = [sys.executable, "-m", "pip", "--python", f"{self.home}/venv/bin/python"]
        return [*pip, "install", "--no-compile", "-e", ".", *wanted], declared

    def uses_pytest(self) -> bool:
        return "pytest" in self.text("pyproject.toml", "tox.ini", "setup.cfg", "pytest.ini", "requirements/test*")

    def node_steps(self, script: str) -> Iterator[tuple[str, str]]:
        """The runner and its arguments in each step of a script that calls one, through other scripts too."""
        for step in json.loads(self.text("package.json")).get("scripts", {}).get(script, "").split("&&"):
            if other := re.search(r"\b(?:npm|pnpm|yarn) (?:run )?(?:-\S+ )*([\w:-]+)", step):
                yield from self.node_steps(other[1])
            elif call := NODE_RUNNER.search(step):
                yield call[1], re.sub(r" (--reporter|--test-reporter|-R)[ =]\S+", "", call[2])

    def command(self) -> tuple[str, str, Callable[[str], reports.Results]]:
        """The runner's name, the shell command that runs the whole suite, and the reader of its report."""
        if build := compiled.BUILDS.get(self.language):
            return build.runner, build.test, build.read
        if self.language == "go":
            return "go test", "go test -json -count=1 ./...", reports.go
        if self.language == "python" and self.uses_pytest():
            return "pytest", f"pytest -q --continue-on-collection-errors --junitxml={self.report}", reports.junit
        if self.language == "python":
            return "unittest", "python -m unittest discover -v", reports.unittest
        steps = list(self.node_steps("test"))
        if not steps:
            raise Unusable("the test script calls no known runner")
        runner = steps[0][0]
        flags, reader = {
            "mocha": ("--reporter tap", reports.tap),
            "ava": ("--tap", reports.tap),
            "node --test": ("", reports.tap),
            "tape": ("", reports.tape),
            "jest": (f"--json --outputFile={self.report}", reports.jest),
            "vitest": (f"--reporter=json --outputFile={self.report}", reports.jest),
        }[runner]
        return runner, "; ".join(f"{name} {args} {flags}" for name, args in steps if name == runner), reader

    def test(self, timeout: float = TIMEOUT) -> reports.Results:
        """Runs the suite with no network but its own loopback."""
        self.runner, command, reader = self.command()
        self.report.unlink(missing_ok=True)
        isolated = "bwrap --dev-bind / / --proc /proc --unshare-net --unshare-pid --die-with-parent sh -c".split()
        started = time.monotonic()
        try:
            done = subprocess.run(
                [*isolated, command],
                cwd=self.tree,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=min(timeout, COMPILED_TIMEOUT) if self.language in compiled.BUILDS else timeout,
            )
        except subprocess.TimeoutExpired:
            raise Unusable("the suite does not end in time") from None
        seconds = time.monotonic() - started
        # Python trusts its bytecode if a file has the same size and the same second as when it was compiled.
        time.sleep(max(0, 1 - seconds))
        output = done.stdout.decode(errors="replace")
        (self.home / "test.log").write_text(output)
        if str(self.report) not in command:
            results = reader(output)
        else:
            results = reader(self.report.read_text()) if self.report.exists() else reports.Results()
        results.output, results.status, results.seconds = output, done.returncode, seconds
        return results


@contextmanager
def checkout(project: Project, repos: Path, work: Path) -> Iterator[Checkout]:
    """Waits until no other process uses the project's checkout."""
    home = work / project.folder
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "tree").exists():
            git(home, "clone", "-q", "--shared", str(repos / project.folder), "tree")
        yield Checkout(project, home)
