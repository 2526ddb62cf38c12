package testreport

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/sandbox"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

func drawCases(t *rapid.T, ids *rapid.Generator[string]) []Case {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Case {
		return Case{ID: ids.Draw(t, "id"), Status: rapid.SampledFrom([]Status{Passed, Failed}).Draw(t, "status")}
	}), 1, 12).Draw(t, "cases")
}

func exitCodeFor(cases []Case) int { return min(Report{Cases: cases}.Count(Failed), 1) }

func TestEveryCaseKeepsItsStatusUnderAnIDOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cases := drawCases(t, rapid.SampledFrom([]string{"a", "a #2", "a #3", "a #2 #2", "b\n"}))
		events := `{"event":"open","runner":"jest"}` + "\n"
		for _, c := range cases {
			line, _ := json.Marshal(event{Event: "case", Case: c})
			events += string(line) + "\n"
		}
		events += `{"event":"close"}`
		result := sandbox.Result{ExitCode: exitCodeFor(cases)}

		report := assess("jest", result, leftovers{events: events})
		require.Empty(t, report.Problem)
		ids := map[string]bool{}
		for i, c := range report.Cases {
			require.Equal(t, cases[i].Status, c.Status)
			ids[c.ID] = true
		}
		require.Len(t, ids, len(cases))

		cut := rapid.IntRange(0, len(events)-1).Draw(t, "cut")
		require.NotEmpty(t, assess("jest", result, leftovers{events: events[:cut]}).Problem, "a report that was cut short")
	})
}

func TestPytestsConsoleIsReadInAnyColourAndWordOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cases := drawCases(t, rapid.StringMatching(`t\.py::test_[a-z]{1,4}`))
		paint := func(text string) string {
			return rapid.SampledFrom([]string{"", "\x1b[31m", "\x1b[1;32m"}).Draw(t, "colour") + text + "\x1b[0m"
		}
		var lines []string
		for i, c := range cases {
			lines = append(lines, fmt.Sprintf("%s %s[%d]\r\n", paint(strings.ToUpper(string(c.Status))), c.ID, i))
		}
		want := Report{Cases: cases}
		totals := rapid.Permutation([]string{
			paint(fmt.Sprint(want.Count(Failed), " failed")), paint(fmt.Sprint(want.Count(Passed), " passed")), "2 warnings",
		}).Draw(t, "order")
		read := func(lines []string) Report {
			console := strings.Join(lines, "") + "=== " + strings.Join(totals, ", ") + " in 1.20s ===\n"
			return assess("make test", sandbox.Result{Stdout: console, ExitCode: exitCodeFor(cases)}, leftovers{})
		}

		report := read(lines)
		require.Empty(t, report.Problem)
		require.Equal(t, want.Count(Failed), report.Count(Failed))
		require.Equal(t, want.Count(Passed), report.Count(Passed))
		require.NotEmpty(t, read(lines[1:]).Problem, "a test is missing from the output")
	})
}

func TestNoConsoleOutputMakesAFailingCommandLookGreen(t *testing.T) {
	fragments := rapid.SampledFrom([]string{
		"PASS a.js", "FAIL b.js", "  x", "      ✓ y", "  ✕ z", "  ● z", "Tests: 1 passed, 1 total", "Ran 1 test in 0.1s", "",
		"t (m.C) ... ok", "FAIL: t (m.C)", strings.Repeat("=", 70), "PASSED a.py::t", "1 passed in 0.1s", "\xff\x1b[",
	})
	rapid.Check(t, func(t *rapid.T) {
		console := strings.Join(rapid.SliceOf(fragments).Draw(t, "lines"), "\n")
		report := assess("pytest", sandbox.Result{Stdout: console, ExitCode: 1}, leftovers{})
		require.True(t, report.Problem != "" || report.Count(Failed)+report.Count(Errored) > 0)
	})
}

func TestNarrowKeepsOptionsAndReplacesTargets(t *testing.T) {
	files := []string{"tests/cart/test_a.py", "tests/my b.py", "web/a.test.ts"}
	for command, want := range map[string]string{
		"python3 -m pytest":                           "python3 -m pytest tests/cart/test_a.py 'tests/my b.py'",
		`A="$B c" pytest -q tests -m "not slow" --x`:  `A="$B c" pytest tests/cart/test_a.py 'tests/my b.py' -q -m 'not slow' --x`,
		"python tests/runtests.py --parallel 1 admin": "python tests/runtests.py cart.test_a 'my b' --parallel 1",
		"./manage.py test shop --keepdb":              "./manage.py test tests.cart.test_a 'tests.my b' --keepdb",
		"python -m unittest discover -s tests -t .":   "python -m unittest tests.cart.test_a 'tests.my b'",
		"npx jest --ci src":                           "npx jest --runTestsByPath web/a.test.ts --ci",
		"npm test":                                    "npm test -- web/a.test.ts",
		"pytest --unknown value":                      "",
		"cd sub && pytest":                            "",
		"pytest $ARGS":                                "",
		"pytest | tee log":                            "",
		"make pytest":                                 "",
		"python other/runtests.py":                    "",
		"pytest 'unclosed":                            "",
		"":                                            "",
	} {
		got, ok := Narrow(command, files)
		require.Equal(t, want, got, command)
		require.Equal(t, want != "", ok, command)
	}
}
