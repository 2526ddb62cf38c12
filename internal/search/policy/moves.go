// Package policy decides what a run tries next. It is a pure function from what has happened to a move, and knows
// nothing of Temporal, models or sandboxes. The workflow carries the moves out.
package policy

import (
	"embed"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// Source is this package's code, which is part of what tells one release's loop from another's.
//
//go:embed *.go
var Source embed.FS

// Kind names a move.
type Kind string

// The moves. Each but Stop ends in an Event.
const (
	Locate   Kind = "locate"   // rank the functions that may hold the bug
	Draw     Kind = "draw"     // ask for Count samples of Line at once
	Try      Kind = "try"      // run the target on Candidate
	Reap     Kind = "reap"     // record that Line is quit, for the reason Why
	Open     Kind = "open"     // give the attempt a proposer, aimed by Aim; with At, in place of its samples
	Propose  Kind = "propose"  // let the proposer take its next step
	Test     Kind = "test"     // checkpoint a changed tree or Candidate, after running the target if RunTarget is set
	Score    Kind = "score"    // have the Reaper score the turn
	Save     Kind = "save"     // checkpoint whatever is not yet saved
	Prove    Kind = "prove"    // ask for the verdict on At
	Conclude Kind = "conclude" // end the run with At, once a person has approved it if one must
	Rollback Kind = "rollback" // end the attempt, and return to At
	Halt     Kind = "halt"     // give up, with Ending and Problem
	Stop     Kind = "stop"     // the head has nothing left to do
)

// Move is one thing for a head to do.
type Move struct {
	Kind      Kind              `json:"kind"`
	At        contract.Position `json:"at,omitzero"`
	RunTarget bool              `json:"run_target,omitempty"`
	// Samples, in an Open, chooses samples over a conversation.
	Samples   bool          `json:"samples,omitempty"`
	Line      contract.Line `json:"line,omitzero"`
	Count     int           `json:"count,omitempty"`
	Candidate *Candidate    `json:"candidate,omitempty"`
	// Claimed says that the proposer itself calls At a fix.
	Claimed bool `json:"claimed,omitempty"`
	// Why, in a Rollback, takes the place of the Reaper's own reason.
	Why     string          `json:"why,omitempty"`
	Ending  contract.Ending `json:"ending,omitempty"`
	Problem fault.Fault     `json:"problem,omitzero"`
	// Model, in a Rollback, is the one that later attempts use. It is empty for no change.
	Model string `json:"model,omitempty"`
}

// Observation is how a move ended, and where that leaves the head.
type Observation struct {
	Event    Event
	Settings contract.Settings
	Baseline contract.BaselineResult
	// Attempts counts those of all heads, the one being opened included.
	Attempts int
	// At is the head's last checkpoint, and Tree its files now.
	At   contract.Position
	Tree string
	// Reproduces is a checkpoint since the last observation that only adds tests, if there is one.
	Reproduces contract.Position
	// Unheard says that a person has given an instruction which the proposer has yet to get.
	Unheard bool
	// Located says that the head has its suspects, and Batches that the server takes several samples at once.
	Located, Batches bool
	Model            string
	// Outside says that the proposer is another maker's agent, which runs the tests itself and says when it is done.
	Outside bool
}

// Event is one of the types below.
type Event interface{ event() }

type (
	// Working says that the proposer is in the middle of a turn.
	Working struct{}
	// Worked ends a proposer's turn. Claims says that the proposer calls its change done.
	Worked struct{ Changed, Claims bool }
	// Located ends a Locate.
	Located struct{ Lines []contract.Line }
	// Drawn is one sample of a Draw. More says that others of it follow.
	Drawn struct {
		contract.SpliceResult
		Line contract.Line
		More bool
	}
	// Starved says that the budget had no room for a sample of a Draw, and Alone that it was the only one.
	Starved struct{ Alone bool }
	// Tried ends a Try.
	Tried struct {
		Tree    string
		Failing int
		Outcome string
	}
	// Reaped ends a Reap.
	Reaped struct{}
	// GaveUp says that the proposer stops without a fix.
	GaveUp struct{ contract.Quit }
	// Claimed says that the proposer calls its work done.
	Claimed struct{}
	// Stuck says that the proposer yields nothing usable, and Again that it did so in an earlier attempt too.
	Stuck struct {
		Why     string
		Problem fault.Fault
		Again   bool
	}
	// Tested ends a Test. Failing is the baseline's count if the target did not run.
	Tested struct {
		Failing           int
		Ran, ChangesTests bool
	}
	// Scored ends a Score. Refused says that the turn began with an action that was refused.
	Scored struct{ Fire, Refused bool }
	// Saved ends a Save.
	Saved struct{}
	// Proved ends a Prove. Curable says that the proposer could still raise the verdict, and Objected that a linter is not content.
	Proved struct {
		Verdict                    contract.Verdict
		Curable, Claimed, Objected bool
		At                         contract.Position
	}
	// Undone says that a person has rejected the turn's change.
	Undone struct{}
	// Declined says that a Conclude did not end the run, and that the head may go on.
	Declined struct{}
	// Concluded says that the head has made its offer.
	Concluded struct{}
	// RolledBack ends a Rollback.
	RolledBack struct{}
	// Halted says that a move could not be carried out: a budget has ended, or something has failed.
	Halted struct{ Opened bool }
)

func (Located) event()    {}
func (Drawn) event()      {}
func (Starved) event()    {}
func (Tried) event()      {}
func (Reaped) event()     {}
func (GaveUp) event()     {}
func (Working) event()    {}
func (Worked) event()     {}
func (Claimed) event()    {}
func (Stuck) event()      {}
func (Tested) event()     {}
func (Scored) event()     {}
func (Saved) event()      {}
func (Proved) event()     {}
func (Undone) event()     {}
func (Declined) event()   {}
func (Concluded) event()  {}
func (RolledBack) event() {}
func (Halted) event()     {}
