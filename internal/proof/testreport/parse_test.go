package testreport

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

func drawCases(t *rapid.T, ids *rapid.Generator[string]) []lang.Case {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) lang.Case {
		return lang.Case{ID: ids.Draw(t, "id"), Status: rapid.SampledFrom([]lang.Status{lang.Passed, lang.Failed}).Draw(t, "status")}
	}), 1, 12).Draw(t, "cases")
}

func exitCodeFor(cases []lang.Case) int { return min(Report{Cases: cases}.Count(lang.Failed), 1) }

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
			paint(fmt.Sprint(want.Count(lang.Failed), " failed")), paint(fmt.Sprint(want.Count(lang.Passed), " passed")), "2 warnings",
		}).Draw(t, "order")
		read := func(lines []string) Report {
			console := strings.Join(lines, "") + "=== " + strings.Join(totals, ", ") + " in 1.20s ===\n"
			return assess("make test", sandbox.Result{Stdout: console, ExitCode: exitCodeFor(cases)}, leftovers{})
		}

		report := read(lines)
		require.Empty(t, report.Problem)
		require.Equal(t, want.Count(lang.Failed), report.Count(lang.Failed))
		require.Equal(t, want.Count(lang.Passed), report.Count(lang.Passed))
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
		require.True(t, report.Problem != "" || report.Count(lang.Failed)+report.Count(lang.Errored) > 0)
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
		"cd tests && pytest":                          "cd tests && pytest cart/test_a.py 'my b.py'",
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

func TestTAPIsReadInEachDialect(t *testing.T) {
	for text, want := range map[string]string{
		"1..3\nok 1 adds\nnot ok 2 - takes\n# got 3\nok 3 later # skip no disk\n":                               "adds passed, takes failed, later skipped",
		"t/a.t .. \nok 1 - a\n1..1\nok\nt/b.t .. \n1..1\nok 1 - b\nok\nAll tests successful.\n":                 "a passed, b passed",
		"TAP version 13\nnot ok 1 known # TODO\nok\n1..2\n":                                                     "known skipped, test  passed",
		"TAP version 14\n# Subtest: cart\n    ok 1 - a\n    not ok 2 - b\n    1..2\nnot ok 1 - cart\n1..1\n":    "cart > a passed, cart > b failed, cart failed",
		"TAP version 13\nnot ok 1 a\n  ---\n  actual: |\n    ok 7\n  ...\nok 2 b # time=3ms\n1..2\n":            "a failed, b passed",
		groupsPragma + "\nTAP version 13\n# a\nok 1 equal\n# b\nok 2 equal\nnot ok 3 same\n\n1..3\n# tests 3\n": "a passed, b > equal passed, b > same failed, b failed",
	} {
		results, ok := parseTAP(text)
		require.True(t, ok)
		var got []string
		for _, c := range results.Cases {
			got = append(got, c.ID+" "+string(c.Status))
		}
		require.Equal(t, want, strings.Join(got, ", "))
		require.Empty(t, results.Problem, text)
	}
	_, ok := parseTAP("ok  \tshop\t0.01s\n")
	require.False(t, ok)
}

func TestTAPThatLacksATestIsNeverTrusted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cases := drawCases(t, rapid.StringMatching(`[a-z]{1,6}`))
		lines := []string{fmt.Sprintf("1..%d\n", len(cases))}
		for i, c := range cases {
			lines = append(lines, fmt.Sprintf("%sok %d - %s\n", map[lang.Status]string{lang.Failed: "not "}[c.Status], i+1, c.ID))
		}
		if rapid.Bool().Draw(t, "plan last") {
			lines = append(lines[1:], lines[0])
		}
		read := func(lines []string) Report {
			return assess("./t", sandbox.Result{Stdout: "TAP version 13\n" + strings.Join(lines, ""), ExitCode: exitCodeFor(cases)}, leftovers{})
		}
		require.Empty(t, read(lines).Problem)
		require.Equal(t, Report{Cases: cases}.Count(lang.Failed), read(lines).Count(lang.Failed))
		lost := rapid.IntRange(0, len(lines)-1).Draw(t, "lost")
		require.NotEmpty(t, read(slices.Delete(lines, lost, lost+1)).Problem)
	})
}
