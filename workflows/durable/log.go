package durable

import (
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
)

// Log writes a run's events into its history, as markers, and keeps its search attributes in step.
type Log struct {
	// Describe gives the part of the run's status that only its workflow knows: the model, attempts and firings.
	Describe func() contract.Status

	run     *Run
	indexed indexEntry
	// outcome is set once the last event has been written.
	outcome *contract.Outcome
}

// Dispatch writes a run's first event, unless an earlier segment has.
func (l *Log) Dispatch(ctx workflow.Context) {
	if l.run.progress.Seq == 0 {
		l.Emit(ctx, event.Dispatched(l.run.Input))
	}
}

// Emit writes an event.
func (l *Log) Emit(ctx workflow.Context, happened event.Event) {
	e, announced := happened.Stored(), &l.run.unfinished.Announced
	if i := slices.Index(*announced, Announcement{e.Attempt, e.Tool}); i >= 0 && e.Type == contract.ToolCalled {
		*announced = slices.Delete(*announced, i, i+1)
		return
	}
	progress := l.run.progress
	progress.Seq++
	e.Seq, e.Time, e.State, e.Spent = progress.Seq, workflow.Now(ctx).UTC(), l.run.Control.state(), progress.Spent
	if e.Type == contract.RunComplete {
		e.State, l.outcome = contract.Complete, e.Outcome
	}
	workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: string(e.Type)}, func(workflow.Context) any { return e })
	l.index(ctx, e)
}

// indexEntry is what the search attributes last said.
type indexEntry struct {
	state   contract.State
	model   string
	firings int
}

func (l *Log) index(ctx workflow.Context, e contract.Event) {
	status := l.Describe()
	now := indexEntry{e.State, status.Model, status.Firings}
	if !l.run.Input.Searchable || now == l.indexed {
		return
	}
	l.indexed = now
	keyword := func(name, value string) temporal.SearchAttributeUpdate {
		return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
	}
	repo := []rune(l.run.Input.Task.Repo)
	updates := []temporal.SearchAttributeUpdate{
		keyword(contract.AttributeRepo, string(repo[max(0, len(repo)-255):])),
		keyword(contract.AttributeState, string(now.state)), keyword(contract.AttributeModel, now.model),
		temporal.NewSearchAttributeKeyInt64(contract.AttributeFirings).ValueSet(int64(now.firings)),
	}
	if e.Outcome != nil {
		updates = append(updates, keyword(contract.AttributeVerdict, string(e.Outcome.Verdict)))
	}
	// An index that cannot be updated is no reason to stop a run.
	_ = workflow.UpsertTypedSearchAttributes(ctx, updates...)
}

func (l *Log) status() (contract.Status, error) {
	status := l.Describe()
	status.Run, status.State, status.Spent = l.run.Input.Run, l.run.Control.state(), l.run.progress.Spent
	if status.State == contract.Awaiting {
		status.Awaiting = l.run.Control.waiting.commit
	}
	if l.outcome != nil {
		status.State, status.Verdict, status.Branch = contract.Complete, l.outcome.Verdict, l.outcome.Delivery.Branch
	}
	return status, nil
}
