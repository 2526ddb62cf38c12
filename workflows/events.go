package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// emit writes an event into the history, as a marker. There is no other log.
func (r *run) emit(ctx workflow.Context, event contract.Event) {
	r.Seq++
	event.Seq, event.Time, event.State, event.Spent = r.Seq, workflow.Now(ctx).UTC(), r.current(), r.Spent
	if event.Type == contract.RunComplete {
		event.State = contract.Complete
	}
	workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: string(event.Type)}, func(workflow.Context) any { return event })
	r.index(ctx, event)
}

func (r *run) current() contract.State {
	switch {
	case r.suspended != "":
		return contract.Suspended
	case r.waiting != nil && r.waiting.announced:
		return contract.Awaiting
	case r.Paused:
		return contract.Paused
	default:
		return contract.Running
	}
}

// indexEntry is what the search attributes last said.
type indexEntry struct {
	state   contract.State
	model   string
	firings int
}

func (r *run) index(ctx workflow.Context, event contract.Event) {
	now := indexEntry{event.State, r.Model, len(r.Dead)}
	if !r.in.Searchable || now == r.indexed {
		return
	}
	r.indexed = now
	keyword := func(name, value string) temporal.SearchAttributeUpdate {
		return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
	}
	repo := []rune(r.in.Task.Repo)
	updates := []temporal.SearchAttributeUpdate{
		keyword(contract.AttributeRepo, string(repo[max(0, len(repo)-255):])),
		keyword(contract.AttributeState, string(now.state)), keyword(contract.AttributeModel, now.model),
		temporal.NewSearchAttributeKeyInt64(contract.AttributeFirings).ValueSet(int64(now.firings)),
	}
	if event.Outcome != nil {
		updates = append(updates, keyword(contract.AttributeVerdict, string(event.Outcome.Verdict)))
	}
	// An index that cannot be updated is no reason to stop a run.
	_ = workflow.UpsertTypedSearchAttributes(ctx, updates...)
}

func (r *run) status() (contract.Status, error) {
	status := contract.Status{Run: r.in.Run, State: r.current(), Model: r.Model, Attempts: r.Attempts, Firings: len(r.Dead), Spent: r.Spent}
	if status.State == contract.Awaiting {
		status.Awaiting = r.waiting.commit
	}
	if r.closing {
		status.State, status.Verdict, status.Branch = contract.Complete, r.Outcome.Verdict, r.Outcome.Delivery.Branch
	}
	return status, nil
}
