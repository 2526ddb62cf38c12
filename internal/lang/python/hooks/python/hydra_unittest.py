"""Reports unittest's results. Django's runner is built on it, and replays its workers' results in the parent."""

import functools
import importlib.util
import os
import sys
import traceback
import unittest
from typing import Any, Callable

from hydra_report import WORKSPACE, Outcome, Session, relative, selected, time_limit

# Hides this module's frames from unittest's tracebacks.
__unittest = True


def _file_of(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file:
        return relative(file)
    for folder in sys.path:
        for end in (".py", "/__init__.py"):
            file = os.path.join(folder, module.replace(".", "/") + end)
            if os.path.isfile(file) and os.path.abspath(file).startswith(WORKSPACE + "/"):
                return relative(file)
    return ""


def _identify(test: Any) -> "tuple[str, str]":
    """Return a test's id, in pytest's form, and its file."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # stands for a module that failed to load, or skipped itself
        file = _file_of(test._testMethodName)
        return file or test._testMethodName, file
    if kind.__name__ == "_ErrorHolder":  # "setUpClass (module.Class)" or "setUpModule (module)"
        step, _, owner = test.id().rstrip(")").partition(" (")
        module, _, name = (owner, "", "") if step.endswith("Module") else owner.rpartition(".")
        file = _file_of(module)
        return "::".join(filter(None, [file or module, name, step])), file
    if kind.__module__ == "doctest" and str(test._dt_test.filename).endswith(".py"):
        file = relative(test._dt_test.filename)
        return f"{file}::{test.id()}", file
    if kind.__module__ in ("doctest", "unittest.case") or not hasattr(test, "_testMethodName"):
        return test.id(), ""
    file = _file_of(kind.__module__)
    return f"{file or kind.__module__}::{kind.__qualname__}::{test._testMethodName}", file


class _Recorder:
    """Listens in on the result object of the outermost runner."""

    def __init__(self, session: Session, result: Any) -> None:
        self.session = session
        self.result = result
        self.running: Outcome | None = None
        listeners: dict[str, Callable[..., None]] = {
            "startTest": self.start,
            "stopTest": self.stop,
            "addSuccess": lambda test: self.add(test, "passed"),
            "addFailure": lambda test, error: self.add(test, "failed", self.explain(test, error)),
            "addError": self.error,
            "addSkip": lambda test, reason: self.add(test, "skipped", str(reason)),
            "addExpectedFailure": self.expected_failure,
            "addUnexpectedSuccess": lambda test: self.add(test, "failed", "passed, but is expected to fail"),
            "addSubTest": self.subtest,
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                setattr(result, name, functools.partial(self.relay, listener, getattr(result, name)))

    @staticmethod
    def relay(listener: Callable[..., None], original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        listener(*args, *kwargs.values())
        return original(*args, **kwargs)

    def explain(self, test: Any, error: Any) -> str:
        try:
            return str(self.result._exc_info_to_string(error, test))
        except Exception:  # a traceback that came from another process may not be a real one
            return "".join(traceback.format_exception_only(error[0], error[1]))

    def start(self, test: Any) -> None:
        self.running = Outcome()
        name, file = _identify(test)
        self.session.emit(event="start", id=name, file=file)

    def stop(self, test: Any) -> None:
        if self.running:
            self.session.case(*_identify(test), self.running)
        self.running = None

    def add(self, test: Any, status: str, message: str = "") -> None:
        outcome = self.running or Outcome()
        outcome.add(status, message)
        if not self.running:
            self.session.case(*_identify(test), outcome)

    def expected_failure(self, test: Any, _error: Any) -> None:
        self.add(test, "skipped", "expected to fail")
        if self.running:
            self.running.failed_as_expected = True

    def error(self, test: Any, error: Any) -> None:
        self.add(test, "failed" if error[0].__name__ == "Hang" else "errored", self.explain(test, error))

    def subtest(self, test: Any, subtest: Any, error: Any) -> None:
        message = f"{subtest}\n{self.explain(test, error)}" if error else ""
        if self.running:
            label = str(subtest).replace(str(test), "").strip()
            self.running.add_subtest(label, "failed" if error else "passed", message)
        if error:
            self.add(test, "failed", message)


def _select(suite: Any) -> None:
    """Remove the tests that are not to run. Stand-ins for modules that did not load stay."""
    for part in getattr(suite, "subsuites", ()):  # Django's, in parallel
        _select(part)
    if hasattr(suite, "_tests"):
        suite._tests = [
            test
            for test in suite._tests
            if hasattr(test, "_tests") or type(test).__module__ == "unittest.loader" or selected(test.id())
        ]
        for test in suite._tests:
            _select(test)


def _reporting(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def wrapper(runner: Any, test: Any) -> Any:
        if not Session.wanted():
            return run(runner, test)
        session = Session("django" if "django.test.runner" in sys.modules else "unittest")
        session.hide()
        runner.failfast = False
        if "HYDRA_ONLY" in os.environ:
            _select(test)

        def recorded(result: Any) -> None:
            _Recorder(session, result)
            test(result)

        result = run(runner, recorded)
        session.close("the runner was stopped before its last test" if result.shouldStop else "")
        return result

    return wrapper


def _limited(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with time_limit():
            return run(*args, **kwargs)

    return wrapper


def _forgiving(load: Callable[..., Any]) -> Callable[..., Any]:
    """Make a named module that cannot be loaded fail alone, and under its full name, as discovery does."""

    @functools.wraps(load)
    def wrapper(loader: Any, name: str, module: Any = None) -> Any:
        if module is not None or not Session.wanted():
            return load(loader, name, module)
        failed_test = sys.modules["unittest.loader"]._FailedTest
        try:
            suite = load(loader, name, module)
        except (Exception, SystemExit):
            error = ImportError(f"Failed to import test module: {name}\n{traceback.format_exc()}")
        else:
            broken = [test for test in suite if isinstance(test, failed_test)]
            if not broken:
                return suite
            error = broken[0]._exception
        return loader.suiteClass([failed_test(name, error)])

    return wrapper


def install() -> None:
    for owner, name, wrap in (
        (unittest.TextTestRunner, "run", _reporting),
        (unittest.TestCase, "run", _limited),
        (unittest.TestLoader, "loadTestsFromName", _forgiving),
    ):
        setattr(owner, name, wrap(getattr(owner, name)))
    # Without tblib, the first failure in one of Django's workers ends the whole run.
    if Session.wanted() and importlib.util.find_spec("tblib") is None:
        os.environ.setdefault("DJANGO_TEST_PROCESSES", "1")
