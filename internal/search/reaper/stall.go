package reaper

import (
	"fmt"
	"slices"
)

// Limits are the counts at which each kind of stall reaches the default threshold.
type Limits struct {
	// Repeats is one step with one result, with no new change to the files in between.
	Repeats int
	// Retraced is all such repeats together, which finds a long cycle in its second round.
	Retraced int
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
var Calibrated = Limits{Repeats: 4, Retraced: 4, Errors: 6, Refusals: 5, Rewrites: 4, Returns: 3, Idle: 35}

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
	Meant   string  `json:"meant,omitempty"`
	Changed *region `json:"changed,omitempty"`
	NewFile bool    `json:"new_file,omitempty"`
	Moved   bool    `json:"moved,omitempty"`
	// Again means that the step was done before, with this result and no news since.
	Again bool `json:"again,omitempty"`
}

func (s seen) same(other seen) bool { return s.Action == other.Action && s.Result == other.Result }

// isNews reports whether the step changed the files in a way that no recent step had.
func (s seen) isNews() bool { return s.Changed != nil && !s.Again }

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
	if now.Again {
		worst(s.count(func(each seen) bool { return each.Again }, seen.isNews), limits.Retraced, "%d recent steps only repeated earlier ones")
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
	if now.Refused && len(step.Hunks) > 0 {
		now.Meant = step.Hunks[0].File
	}
	if step.Kind != Test {
		now.Action, now.Result = fingerprint(normalise(step.Action)), fingerprint(normalise(step.Output))
	}
	if step.Kind == Test || step.Kind == Command && !tested && (runsCode(step.Action) || ShowsError(step.Output)) {
		now.Error = signature(step)
		now.Moved = s.moved(now)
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
	// A command may write something new each time, so only an edit can be a change that was made before.
	switch {
	case step.Kind == Edit && now.Changed != nil:
		now.Again = slices.ContainsFunc(s.Recent, func(each seen) bool {
			return now.same(each) && each.Changed != nil && each.Changed.likeness(*now.Changed) >= samePlace
		})
	case step.Kind != Test && now.Changed == nil:
		now.Again = s.count(now.same, seen.isNews) > 0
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

// rewrites starts again at a result that was progress: a new error or fewer failures.
func (s *stall) rewrites(now seen) int {
	return s.count(func(each seen) bool { return each.Changed != nil && each.Changed.likeness(*now.Changed) >= samePlace }, func(each seen) bool { return each.Moved })
}

// moved reports whether a failure is unlike, or smaller than, every recent one.
func (s *stall) moved(now seen) bool {
	return now.Error != 0 && !slices.ContainsFunc(s.Recent, func(each seen) bool { return each.Error == now.Error && each.Failing <= now.Failing })
}

func (s *stall) repeats(now seen) (repeats int, polling bool) {
	repeats = s.count(now.same, func(each seen) bool {
		polling = each.Action == now.Action && each.Result != now.Result
		return polling || each.isNews()
	})
	return repeats, polling && repeats == 1
}
