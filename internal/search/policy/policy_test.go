package policy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

var base, changed = contract.Position{Commit: "b", Tree: "B"}, contract.Position{Commit: "c", Tree: "C"}

func TestWhatFollowsASeriesOfEvents(t *testing.T) {
	passes, fails := Tested{Ran: true}, Tested{Ran: true, Failing: 2}
	gaveUp := GaveUp{contract.Quit{Ending: contract.EndedGaveUp, Reason: "no idea"}}
	idle := []Event{Worked{}, Scored{}}
	doubted := Proved{Verdict: contract.Unverified, Curable: true, Claimed: true, At: changed}
	earlier := contract.Position{Commit: "earlier", Tree: "earlier"}
	objected := Proved{Verdict: contract.Verified, Claimed: true, Objected: true, At: earlier}
	for name, c := range map[string]struct {
		events []Event
		adjust func(*Observation)
		want   Move
	}{
		"a change is tested":                 {events: []Event{Worked{Changed: true}}, want: Move{Kind: Test, RunTarget: true}},
		"a slow target is not run":           {[]Event{Worked{Changed: true}}, func(o *Observation) { o.Baseline.Quick = false }, Move{Kind: Test}},
		"a claim is proved":                  {events: []Event{Claimed{}}, want: Move{Kind: Prove, At: changed, Claimed: true}},
		"but not before an instruction":      {[]Event{Claimed{}}, func(o *Observation) { o.Unheard = true }, Move{Kind: Propose}},
		"an agent runs the tests itself":     {[]Event{Worked{Changed: true}}, func(o *Observation) { o.Outside = true }, Move{Kind: Test}},
		"its last change is proved":          {events: []Event{Worked{Changed: true, Claims: true}, Tested{}}, want: Move{Kind: Prove, At: changed, Claimed: true}},
		"a doubt goes back once":             {events: []Event{Claimed{}, doubted}, want: Move{Kind: Score}},
		"and then stands":                    {events: []Event{Claimed{}, doubted, Claimed{}, doubted}, want: Move{Kind: Conclude, At: changed, Claimed: true}},
		"a linter's findings go back once":   {events: []Event{Claimed{}, objected}, want: Move{Kind: Propose}},
		"and then the fix stands":            {events: []Event{Claimed{}, objected, Claimed{}, objected}, want: Move{Kind: Conclude, At: earlier, Claimed: true}},
		"a worse fix does not replace it":    {events: []Event{Claimed{}, objected, Claimed{}, doubted}, want: Move{Kind: Prove, At: earlier, Claimed: true}},
		"nor does the Reaper take it":        {events: []Event{Claimed{}, objected, fails, Scored{Fire: true}}, want: Move{Kind: Prove, At: earlier, Claimed: true}},
		"two idle turns are let pass":        {events: append(append([]Event{passes}, idle...), idle...), want: Move{Kind: Propose}},
		"a third is not":                     {events: append(append(append([]Event{passes}, idle...), idle...), idle...), want: Move{Kind: Prove, At: changed}},
		"the Reaper returns to the base":     {events: []Event{fails, Scored{Fire: true}}, want: Move{Kind: Rollback, At: base}},
		"or to a partial fix":                {events: []Event{Tested{Ran: true, Failing: 1}, Scored{Fire: true}}, want: Move{Kind: Rollback, At: changed}},
		"never to a tampered test":           {events: []Event{Tested{Ran: true, Failing: 1, ChangesTests: true}, Scored{Fire: true}}, want: Move{Kind: Rollback, At: base}},
		"a possible fix is proved first":     {events: []Event{passes, Scored{Fire: true}}, want: Move{Kind: Prove, At: changed}},
		"and reaped if it is none":           {events: []Event{passes, Scored{Fire: true}, Proved{Verdict: contract.Failed}}, want: Move{Kind: Rollback, At: base}},
		"a rollback escalates":               {[]Event{Scored{Fire: true}}, func(o *Observation) { o.Settings.Escalate = "big" }, Move{Kind: Rollback, At: base, Model: "big"}},
		"rambling ends an attempt":           {events: []Event{Stuck{Why: "cut off"}}, want: Move{Kind: Rollback, At: base, Why: "cut off"}},
		"and the head, if it is the last":    {[]Event{Stuck{Problem: fault.Fault{Cause: "cut off"}}}, func(o *Observation) { o.Attempts = 4 }, Move{Kind: Halt, Ending: contract.EndedError, Problem: fault.Fault{Cause: "cut off"}}},
		"untested work gets a last proof":    {events: []Event{Halted{Opened: true}, Saved{}}, want: Move{Kind: Prove, At: changed}},
		"work that failed its test has none": {events: []Event{fails, Halted{Opened: true}, Saved{}}, want: Move{Kind: Stop}},
		"giving up ends the head":            {events: []Event{fails, gaveUp}, want: Move{Kind: Halt, Ending: contract.EndedGaveUp, Problem: fault.Fault{Cause: "no idea"}}},
		"but throws no fix away":             {events: []Event{passes, gaveUp}, want: Move{Kind: Prove, At: changed}},
		"and a larger model gets its turn":   {[]Event{gaveUp}, func(o *Observation) { o.Settings.Escalate = "big" }, Move{Kind: Rollback, At: base, Why: "no idea", Model: "big"}},
		"a second attempt locates first":     {[]Event{RolledBack{}}, func(o *Observation) { o.Settings.Search = contract.SearchConverse }, Move{Kind: Locate}},
		"a second halt is the end":           {events: []Event{Halted{}, Halted{}}, want: Move{Kind: Stop}},
	} {
		state, move := Start(base, 2)
		for _, event := range c.events {
			o := Observation{Event: event, At: changed, Tree: changed.Tree, Attempts: 1, Baseline: contract.BaselineResult{Failing: 2, Quick: true}}
			if o.Settings.Reaper.Enabled, o.Settings.Budget.Attempts = true, 4; c.adjust != nil {
				c.adjust(&o)
			}
			state, move = Next(state, o)
		}
		require.Equal(t, c.want, move, name)
	}
}

func TestEachAttemptLooksFurtherUpstream(t *testing.T) {
	dead := []contract.DeadEnd{{Hypothesis: "x", Files: []string{"b", "a"}}, {Hypothesis: "y", Files: []string{"a"}}}
	require.Equal(t, Brief{Depth: 3, Tried: []string{"a", "b"}, Dead: dead, Rivals: []string{"z"}, Avoid: []string{"x", "y", "z"}}, Aim(dead, []string{"z"}, nil))
}

func TestAnAttemptStaysWhereTheFailingTestRunsNothingUpstream(t *testing.T) {
	dead, here := []contract.DeadEnd{{Files: []string{"a"}}}, contract.Suspect{Path: "a", Ran: true}
	stays := Aim(dead, nil, []contract.Suspect{here, {Path: "b"}})
	require.Equal(t, []any{true, 0}, []any{stays.SamePlace, stays.Depth})
	moves := Aim(dead, nil, []contract.Suspect{here, {Path: "b", Ran: true}})
	require.Equal(t, []any{false, 1}, []any{moves.SamePlace, moves.Depth})
}
