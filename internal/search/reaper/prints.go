package reaper

import (
	"slices"
	"strings"

	"hydranet/internal/code/index"
)

// OnlyPrints reports whether all that a hunk adds or removes is lines that print something.
func (h Hunk) OnlyPrints() bool {
	lines := slices.DeleteFunc(strings.Split(h.Text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	return len(lines) > 0 && !slices.ContainsFunc(lines, func(line string) bool { return !index.IsPrint(h.File, line) })
}

// investigating turns a change that only prints, and each run of the code until the next real change, into a look at
// the program. The test is bound to fail as before, so only a look that shows nothing new counts against the attempt.
func (t *Tracker) investigating(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.changedFiles() {
			t.Printing = !slices.ContainsFunc(step.Hunks, func(h Hunk) bool { return !h.OnlyPrints() })
		}
		if t.Printing && (step.changedFiles() || step.Kind == Test || step.Kind == Command) {
			steps[i] = Step{Kind: Look, Action: step.Action, Output: step.Output}
		}
	}
	return steps
}
