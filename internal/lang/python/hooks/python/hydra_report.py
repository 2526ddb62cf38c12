"""What the pytest and unittest reporters share. It runs on any Python from 3.6, with no dependency."""

import json
import os
import re
import signal
import sys
from contextlib import contextmanager
from types import FrameType
from typing import Iterator

WORKSPACE = "/workspace"
PYTEST_HOOKS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "pytest")
MAX_MESSAGE = 4000
SEVERITY = ["passed", "skipped", "failed", "errored"]

# Tests patch these freely, and the report must outlive that.
_write, _dumps, _getpid = os.write, json.dumps, os.getpid
_setitimer, _set_handler = signal.setitimer, signal.signal


def relative(path: str) -> str:
    """Return a path as the workspace names it."""
    prefix = WORKSPACE + "/"
    for candidate in (os.path.abspath(path), os.path.realpath(path)):
        if candidate.startswith(prefix):
            return candidate[len(prefix) :]
    return path


_only = os.environ.get("HYDRA_ONLY", "")


def selected(name: str) -> bool:
    """Tell whether a test is to run, given its name without its class or file."""
    return not _only or re.search(_only, name.partition("[")[0].rpartition(".")[2]) is not None


class Outcome:
    """The worst that has happened to one test, over its phases and subtests."""

    def __init__(self) -> None:
        self.status = ""
        self.message = ""
        self.failed_as_expected = False
        self.subtests: list[tuple[str, Outcome]] = []

    def add_subtest(self, label: str, status: str, message: str = "") -> None:
        outcome = Outcome()
        outcome.add(status, message)
        self.subtests.append((label, outcome))

    def add(self, status: str, message: str = "") -> None:
        if not self.status or SEVERITY.index(status) > SEVERITY.index(self.status):
            self.status = status
        text = (self.message + "\n" + message).strip()
        if len(text) > MAX_MESSAGE:
            text = text[: MAX_MESSAGE // 4] + "\n[...]\n" + text[-MAX_MESSAGE * 3 // 4 :]
        self.message = text


class Session:
    """One run of a test runner, written as JSON lines while it happens, so that a crash loses nothing."""

    def __init__(self, runner: str) -> None:
        name = f"{_getpid():08d}-{len(os.listdir(os.environ['HYDRA_REPORT'])):04d}.jsonl"
        self._fd = os.open(os.path.join(os.environ["HYDRA_REPORT"], name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._pid = _getpid()
        self._hidden: dict[str, str] = {}
        self._roots = [WORKSPACE, WORKSPACE + "/src"] + [p for p in sys.path if p.startswith(WORKSPACE + "/")]
        self.emit(event="open", runner=runner)

    @staticmethod
    def wanted() -> bool:
        """Tell whether this is the outermost runner. One that a test starts is that test's own business."""
        return "HYDRA_REPORT" in os.environ

    def hide(self) -> None:
        """Keep runners that tests start, in this process or another, out of the report."""
        for name in ("HYDRA_REPORT", "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTHONPATH", "PATH"):
            if name in os.environ:
                self._hidden.setdefault(name, os.environ[name])
        for name in ("HYDRA_REPORT", "PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        ours = (PYTEST_HOOKS, os.path.join(os.path.dirname(PYTEST_HOOKS), "bin"))
        for name in ("PYTHONPATH", "PATH"):
            if name in os.environ:
                os.environ[name] = ":".join(p for p in os.environ[name].split(":") if p not in ours)
        sys.path[:] = [p for p in sys.path if p != PYTEST_HOOKS]

    def emit(self, **event: object) -> None:
        # A test that forks would otherwise report twice.
        if _getpid() == self._pid:
            _write(self._fd, (_dumps(event) + "\n").encode())

    def case(self, name: str, file: str, outcome: Outcome) -> None:
        status = outcome.status or "errored"
        expected = outcome.failed_as_expected and status == "skipped"
        self.emit(event="case", id=name, file=file, status=status, message=outcome.message, failed_as_expected=expected)
        # A test that fails already could hide that another of its subtests has begun to.
        for label, part in outcome.subtests if outcome.status != "passed" else ():
            label = re.sub(r" at 0x\w+", "", label)
            self.emit(
                event="case", id=f"{name} {label}", file=file, status=part.status, message=part.message, parent=name
            )

    def close(self, problem: str = "") -> None:
        self.emit(event="close", problem=problem or self._foreign_code())
        os.close(self._fd)
        os.environ.update(self._hidden)
        if self._hidden:
            sys.path.append(PYTEST_HOOKS)

    def _foreign_code(self) -> str:
        """Name a package that the workspace has, but that was imported from somewhere else."""
        library = os.path.dirname(os.__file__)
        roots = [root for root in self._roots if not installed(root)]
        for name, module in list(sys.modules.items()):
            if "." in name or name in ("__main__", "__mp_main__", "sitecustomize") or type(module) is not type(sys):
                continue
            file = vars(module).get("__file__")
            if not isinstance(file, str):
                continue
            if not installed(file) and (relative(file) != file or file.startswith(library)):
                continue
            for root in roots:
                if any(os.path.isfile(os.path.join(root, name + end)) for end in ("/__init__.py", ".py")):
                    return f"{name} was imported from {file}, not from the workspace"
        return ""


def installed(path: str) -> bool:
    return "/site-packages" in path or "/dist-packages" in path


class Hang(BaseException):
    """Raised inside a test that is past its time. `except Exception` does not swallow it."""


_limit = float(os.environ.get("HYDRA_TEST_TIMEOUT") or 0)
_armed = False


def _interrupt(_signal: int, _frame: "FrameType | None") -> None:
    __tracebackhide__ = True
    raise Hang(f"the test did not finish within {_limit:g} s")


@contextmanager
def time_limit() -> Iterator[None]:
    """Raise Hang in the enclosed code when it takes too long, and again for as long as it carries on."""
    global _armed
    if _armed or not _limit:
        yield
        return
    try:
        previous = _set_handler(signal.SIGALRM, _interrupt)
    except ValueError:  # only the main thread gets signals
        yield
        return
    _armed = True
    _setitimer(signal.ITIMER_REAL, _limit, _limit)
    try:
        yield
    finally:
        _setitimer(signal.ITIMER_REAL, 0)
        _set_handler(signal.SIGALRM, previous or signal.SIG_DFL)
        _armed = False
