package testreport_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/proof/testreport"
)

var unittestProject = files{
	"tests/test_syntax.py": "def broken(:\n",
	"tests/test_all.py": `import unittest

class Plain(unittest.TestCase):
    def test_pass(self):
        """With a docstring."""
    def test_fail(self): self.assertEqual(1, 2)
    def test_error(self): raise ConnectionRefusedError(111, "Connection refused")
    @unittest.skip("later")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n=n):
                self.assertNotEqual(n, 1)

class Fixture(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no fixture")
    def test_never(self): pass
`,
}

func TestUnittestGivesTheSameReportDiscoveredOrNamed(t *testing.T) {
	p := newProject(t, unittestProject)
	for _, report := range []testreport.Report{
		p.run("python -m unittest discover -s tests --failfast"),
		p.run("python -m unittest tests/test_syntax.py tests/test_all.py"),
		p.narrowed("python -m unittest discover -s tests -v", "tests/test_all.py", "tests/test_syntax.py"),
	} {
		p.expect(report, statuses{
			"tests/test_syntax.py":                    errored,
			"tests/test_all.py::Fixture::setUpClass":  errored,
			"tests/test_all.py::Plain::test_pass":     passed,
			"tests/test_all.py::Plain::test_fail":     failed,
			"tests/test_all.py::Plain::test_error":    errored,
			"tests/test_all.py::Plain::test_skip":     skipped,
			"tests/test_all.py::Plain::test_known":    skipped,
			"tests/test_all.py::Plain::test_subtests": failed,
		})
		require.Equal(t, "unittest", report.Runner)
		require.Equal(t, 1, report.MissingDependency)
		require.Contains(t, caseOf(report, "tests/test_all.py::Plain::test_fail").Message, `test_all.py", line 6`)
		require.Contains(t, caseOf(report, "tests/test_all.py::Plain::test_subtests").Message, "(n=1)")
		require.Equal(t, passed, caseOf(report, "tests/test_all.py::Plain::test_subtests (n=2)").Status)
		require.Contains(t, caseOf(report, "tests/test_syntax.py").Message, "SyntaxError")
	}
}

func TestUnittestsConsoleIsReadWhenPythonIgnoresTheEnvironment(t *testing.T) {
	p := newProject(t, unittestProject)
	report := p.run("cd tests && python -EB -m unittest -v test_all.Plain")
	require.Equal(t, testreport.SourceConsole, report.Source)
	require.Equal(t, statuses{
		"test_all.Plain::test_pass": passed, "test_all.Plain::test_fail": failed, "test_all.Plain::test_error": errored,
		"test_all.Plain::test_skip": skipped, "test_all.Plain::test_known": skipped, "test_all.Plain::test_subtests": failed,
	}, statusesOf(report), report.Output)
	require.Empty(t, report.Problem)

	quiet := p.run("cd tests && python -EB -m unittest test_all.Plain")
	require.Equal(t, "unittest counts 6 run tests, but its output names 3", quiet.Problem)
}

func TestDjangosRunnerIsReportedInSeriesAndInParallel(t *testing.T) {
	p := newProject(t, files{
		"manage.py": `import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
`,
		"settings.py":      "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}}\n",
		"shop/__init__.py": "",
		"shop/test_db.py":  "from django.test import TestCase\nclass Db(TestCase):\n    def test_ok(self): pass\n",
		"shop/tests.py": `from django.test import SimpleTestCase
class Cart(SimpleTestCase):
    def test_bad(self): self.assertEqual(1, 2)
    def test_hang(self):
        while True: pass
    def test_sub(self):
        with self.subTest(n=1): self.fail()
    def test_ok(self): pass
`,
	})
	for _, command := range []string{"python manage.py test", "python manage.py test --parallel 2"} {
		report := p.runWith(testreport.Options{Command: command, PerTest: 2 * time.Second, Timeout: time.Minute})
		p.expect(report, statuses{
			"shop/test_db.py::Db::test_ok": passed, "shop/tests.py::Cart::test_ok": passed, "shop/tests.py::Cart::test_bad": failed,
			"shop/tests.py::Cart::test_hang": failed, "shop/tests.py::Cart::test_sub": failed,
		})
		require.Equal(t, "django", report.Runner)
		require.Contains(t, caseOf(report, "shop/tests.py::Cart::test_bad").Message, "1 != 2")
	}
	p.expect(p.narrowed("python manage.py test --parallel", "shop/test_db.py"), statuses{"shop/test_db.py::Db::test_ok": passed})
}
