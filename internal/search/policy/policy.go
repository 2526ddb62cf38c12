package policy

import (
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// maxIdle is how many turns a model may go on after the target has passed, before the fix is proved regardless.
const maxIdle = 3

// State is what the policy remembers of one attempt.
type State struct {
	// Keep is the checkpoint that a rollback returns to, and KeepFailing how many target tests fail there.
	Keep        contract.Position `json:"keep"`
	KeepFailing int               `json:"keep_failing"`
	// Promising is the latest checkpoint that might be a fix and has had no verdict. Idle counts the turns since.
	Promising contract.Position `json:"promising,omitzero"`
	Idle      int               `json:"idle,omitempty"`
	// Tested is the tree at the end of the last whole turn.
	Tested string `json:"tested"`
	// Claims is as in Worked, until the change has its checkpoint.
	Claims bool `json:"claims,omitempty"`
	// Nudged says that the proposer has had its one chance to remove a doubt.
	Nudged bool `json:"nudged,omitempty"`
	// Unpolished is a verified checkpoint that went back for a linter's findings. It is the result if no better one follows.
	Unpolished contract.Position `json:"unpolished,omitzero"`
	// Linted says that the proposer has had its one chance to satisfy the linter.
	Linted bool `json:"linted,omitempty"`
	// Otherwise is the move to make if the proof under way does not end the run.
	Otherwise Move `json:"otherwise,omitzero"`
	// Sampling is set while the attempt draws samples.
	Sampling *Sampling `json:"sampling,omitempty"`
	// Halted says that only a last proof remains, and Opened that the head had an attempt by then.
	Halted bool `json:"halted,omitempty"`
	Opened bool `json:"opened,omitempty"`
}

// Start begins a head at a checkpoint where some target tests fail.
func Start(at contract.Position, failing int) (State, Move) {
	return State{Keep: at, KeepFailing: failing, Tested: at.Tree}, Move{Kind: Open}
}

// StartFirst begins a run's first head. It alone samples, if the target can judge samples quickly, and bisects.
func StartFirst(at contract.Position, baseline contract.BaselineResult, samples, bisects bool) (State, Move) {
	s, move := Start(at, baseline.Failing)
	if samples && baseline.Failing > 0 && baseline.Quick {
		s.Sampling = &Sampling{Base: at, Failing: baseline.Failing}
	}
	if s.Sampling != nil || bisects && baseline.Failing > 0 {
		move.Kind = Locate
	}
	return s, move
}

// Next chooses a head's next move.
func Next(s State, o Observation) (State, Move) {
	if s.Sampling != nil {
		if next, move, decided := nextSample(s, o); decided {
			return next, move
		}
	}
	// A test that reproduces the bug outlives the attempt that wrote it.
	if o.Reproduces.Commit != "" {
		s.Keep = o.Reproduces
	}
	if o.Unheard {
		s.Unpolished = contract.Position{} // the instruction may forbid that very fix
	}
	targetIsQuick := o.Baseline.Failing > 0 && o.Baseline.Quick
	switch e := o.Event.(type) {
	case Located:
		return s, Move{Kind: Open}
	case GaveUp:
		if escalates := o.Settings.Escalate != "" && o.Settings.Escalate != o.Model; escalates && e.Ending == contract.EndedGaveUp && o.Attempts < o.Settings.Budget.Attempts {
			return s.provePromising(s.rollback(o, e.Reason))
		}
		return s.provePromising(Move{Kind: Halt, Ending: e.Ending, Problem: fault.Fault{Cause: e.Reason}})
	case Worked:
		if s.Claims = e.Claims; e.Changed {
			return s, Move{Kind: Test, RunTarget: targetIsQuick && !o.Outside}
		}
		s.Idle++
		return s, Move{Kind: Score}
	case Tested:
		if s.Tested = o.Tree; e.Failing == 0 || !e.Ran {
			s.Promising, s.Idle = o.At, 0
		} else if e.Failing < s.KeepFailing && !e.ChangesTests {
			s.Keep, s.KeepFailing = o.At, e.Failing // a partial fix outlives its attempt too
		}
		if s.Claims {
			s.Claims, o.Event = false, Claimed{}
			return Next(s, o)
		}
		return s, Move{Kind: Score}
	case Scored:
		if e.Fire {
			return s.provePromising(s.rollback(o, ""))
		}
		// Small models often repeat an edit that has worked, instead of saying that they are done.
		if targetIsQuick && !o.Outside && s.Promising.Tree == o.Tree && (e.Refused || s.Idle >= maxIdle) && !o.Unheard {
			return s.provePromising(Move{Kind: Propose})
		}
	case Claimed:
		if !o.Unheard {
			s.Otherwise = Move{Kind: Propose}
			return s, Move{Kind: Prove, At: o.At, Claimed: true}
		}
	case Proved:
		return s.afterProof(e, o.Unheard)
	case Declined:
		return s, s.Otherwise
	case Stuck:
		// A model that rambles often stops in a new conversation. If it goes on there, the cause is its server.
		if e.Again || !o.Settings.Reaper.Enabled || o.Attempts >= o.Settings.Budget.Attempts {
			return s, Move{Kind: Halt, Ending: contract.EndedError, Problem: e.Problem}
		}
		return s.provePromising(s.rollback(o, e.Why))
	case RolledBack:
		// Where to look next is worth two more runs of the tests, now that a first guess has failed.
		next, move := Start(s.Keep, s.KeepFailing)
		if o.Settings.Search != "" && targetIsQuick && !o.Located && o.Attempts < o.Settings.Budget.Attempts {
			move.Kind = Locate
		}
		return next, move
	case Halted:
		if s.Halted {
			return s, Move{Kind: Stop}
		}
		s.Halted, s.Opened = true, e.Opened
		return s, Move{Kind: Save}
	case Saved:
		// What a halted head has may still be proved, since that costs no tokens.
		if s.Opened && o.Tree != s.Tested && s.Promising.Commit == "" && o.Settings.Approve != contract.ApproveEach {
			s.Promising = o.At
		}
		return s.provePromising(Move{Kind: Stop})
	case Concluded:
		return s, Move{Kind: Stop}
	}
	return s, Move{Kind: Propose}
}

func (s State) rollback(o Observation, why string) Move {
	return Move{Kind: Rollback, At: s.Keep, Why: why, Model: o.Settings.Escalate}
}

// provePromising asks for the verdict on a checkpoint that the proposer never called done, so that a fix is not
// thrown away.
func (s State) provePromising(otherwise Move) (State, Move) {
	if s.Unpolished.Commit != "" {
		s.Otherwise = otherwise
		return s.proveUnpolished()
	}
	if s.Promising.Commit == "" {
		return s, otherwise
	}
	s.Otherwise = otherwise
	return s, Move{Kind: Prove, At: s.Promising}
}

func (s State) proveUnpolished() (State, Move) {
	move := Move{Kind: Prove, At: s.Unpolished, Claimed: true}
	s.Unpolished = contract.Position{}
	return s, move
}

func (s State) afterProof(e Proved, unheard bool) (State, Move) {
	s.Promising = contract.Position{}
	switch failed := e.Verdict == contract.Failed; {
	case s.Unpolished.Commit != "" && e.Verdict != contract.Verified:
		return s.proveUnpolished()
	case !e.Claimed && (failed || e.Curable): // with no claim, a patch that merely breaks nothing is not yet a fix
		return s, s.Otherwise
	case e.Claimed && unheard:
		return s, Move{Kind: Propose}
	case failed:
		return s, Move{Kind: Score}
	case e.Verdict == contract.Unverified && e.Curable && !s.Nudged:
		s.Nudged = true
		return s, Move{Kind: Score}
	case e.Verdict == contract.Verified && e.Objected && e.Claimed && !s.Linted:
		s.Linted, s.Unpolished = true, e.At
		return s, Move{Kind: Propose}
	default:
		s.Unpolished = contract.Position{}
		return s, Move{Kind: Conclude, At: e.At, Claimed: e.Claimed}
	}
}

// MaxRemembered bounds the dead ends that a prompt and a step's input hold.
const MaxRemembered = 8

// Remembered returns the dead ends that later attempts are told of.
func Remembered(dead []contract.DeadEnd) []contract.DeadEnd {
	return dead[max(0, len(dead)-MaxRemembered):]
}

// Brief aims a new attempt.
type Brief struct {
	// Depth is how far upstream of the failure to look, and Tried the files that have led nowhere.
	Depth int
	Tried []string
	Dead  []contract.DeadEnd
	// Rivals are the hypotheses that other heads pursue, and Avoid those with the dead ones.
	Rivals, Avoid []string
	// SamePlace says that nothing points upstream.
	SamePlace bool
}

// Aim sends each new attempt further upstream than those that are dead or under way, unless the failing tests run
// nothing there.
func Aim(dead []contract.DeadEnd, rivals []string, suspects []contract.Suspect) Brief {
	b := Brief{Depth: len(dead) + len(rivals), Dead: Remembered(dead), Rivals: rivals}
	for _, end := range b.Dead {
		b.Tried, b.Avoid = append(b.Tried, end.Files...), append(b.Avoid, end.Hypothesis)
	}
	slices.Sort(b.Tried)
	b.Tried, b.Avoid = slices.Compact(b.Tried), append(b.Avoid, rivals...)
	elsewhere := func(s contract.Suspect) bool { return s.Ran && len(b.Tried) > 0 && !slices.Contains(b.Tried, s.Path) }
	if b.SamePlace = len(dead) > 0 && len(suspects) > 0 && suspects[0].Ran && !slices.ContainsFunc(suspects, elsewhere); b.SamePlace {
		b.Depth, b.Tried = 0, nil
	}
	return b
}
