package reaper

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/config"
	"hydranet/internal/contract"
)

type turn = []Step

func change(file, symbol, text string) Step {
	return Step{Kind: Edit, Action: text, Hunks: []Hunk{{File: file, Symbol: symbol, Start: 1, End: 1, Text: text}}, Patch: file + symbol + text}
}

func fails(failing int, message string) Step {
	return Step{Kind: Test, Failed: true, Failing: failing, Output: "FAILED test_total\n" + message}
}

func runs(command, output string) Step { return Step{Kind: Command, Action: command, Output: output} }

func repeat(n int, make func(i int) turn) []turn {
	var turns []turn
	for i := range n {
		turns = append(turns, make(i))
	}
	return turns
}

// judge returns the turns, from 1, at which the warning came and the Reaper fired. The tracker goes through JSON, as in a run.
func judge(t *testing.T, settings contract.Reaper, turns []turn) (warned, fired int) {
	stored := []byte("{}")
	for i, steps := range turns {
		var tracker Tracker
		require.NoError(t, json.Unmarshal(stored, &tracker))
		j := tracker.Observe(settings, nil, steps...)
		stored, _ = json.Marshal(tracker)
		if j.Warn {
			require.Zero(t, warned, "there is one warning")
			warned = i + 1
		}
		if j.Fire {
			require.NotEmpty(t, j.Score.Why)
			require.GreaterOrEqual(t, j.Score.Total, settings.Threshold)
			return warned, i + 1
		}
	}
	return warned, 0
}

func symptomPatching(i int) turn {
	return turn{change("view.py", "render", fmt.Sprint("variant", i)), fails(1, fmt.Sprintf("AssertionError: 'x%d' != 'y' at 0x7f%d", i, i))}
}

func TestTheReasonSaysWhetherTheTriesChangedAnything(t *testing.T) {
	for want, each := range map[string]func(int) turn{
		"changed the same code": symptomPatching,
		"changed nothing":       func(int) turn { return turn{fails(1, "the patch is empty")} },
	} {
		var tracker Tracker
		var j Judgement
		for i := 0; i < 9 && !j.Fire; i++ {
			j = tracker.Observe(config.Defaults().Reaper, nil, each(i)...)
		}
		require.Contains(t, j.Score.Why, want)
	}
}

func TestLoopsAreWarnedOnceAndThenEnded(t *testing.T) {
	for name, c := range map[string]struct {
		turns []turn
		by    int
	}{
		"the same error after different edits": {repeat(9, symptomPatching), 4},
		"two calls that alternate":             {repeat(20, func(i int) turn { return turn{runs(fmt.Sprint("cat ", i%2), "same")} }), 7},
		"three searches in a cycle, late in a run": {append(
			repeat(500, func(i int) turn { return turn{change(fmt.Sprint(i), "", "new")} }),
			repeat(20, func(i int) turn { return turn{{Kind: Look, Action: fmt.Sprint("search ", i%3), Output: "nothing"}} })...), 510},
		"a cycle whose output differs only in timings": {repeat(9, func(i int) turn { return turn{runs("pytest", fmt.Sprintf("3 passed in 0.%ds", i))} }), 4},
		"returning to an earlier tree":                 {repeat(20, func(i int) turn { return turn{change("a.py", "f", fmt.Sprint(i%2))} }), 5},
		"edits that never apply": {repeat(20, func(i int) turn {
			return turn{{Kind: Edit, Failed: true, Action: fmt.Sprint(i), Hunks: []Hunk{{File: fmt.Sprint(i)}}}}
		}), Calibrated.Refusals},
		"a cycle of eight steps that holds an edit": {repeat(40, func(i int) turn {
			if i%8 == 0 {
				return turn{{Kind: Edit, Action: "edit", Hunks: []Hunk{{File: "a.py", Start: 1, End: 9}}}}
			}
			return turn{runs(fmt.Sprint("cat ", i%8), "same")}
		}), 16},
		"empty patches":       {repeat(9, func(int) turn { return turn{fails(1, "the patch is empty")} }), 4},
		"reading without end": {repeat(200, func(i int) turn { return turn{{Kind: Look, Action: fmt.Sprint("read ", i), Output: fmt.Sprint(i)}} }), Calibrated.Idle},
		"one error, whichever function is edited": {repeat(20, func(i int) turn {
			return turn{change("a.py", fmt.Sprint("f", i), fmt.Sprint("text", i)), fails(1, "KeyError: 'id'")}
		}), Calibrated.Errors},
	} {
		t.Run(name, func(t *testing.T) {
			warned, fired := judge(t, config.Defaults().Reaper, c.turns)
			require.NotZero(t, warned)
			require.Greater(t, fired, warned)
			require.LessOrEqual(t, fired, c.by)
		})
	}
}

func TestProgressIsNeverReaped(t *testing.T) {
	for name, turns := range map[string][]turn{
		"a fix across many files": repeat(12, func(i int) turn {
			return turn{change(fmt.Sprint(i, ".py"), "ready", "return True"), runs("pytest", "1 failed"), fails(1, "AssertionError")}
		}),
		"a fix across five functions of one file": repeat(5, func(i int) turn {
			return turn{change("a.py", fmt.Sprint("f", i), "return True"), runs("pytest", "1 failed"), fails(1, "AssertionError")}
		}),
		"a claim to be done after each file": repeat(10, func(i int) turn {
			if i%2 == 1 {
				return turn{fails(1, "AssertionError")}
			}
			return turn{change(fmt.Sprint(i, ".py"), "ready", "return True"), fails(1, "AssertionError")}
		}),
		"fewer failing tests": repeat(20, func(i int) turn {
			return turn{change("a.py", "f", fmt.Sprint("case", i)), fails(30-i, "ValueError: bad")}
		}),
		"a new error each time": repeat(20, func(i int) turn {
			return turn{change("a.py", "f", fmt.Sprint("case", i)), fails(1, fmt.Sprintf("KeyError: '%c'", 'a'+i))}
		}),
		"fewer failing tests in the model's own runs": repeat(20, func(i int) turn {
			return turn{change("a.py", "f", fmt.Sprint("case", i)), {Kind: Command, Action: "pytest", Failed: true, Output: fmt.Sprintf("ValueError: bad\n%d failed", 30-i)}}
		}),
		"a new error in the model's own runs": repeat(20, func(i int) turn {
			return turn{change("a.py", "f", fmt.Sprint("case", i)), {Kind: Command, Action: "python repro.py", Failed: true, Output: fmt.Sprintf("KeyError: '%c'", 'a'+i)}}
		}),
		"polling that shows new output": repeat(200, func(i int) turn { return turn{runs("tail job.log", fmt.Sprint("line ", i))} }),
		"the same steps on other files": repeat(90, func(i int) turn {
			return []turn{{{Kind: Look, Action: "search import", Output: "found"}}, {change(fmt.Sprint("moved", i), "", "mv")}, {change(fmt.Sprint("user", i), "", "import")}}[i%3]
		}),
		"one command that keeps changing a file": repeat(200, func(i int) turn {
			return turn{{Kind: Command, Action: "echo x >> log", Hunks: []Hunk{{File: "log", Start: i + 1, End: i + 1, Text: "x"}}, Patch: fmt.Sprint(i)}}
		}),
		"reading after a warning": append(repeat(3, symptomPatching), repeat(10, func(i int) turn { return turn{{Kind: Look, Action: fmt.Sprint(i)}} })...),
	} {
		t.Run(name, func(t *testing.T) {
			_, fired := judge(t, config.Defaults().Reaper, turns)
			require.Zero(t, fired)
		})
	}
}

func TestTheScoreIsTheWeightedSumOfItsParts(t *testing.T) {
	settings := contract.Reaper{Alpha: 0.5, Beta: 0.3, Gamma: 0.2, Threshold: 0.75, Window: 3}
	var tracker Tracker
	var j Judgement
	for i := range 3 {
		j = tracker.Observe(settings, nil, change("a.py", "f", fmt.Sprint("word", i)), runs(fmt.Sprint("python repro.py ", min(i, 1)), ""), fails(1, "KeyError: 'id'"))
	}
	require.Equal(t, []float64{0.8, 0.5, 1, 0.75}, []float64{j.Score.Patches, j.Score.Commands, j.Score.Errors, j.Score.Total})
	require.False(t, j.Warn || j.Fire, "a Reaper that is off only scores")
}

func TestAHigherThresholdFiresLater(t *testing.T) {
	settings := config.Defaults().Reaper
	settings.Threshold = 0.99
	_, fired := judge(t, settings, repeat(20, symptomPatching))
	require.Greater(t, fired, 4)
}

func TestHunksKnowTheirFunction(t *testing.T) {
	before := "import os\n\nclass A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 2\n"
	after := "import os\nimport re\n\nclass A:\n    def f(self):\n        return 1\n\n    def g(self):\n        return 3\n"
	hunks := Hunks(t.Context(), "a.py", []byte(before), []byte(after))
	require.Equal(t, []Hunk{{"a.py", "", 2, 2, "import re\n"}, {"a.py", "A.g", 9, 9, "        return 2\n        return 3\n"}}, hunks)
}

func TestAPrintMaySpanLinesOrHaveACondition(t *testing.T) {
	for want, hunks := range map[bool][]Hunk{
		true: {
			{File: "a.py", Text: "print(\n  'a (',\n  x,\n)\n"}, {File: "a.py", Text: "if base == 9:\n    print(x)\n"},
			{File: "a.py", Text: "import sys; print(x, file=sys.stderr)\n"}, {File: "a.py", Text: "if f(x): print(x)\n"},
			{File: "a.js", Text: "console.log('x', {\n  x,\n})\n"}, {File: "a.js", Text: "if (x) console.log(x)\n"},
			{File: "a.go", Text: "if x > 1 {\n\tfmt.Println(x)\n}\n"}, {File: "a.go", Text: "\t\"fmt\"\n"},
		},
		false: {
			{File: "a.py", Text: "\n"}, {File: "a.py", Text: "if x:\n"}, {File: "a.py", Text: "if x:\nif y:\n    print(x)\n"},
			{File: "a.py", Text: "if x:\n    print(x)\n    return\n"}, {File: "a.js", Text: "if (x) reset(x)\nconsole.log(x)\n"},
			{File: "a.js", Text: "}\n"}, {File: "a.py", Text: "print(x)\ntotal(\n"},
		},
	} {
		for _, hunk := range hunks {
			require.Equal(t, want, hunk.OnlyPrints(), hunk.Text)
		}
	}
}

func TestAddingPrintsIsInvestigationUntilItShowsNothingNew(t *testing.T) {
	for file, line := range map[string]string{"a.py": "    print(x%d)\n", "a.ts": "  console.log(x%d);\n", "a.go": "\tfmt.Println(x%d)\n"} {
		warned, _ := judge(t, config.Defaults().Reaper, repeat(12, func(i int) turn {
			return turn{change(file, "f", fmt.Sprintf(line, i)), fails(1, fmt.Sprint("AssertionError\nx is ", i))}
		}))
		require.Zero(t, warned, file)
		_, fired := judge(t, config.Defaults().Reaper, repeat(12, func(int) turn { return turn{change(file, "f", fmt.Sprintf(line, 0)), fails(1, "AssertionError")} }))
		require.NotZero(t, fired, "the same print again and again is a loop")
		_, fired = judge(t, config.Defaults().Reaper, repeat(12, func(i int) turn {
			return turn{change(file, "f", fmt.Sprintf(line+"x += %[1]d\n", i)), fails(1, "AssertionError")}
		}))
		require.NotZero(t, fired, "a print does not hide a change beside it")
	}
}
