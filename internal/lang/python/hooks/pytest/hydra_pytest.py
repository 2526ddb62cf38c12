"""Reports pytest's results. pytest finds it by the entry point beside it, so a run that cannot see it still works."""

import os
from typing import Any, Iterator

import pytest
from hydra_report import Outcome, Session, relative, selected, time_limit

# Asked for through PYTEST_ADDOPTS, for runs in which only the console can be read.
FALLBACK_SUMMARY = "fEsxXp"


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if not Session.wanted():
        return
    config.option.maxfail = 0
    if getattr(config.option, "reportchars", "") == FALLBACK_SUMMARY:
        config.option.reportchars = "fE"
    config.pluginmanager.register(_Limits())
    config.pluginmanager.register(_Worker() if hasattr(config, "workerinput") else _Reporter(config))


class _Limits:
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with time_limit():
            yield

    pytest_runtest_setup = pytest_runtest_teardown = pytest_make_collect_report = pytest_runtest_call


class _Worker:
    """A process of pytest-xdist. Its results reach the controller, but only it knows what it imported."""

    def __init__(self) -> None:
        self.session = Session("pytest")

    # Not sooner: xdist's workers must inherit the reporter.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        self.session.hide()

    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        items[:] = [item for item in items if selected(item.name)]

    def problem(self) -> str:
        return ""

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.session.close(self.problem())


class _Reporter(_Worker):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.running: dict[str, Outcome] = {}
        self.finished = 0
        self.run: Any = None

    def identify(self, nodeid: str) -> "tuple[str, str]":
        path, separator, rest = nodeid.partition("::")
        file = relative(os.path.join(self.root, path))
        return file + separator + rest, file

    def pytest_sessionstart(self, session: Any) -> None:
        self.run = session

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            outcome = Outcome()
            outcome.add("errored" if report.failed else "skipped", _explain(report))
            self.session.case(*self.identify(report.nodeid), outcome)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        name, file = self.identify(nodeid)
        self.session.emit(event="start", id=name, file=file)

    def pytest_runtest_logreport(self, report: Any) -> None:
        outcome = self.running.setdefault(report.nodeid, Outcome())
        if hasattr(report, "context"):  # a subtest
            label = f"[{report.context.msg}] {dict(report.context.kwargs)}"
            outcome.add_subtest(label, report.outcome, _explain(report))
        if report.failed:
            outcome.add("failed" if report.when == "call" else "errored", _explain(report))
        elif hasattr(report, "wasxfail"):
            outcome.add("skipped", f"expected to fail: {report.wasxfail}")
            outcome.failed_as_expected = report.skipped
        elif report.skipped:
            outcome.add("skipped", _explain(report))
        elif report.passed and report.when == "call":
            outcome.add("passed")
        # xdist reports a worker's crash under a phase of its own, and no teardown follows.
        if report.when not in ("setup", "call"):
            self.finished += 1
            self.session.case(*self.identify(report.nodeid), self.running.pop(report.nodeid))

    def problem(self) -> str:
        if self.finished < self.run.testscollected:
            return f"pytest collected {self.run.testscollected} tests but finished only {self.finished}"
        return ""


def _explain(report: Any) -> str:
    if isinstance(report.longrepr, (tuple, list)):  # a skip: file, line, reason
        return str(report.longrepr[-1])
    return str(report.longreprtext)
