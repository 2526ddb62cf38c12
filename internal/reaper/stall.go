package reaper

import (
	"fmt"
	"slices"
)

// Limits are the counts at which each kind of stall reaches the default threshold.
type Limits struct {
	// Repeats is one step with one result, the files unchanged in between. It covers cycles of any length.
	Repeats int
	// Errors is one error, whatever was tried in between, unless that reached a new file or fixed a test.
	Errors int
	// Refusals are edits that did not apply, and Rewrites are edits of one place, among the recent steps.
	Refusals, Rewrites int
	// Returns is how often the files came back to an earlier state.
	Returns int
	// Idle is steps in a row that changed no file and were no polling.
	Idle int
}

// Calibrated holds the limits that benchmarks/reaper chooses on recorded runs.
var Calibrated = Limits{Repeats: 4, Errors: 6, Refusals: 6, Rewrites: 8, Returns: 3, Idle: 60}

const recentSteps = 24

// stall finds the loops that the convergence score cannot see, because they hold no failing try
// or never touch the same place twice in a row.
type stall struct {
	Recent []seen `json:"recent,omitempty"`
	// Files have been changed, and Patches are the states that they have been in.
	Files   []string `json:"files,omitempty"`
	Patches []string `json:"patches,omitempty"`
	Returns int      `json:"returns,omitempty"`
	Idle    int      `json:"idle,omitempty"`
}

type seen struct {
	Action  uint32  `json:"action,omitempty"`
	Result  uint32  `json:"result,omitempty"`
	Error   uint32  `json:"error,omitempty"`
	Failing int     `json:"failing,omitempty"`
	Refused bool    `json:"refused,omitempty"`
	Changed *region `json:"changed,omitempty"`
	NewFile bool    `json:"new_file,omitempty"`
}

// observe returns the worst stall that this step adds to. tested says that the turn has a Test,
// whose error then stands for the turn.
func (s *stall) observe(limits Limits, step Step, tested bool) (level float64, why string) {
	worst := func(count, limit int, format string) {
		now := min(1, 0.75*float64(count)/float64(limit))
		// One short of the limit is always enough for the warning.
		if count == limit-1 {
			now = max(now, 0.75*warnAt)
		}
		if count > 1 && now > level {
			level, why = now, fmt.Sprintf(format, count)
		}
	}
	now := s.note(step, tested)
	if now.Error != 0 {
		worst(s.errors(now), limits.Errors, "the same error came %d times")
	}
	if step.Kind == Test {
		return level, why
	}
	if now.Changed != nil {
		s.Idle = 0
		if step.Patch != "" && slices.Contains(s.Patches, step.Patch) {
			s.Returns++
			worst(s.Returns, limits.Returns, "the files went back to an earlier state %d times")
		}
		s.Patches = keepLast(append(s.Patches, step.Patch), 64)
		if step.Kind == Edit {
			worst(s.rewrites(now), limits.Rewrites, "one place was rewritten %d times")
		}
		return level, why
	}
	repeats, polling := s.repeats(now)
	worst(repeats, limits.Repeats, "the same step gave the same result %d times")
	if now.Refused {
		worst(s.count(func(each seen) bool { return each.Refused }, never), limits.Refusals, "%d recent edits could not be applied")
	}
	if !polling {
		s.Idle++
		worst(s.Idle, limits.Idle, "%d steps in a row changed nothing")
	}
	return level, why
}

func (s *stall) note(step Step, tested bool) seen {
	now := seen{Failing: step.Failing, Refused: step.Kind == Edit && step.Failed}
	if step.Kind != Test {
		now.Action, now.Result = fingerprint(normalise(step.Action)), fingerprint(normalise(step.Output))
	}
	if step.Kind == Test || step.Kind == Command && !tested && (runsCode(step.Action) || ShowsError(step.Output)) {
		now.Error = signature(step)
	}
	if step.changedFiles() {
		largest := slices.MaxFunc(regionsOf(step.Hunks), func(a, b region) int { return len(a.Words) - len(b.Words) })
		largest.Words = nil
		now.Changed = &largest
		for _, h := range step.Hunks {
			if !slices.Contains(s.Files, h.File) {
				now.NewFile, s.Files = true, keepLast(append(s.Files, h.File), 128)
			}
		}
	}
	s.Recent = keepLast(append(s.Recent, now), recentSteps)
	return now
}

func never(seen) bool { return false }

// count goes back through the recent steps, as far as the latest one that shows progress.
func (s *stall) count(matches, progress func(seen) bool) int {
	n := 0
	for _, each := range slices.Backward(s.Recent) {
		if matches(each) {
			n++
		}
		if progress(each) {
			break
		}
	}
	return n
}

func (s *stall) errors(now seen) int {
	same := func(each seen) bool { return each.Error == now.Error && each.Failing <= now.Failing }
	return s.count(same, func(each seen) bool { return each.NewFile || each.Failing > now.Failing })
}

// rewrites starts again at a result that differs from the one before it: a new error or fewer failures.
func (s *stall) rewrites(now seen) int {
	var later seen
	return s.count(func(each seen) bool { return each.Changed != nil && each.Changed.likeness(*now.Changed) >= samePlace }, func(each seen) bool {
		if each.Failing == 0 {
			return false
		}
		moved := later.Failing > 0 && (each.Failing > later.Failing || each.Error != later.Error)
		later = each
		return moved
	})
}

func (s *stall) repeats(now seen) (repeats int, polling bool) {
	repeats = s.count(func(each seen) bool { return each.Action == now.Action && each.Result == now.Result }, func(each seen) bool {
		polling = each.Action == now.Action && each.Result != now.Result
		return polling || each.Changed != nil
	})
	return repeats, polling && repeats == 1
}
