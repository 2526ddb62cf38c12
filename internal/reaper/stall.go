package reaper

import (
	"fmt"
	"slices"
)

// stall finds the loops that the convergence score cannot see, because they hold no failing try
// or never touch the same place twice in a row.
type stall struct {
	// Recent are the steps since the files last changed: a repeat needs the same action, result and files.
	Recent []seen `json:"recent,omitempty"`
	// Patches are the states that the files have been in, and Returns how often one came back.
	Patches []string `json:"patches,omitempty"`
	Returns int      `json:"returns,omitempty"`
	Refused int      `json:"refused,omitempty"`
	Idle    int      `json:"idle,omitempty"`
}

type seen struct {
	Action uint32 `json:"action"`
	Result uint32 `json:"result"`
}

// The counts at which each kind of stall reaches the default threshold.
const (
	repeatsToFire  = 4
	returnsToFire  = 3
	refusalsToFire = 6
	idleToFire     = 60

	recentSteps = 24
)

// observe returns the worst stall that this step adds to.
func (s *stall) observe(step Step) (level float64, why string) {
	worst := func(count, toFire int, format string) {
		// One short of firing is always enough for the warning.
		now := min(1, 0.75*float64(count)/float64(toFire))
		if count == toFire-1 {
			now = max(now, 0.75*warnAt)
		}
		if count > 1 && now > level {
			level, why = now, fmt.Sprintf(format, count)
		}
	}
	if step.changedFiles() {
		s.Recent, s.Refused, s.Idle = nil, 0, 0
		if step.Patch != "" && slices.Contains(s.Patches, step.Patch) {
			s.Returns++
			worst(s.Returns, returnsToFire, "the files went back to an earlier state %d times")
		}
		s.Patches = keepLast(append(s.Patches, step.Patch), 64)
		return level, why
	}
	if step.Kind == Test {
		return 0, ""
	}
	now := seen{fingerprint(normalise(step.Action)), fingerprint(normalise(step.Output))}
	repeats, polling := 1, false
	for _, before := range s.Recent {
		if before.Action != now.Action {
			continue
		}
		if polling = before.Result != now.Result; polling {
			repeats = 1
		} else {
			repeats++
		}
	}
	s.Recent = keepLast(append(s.Recent, now), recentSteps)
	worst(repeats, repeatsToFire, "the same step gave the same result %d times")
	if step.Kind == Edit {
		s.Refused++
		worst(s.Refused, refusalsToFire, "%d edits in a row could not be applied")
	}
	if !polling {
		s.Idle++
		worst(s.Idle, idleToFire, "%d steps in a row changed nothing")
	}
	return level, why
}
