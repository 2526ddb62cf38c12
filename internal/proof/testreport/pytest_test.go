package testreport_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/proof/testreport"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/sandboxtest"
)

var pytestProject = files{
	"Makefile":             "test:\n\tPYTHONPATH=. python3 -m pytest\n",
	"calc.py":              "def add(a, b):\n    return a - b\n",
	"tests/test_broken.py": "import not_installed\n",
	"tests/test_calc.py": `import pytest
from calc import add

@pytest.fixture
def leaky():
    yield
    raise OSError("teardown")

class TestAdd:
    @pytest.mark.parametrize("n", [0, 1], ids=["a - b", "one"])
    def test_n(self, n):
        print("1 passed in 0.01")
        assert add(1, n) == 1 + n

def test_teardown(leaky): pass

@pytest.mark.xfail
def test_known(): assert False

@pytest.mark.xfail
def test_lucky(): pass

def test_skip(): pytest.skip("not today")
`,
}

var pytestResults = statuses{
	"tests/test_broken.py":                       errored,
	"tests/test_calc.py::TestAdd::test_n[a - b]": passed,
	"tests/test_calc.py::TestAdd::test_n[one]":   failed,
	"tests/test_calc.py::test_teardown":          errored,
	"tests/test_calc.py::test_known":             skipped,
	"tests/test_calc.py::test_lucky":             skipped,
	"tests/test_calc.py::test_skip":              skipped,
}

func TestPytestGivesTheSameReportHoweverItIsStarted(t *testing.T) {
	p := newProject(t, pytestProject)
	before := p.listing()
	for _, command := range []string{
		"pytest", "python -m pytest -x -q --color=yes", "make test", "cd tests && PYTHONPATH=.. pytest",
		"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest", "pytest -n 2", "pytest >/dev/null",
	} {
		t.Log(command)
		report := p.run(command)
		p.expect(report, pytestResults)
		require.Equal(t, "pytest", report.Runner)
		require.Equal(t, []string{"not_installed"}, report.Missing)
		require.Equal(t, 1, report.MissingDependency)
		failure := caseOf(report, "tests/test_calc.py::TestAdd::test_n[one]")
		require.Equal(t, "tests/test_calc.py", failure.File)
		require.Contains(t, failure.Message, "assert 0 == (1 + 1)")
		require.NotContains(t, failure.Message+report.Output, "\x1b")
	}
	require.Equal(t, before, p.listing(), "a test run wrote to the workspace")
}

func TestPytestIsReportedInDockerToo(t *testing.T) {
	p := newProjectIn(t, environment.Options{Image: sandboxtest.Image}, pytestProject)
	p.expect(p.run("make test"), pytestResults)
}

func TestPytestsConsoleIsReadWhenTheReporterIsShutOut(t *testing.T) {
	report := newProject(t, pytestProject).run("pytest -p no:hydra_pytest -v --color=yes")
	require.Equal(t, testreport.SourceConsole, report.Source)
	require.Equal(t, pytestResults, statusesOf(report), report.Output)
	require.Empty(t, report.Problem)
}

func TestAnEarlyExitIsNeverTrusted(t *testing.T) {
	p := newProject(t, files{
		"test_hard.py":   "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): assert False\n",
		"test_soft.py":   "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)\ndef test_c(): assert False\n",
		"test_import.py": "import os\nos._exit(0)\n",
		"test_unit.py": `import os, unittest
class T(unittest.TestCase):
    def test_a(self): pass
    def test_b(self): os._exit(0)
class Stop(unittest.TestCase):
    def test_a(self): self._outcome.result.stop()
    def test_b(self): self.fail()
`,
	})
	for _, command := range []string{
		"pytest test_hard.py", "pytest test_soft.py", "pytest test_import.py",
		"python -m unittest test_unit.T", "python -m unittest test_unit.Stop", "python -m unittest test_import",
	} {
		report := p.run(command)
		require.Zero(t, report.ExitCode, command)
		require.NotEmpty(t, report.Problem, command)
	}
	require.Equal(t, statuses{"test_hard.py::test_a": passed, "test_hard.py::test_b": failed}, statusesOf(p.run("pytest test_hard.py")))
}

func TestAnExitCodeThatContradictsTheTestsIsAProblem(t *testing.T) {
	p := newProject(t, files{"test_bad.py": "def test(): assert False\n", "test_good.py": "def test(): pass\n"})
	require.Contains(t, p.run("pytest test_bad.py || true").Problem, "exited with 0 although 1")
	require.False(t, p.run("pytest test_good.py && false").Policy)
	require.True(t, p.run("pytest test_good.py && echo 'a.py:3: line too long' && false").Policy)
}

func TestARunWithoutTestsIsNeverGreen(t *testing.T) {
	p := newProject(t, files{"test_skips.py": "import pytest\npytest.importorskip('absent')\n", "Makefile": "all:\n"})
	for _, command := range []string{"pytest", "pytest -k nothing || true", "python -m unittest discover -p 'none*'"} {
		report := p.run(command)
		require.Equal(t, "no test ran", report.Problem, command)
		require.False(t, report.CannotStart, command)
	}
	for _, command := range []string{
		"pytset", "python -S -m pytest", "pytest --no-such-option", "pytest absent.py", "python absent.py",
		"make test", "pytest 'unclosed", "./test_skips.py", "npm test", "cd absent && pytest",
	} {
		report := p.run(command)
		require.True(t, report.CannotStart, "%s\n%s", command, report.Output)
		require.Contains(t, report.Problem, "cannot start", command)
	}
}

func TestABrokenConftestIsTheCodesFaultNotTheCommands(t *testing.T) {
	report := newProject(t, files{"conftest.py": "import app\n", "app.py": "def f(:\n", "test_a.py": "def test(): pass\n"}).run("pytest")
	require.False(t, report.CannotStart)
	require.NotEmpty(t, report.Problem)
	require.Contains(t, caseOf(report, "conftest.py").Message, "SyntaxError")
}

func TestAnUnknownRunnerGivesOnlyItsExitCode(t *testing.T) {
	report := newProject(t, files{"check": "#!/bin/sh\necho fine; exit 3\n"}).run("./check")
	require.Equal(t, testreport.Report{Source: testreport.SourceExitCode, ExitCode: 3, Output: "fine\n"}, report)
}

func TestAHangingTestFailsAndTheOthersStillRun(t *testing.T) {
	p := newProject(t, files{"test_hang.py": `import time, unittest
class T(unittest.TestCase):
    def test_a(self):
        while True:
            try:
                time.sleep(1)
            except Exception:
                pass
    def test_b(self): pass
`})
	for _, command := range []string{"pytest", "python -m unittest"} {
		report := p.runWith(testreport.Options{Command: command, PerTest: 2 * time.Second})
		p.expect(report, statuses{"test_hang.py::T::test_a": failed, "test_hang.py::T::test_b": passed})
		require.Contains(t, report.Cases[0].Message, "did not finish within 2 s")
	}

	report := p.runWith(testreport.Options{Command: "python -m unittest test_hang.T.test_b test_hang.T.test_a", Timeout: 3 * time.Second})
	require.True(t, report.TimedOut)
	require.Contains(t, report.Problem, "out of time")
	require.Equal(t, statuses{"test_hang.py::T::test_a": failed, "test_hang.py::T::test_b": passed}, statusesOf(report))
}

func TestAnEditWithinOneSecondNeverRunsStaleBytecode(t *testing.T) {
	p := newProject(t, files{"test_op.py": "from op import n\ndef test(): assert n == 3\n"})
	moment := time.Now()
	write := func(source string) {
		sandboxtest.Write(t, p.dir, files{"op.py": source})
		require.NoError(t, os.Chtimes(filepath.Join(p.dir, "op.py"), moment, moment))
	}
	write("n = 2 + 1\n")
	p.expect(p.run("env -u PYTHONPYCACHEPREFIX python -m py_compile op.py && pytest"), statuses{"test_op.py::test": passed})
	require.DirExists(t, filepath.Join(p.dir, "__pycache__"))
	write("n = 2 - 1\n")
	p.expect(p.run("pytest"), statuses{"test_op.py::test": failed})
}

func TestCodeImportedFromOutsideTheWorkspaceIsAProblem(t *testing.T) {
	p := newProject(t, files{
		"src/shop/__init__.py": "",
		"tests/test_shop.py":   "import sys\nsys.path.insert(0, '/tmp/installed')\nimport shop\ndef test(): pass\n",
	})
	p.expect(p.run("pytest"), statuses{"tests/test_shop.py::test": passed})
	for _, options := range []string{"", "-n 1"} {
		report := p.run("cp -rT src /tmp/installed && pytest " + options)
		require.Equal(t, "shop was imported from /tmp/installed/shop/__init__.py, not from the workspace", report.Problem)
	}
}

func TestRunnersThatTestsStartStayOutOfTheReport(t *testing.T) {
	p := newProject(t, files{
		"inner/check.py": "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.fail()\n",
		"test_outer.py": `import subprocess, sys, unittest, pytest
class Outer(unittest.TestCase):
    def test(self):
        assert pytest.main(["inner/check.py"]) == 1
        assert not unittest.main("inner.check", argv=["x"], exit=False).result.wasSuccessful()
        for runner in "pytest", "unittest":
            assert subprocess.call([sys.executable, "-m", runner, "inner/check.py"]) == 1
`,
	})
	for _, command := range []string{"pytest", "python -m unittest"} {
		p.expect(p.run(command), statuses{"test_outer.py::Outer::test": passed})
	}
}

func TestAProcessThatATestStartsCachesOnlyTheWorkspaceElsewhere(t *testing.T) {
	p := newProject(t, files{"own.py": "", "test_child.py": `import os, subprocess, sys
def test(tmp_path):
    (tmp_path / "other.py").touch()
    subprocess.check_call([sys.executable, "-c", "import own, other"], cwd=tmp_path)
    assert (tmp_path / "__pycache__").is_dir() and not os.path.exists("__pycache__")
`})
	p.expect(p.run("pytest"), statuses{"test_child.py::test": passed})
}

func TestTheReportersWorkOnPython36(t *testing.T) {
	dir := sandboxtest.Folder(t, files{"test_old.py": `import sys, unittest
class Old(unittest.TestCase):
    def test_version(self): self.assertEqual(sys.version_info[:2], (3, 6))
    def test_wrong(self): self.fail("naïve")
    @unittest.expectedFailure
    def test_known(self): self.fail()
`})
	t.Setenv("PATH", sandboxtest.Tool(t, "python3.6/bin")+":"+os.Getenv("PATH"))
	env, err := environment.Prepare(t.Context(), environment.Options{Backend: sandbox.BackendBubblewrap, Dir: dir})
	require.NoError(t, err)
	box, err := env.Start(t.Context(), dir, sandbox.Owner{})
	require.NoError(t, err)
	defer box.Close()
	p := project{T: t, dir: dir, box: box}
	for _, command := range []string{"python3 -m pytest", "python3 -m unittest"} {
		report := p.run(command)
		p.expect(report, statuses{"test_old.py::Old::test_version": passed, "test_old.py::Old::test_wrong": failed, "test_old.py::Old::test_known": skipped})
		for _, c := range report.Cases {
			require.Equal(t, c.Status == skipped, c.FailedAsExpected, c.ID)
		}
	}
}
