"""Makes a repository of each of QuixBugs' Python programs, and grades a fix of it."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# The tests choose between the program and its correction. Nothing of the latter may reach an agent.
CHOICE = re.compile(r"if pytest\.use_correct:\n    from correct_.*\nelse:\n    (from .*\n)")


@dataclass(frozen=True)
class Bug:
    name: str
    files: dict[str, str]

    @property
    def program(self) -> str:
        return f"python_programs/{self.name}.py"

    @property
    def test(self) -> str:
        return f"python3 -m pytest -q python_testcases/test_{self.name}.py"

    @property
    def issue(self) -> str:
        return f"`{self.name}` in {self.program} has a bug on one line, and `{self.test}` fails."

    def write(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def make_repository(self, folder: Path) -> None:
        self.write(folder)
        git(folder, "init", "-q")
        git(folder, "add", "-A")
        git(folder, "-c", "user.name=QuixBugs", "-c", "user.email=none@localhost", "commit", "-qm", self.name)

    def passes(self, program: str, image: str) -> bool:
        """Runs the original tests on a version of the program, in a container without a network."""
        with tempfile.TemporaryDirectory() as folder:
            self.write(Path(folder))
            (Path(folder) / self.program).write_text(program)
            # A program that exits with 0 while it is imported would otherwise pass.
            script = f"ulimit -t 10; timeout 120 {self.test} -x >/tmp/out && tail -n 1 /tmp/out | grep -q ' passed'"
            command = ["docker", "run", *container_flags(Path(folder)), "--workdir", "/workspace", image]
            status = subprocess.run([*command, "sh", "-c", script], capture_output=True, text=True)
        if status.returncode in (125, 126, 127):
            raise RuntimeError(f"the grader did not run: {status.stderr.strip()}")
        return status.returncode == 0


def container_flags(folder: Path) -> list[str]:
    confined = ["--rm", "--network", "none", "--memory", "2g", "--cap-drop", "all"]
    return [*confined, "--user", f"{os.getuid()}:{os.getgid()}", "--volume", f"{folder}:/workspace"]


def git(repository: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", repository, *arguments], text=True)


def correction(clone: Path, bug: Bug) -> str:
    return git(clone, "show", f"HEAD:correct_{bug.program}")


def read(clone: Path) -> list[Bug]:
    """Returns the bugs in a seeded order, so that the first few are a fair sample."""
    paths = git(clone, "ls-tree", "-r", "--name-only", "HEAD").split()
    bugs = []
    for name in re.findall(r"python_testcases/test_(\w+)\.py", "\n".join(paths)):
        test = f"python_testcases/test_{name}.py"
        wanted = [test, f"python_programs/{name}.py", f"json_testcases/{name}.json"]
        wanted.append("python_testcases/" + ("load_testdata.py" if wanted[-1] in paths else "node.py"))
        files = {path: git(clone, "show", f"HEAD:{path}") for path in wanted if path in paths}
        files[test] = CHOICE.sub(r"\1", files[test]).replace("pytest.run_slow", "False")
        if any("correct_" in text for text in files.values()):
            raise RuntimeError(f"the files of {name} still name its correction")
        bugs.append(Bug(name, files))
    return sorted(bugs, key=lambda bug: hashlib.sha256(f"hydranet-1:{bug.name}".encode()).digest())
