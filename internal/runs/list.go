package runs

import (
	"context"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
)

// Filter narrows a list of runs. An empty field admits all.
type Filter struct {
	State   contract.State
	Verdict contract.Verdict
}

// Check refuses a value that no run could have.
func (f Filter) Check() error {
	states := []contract.State{contract.Running, contract.Paused, contract.Suspended, contract.Awaiting, contract.Interrupted, contract.Complete}
	verdicts := []contract.Verdict{contract.Verified, contract.Unverified, contract.Failed}
	switch {
	case f.State != "" && !slices.Contains(states, f.State):
		return fault.New("there is no state %q", f.State).Remedy("use running, paused, suspended, awaiting_approval, interrupted or complete")
	case f.Verdict != "" && !slices.Contains(verdicts, f.Verdict):
		return fault.New("there is no verdict %q", f.Verdict).Remedy("use verified, unverified or failed")
	default:
		return nil
	}
}

// List returns the runs that fit, newest first. One that cannot be read hides no other.
func (s History) List(ctx context.Context, f Filter, leftOut func(store.Run, error)) ([]Summary, error) {
	all, _, err := s.Home.Runs()
	listed := []Summary{}
	for _, run := range slices.Backward(all) {
		if summary, err := s.Summary(ctx, run); err != nil {
			leftOut(run, err)
		} else if (f.State == "" || f.State == summary.State) && (f.Verdict == "" || f.Verdict == summary.Verdict) {
			listed = append(listed, summary)
		}
	}
	return listed, err
}
