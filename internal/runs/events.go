package runs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/history"
	"hydranet/internal/runs/store"
)

// History reads runs. It folds their events, and so needs no worker.
type History struct{ *Base }

// ErrStop may be returned by a visitor, to end Events without an error.
var ErrStop = errors.New("stop")

// Events gives visit each event of a run, once and in order. With follow it waits for new ones
// until the run closes. Whoever reads a closed segment first archives it.
func (s History) Events(ctx context.Context, run store.Run, follow bool, visit func(contract.Event) error) error {
	return (&reader{Base: s.Base, run: run, follow: follow, visit: visit, began: time.Now()}).all(ctx)
}

func (r *reader) all(ctx context.Context) error {
	for segment := 1; ; segment++ {
		r.shown = 0
		recorded, err := history.ReadSegment(segmentPath(r.run, segment))
		if errors.Is(err, fs.ErrNotExist) {
			recorded, err = r.fetch(ctx, segment)
		} else if damage := err; errors.Is(err, disk.ErrDamaged) {
			// The engine may still have it, and then it is archived again.
			if recorded, err = r.fetch(ctx, segment); recorded == nil && !errors.Is(err, ErrStop) {
				err = cmp.Or(ctx.Err(), damage)
			}
		} else if err == nil {
			err = r.show(recorded.GetEvents()...)
		}
		if errors.Is(err, ErrStop) {
			return nil
		}
		if err != nil || !history.GoesOn(recorded) {
			return err
		}
		r.execution, r.previous = history.Successor(recorded), history.ExecutionOf(recorded)
	}
}

type reader struct {
	*Base
	run    store.Run
	follow bool
	visit  func(contract.Event) error
	began  time.Time
	// raw, if set, gets each of Temporal's own events once. shown is the id of the last one in this segment.
	raw   func(*historypb.HistoryEvent)
	shown int64
	// execution is Temporal's run id of the segment to read, and previous that of the one before. The first segment,
	// and one that follows a migration, begin a chain of executions, and have no id that is known beforehand.
	execution, previous string
	last                contract.Event
}

// fetch reads a segment from the engine, and returns it if it is closed.
func (r *reader) fetch(ctx context.Context, segment int) (*historypb.History, error) {
	conn, _, err := r.engineOf(ctx, r.run)
	if err != nil {
		return nil, err
	}
	for failures := 0; ; failures++ {
		recorded, err := r.read(ctx, conn)
		var broken transportError
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case isNotFound(err) && (segment == 1 || isUnknown(ctx, conn, r.run)):
			return nil, nil // killed before its workflow started, or lost with the engine's database; Start sees to both
		case isNotFound(err):
			return nil, fault.New("part %d of the history of run %s has expired in Temporal, and was not archived", segment, r.run.ID).Remedy("give the namespace a longer retention")
		case errors.As(err, &broken) && (r.follow || failures < 3):
			r.Logger.Warn("reading the history again", "error", err)
			time.Sleep(200 * time.Millisecond)
		case err != nil || recorded == nil:
			return nil, err
		default:
			if err = history.WriteSegment(segmentPath(r.run, segment), recorded); err == nil {
				if err := r.run.Save(); err != nil {
					r.Logger.Warn("the history is archived on this machine alone", "run", r.run.ID, "error", err)
				}
			}
			return recorded, err
		}
	}
}

type transportError struct{ error }

func (e transportError) Unwrap() error { return e.error }

func (r *reader) read(ctx context.Context, conn *engine.Connection) (*historypb.History, error) {
	id := contract.WorkflowID(r.run.ID)
	for r.execution == "" {
		described, err := conn.DescribeWorkflowExecution(ctx, id, "")
		if err != nil {
			return nil, transportError{err}
		}
		if info := described.GetWorkflowExecutionInfo(); info.GetExecution().GetRunId() != r.previous {
			r.execution = info.GetFirstRunId()
		} else if !r.follow {
			return nil, nil // a migration has yet to start the next segment
		} else {
			time.Sleep(50 * time.Millisecond)
		}
	}
	recorded := &historypb.History{}
	for events := conn.GetWorkflowHistory(ctx, id, r.execution, r.follow, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, transportError{err}
		}
		if failure := event.GetWorkflowTaskFailedEventAttributes().GetFailure(); r.follow && failure.GetStackTrace() != "" && event.GetEventTime().AsTime().After(r.began) {
			return nil, fault.New("the workflow cannot go on: %s", failure.GetMessage()).Remedy("nothing is lost; resume the run with the hydra that began it, and report this")
		}
		recorded.Events = append(recorded.Events, event)
		if err := r.show(event); err != nil {
			return nil, err
		}
		if history.Closes(event) {
			return recorded, nil
		}
	}
	return nil, nil
}

func (r *reader) show(events ...*historypb.HistoryEvent) error {
	for _, raw := range events {
		if r.raw != nil && raw.GetEventId() > r.shown {
			r.shown = raw.GetEventId()
			r.raw(raw)
		}
		var event contract.Event
		if data := raw.GetMarkerRecordedEventAttributes().GetDetails()["data"].GetPayloads(); len(data) == 1 {
			var err error
			if event, err = history.DecodeEvent(data[0].GetData()); err != nil {
				return fault.New("event %d of run %s cannot be read: %w", raw.GetEventId(), r.run.ID, err).Remedy("upgrade hydra")
			}
		} else if history.Closes(raw) && !history.Continues(raw) && r.last.Type != contract.RunComplete {
			// A terminated workflow gets no last word of its own.
			outcome := &contract.Outcome{Verdict: contract.Failed, Ending: contract.EndedAborted, Reason: "Temporal closed the workflow: " + raw.GetEventType().String()}
			event = contract.Event{
				Seq: r.last.Seq + 1, Time: raw.GetEventTime().AsTime(), Type: contract.RunComplete,
				State: contract.Complete, Spent: r.last.Spent, Outcome: outcome,
			}
		}
		if event.Seq <= r.last.Seq {
			continue
		}
		if r.last = event; event.Outcome != nil {
			laterDelivery(r.run, event.Outcome)
		}
		event.Summary = summaryOf(event)
		if err := r.visit(event); err != nil {
			return err
		}
	}
	return nil
}

// summaryOf rewords the events whose stored summary would mislead a person.
func summaryOf(e contract.Event) string {
	switch in := e.Input; {
	case e.Outcome != nil:
		return contract.Conclusion(e.Outcome.Verdict, e.Outcome.Ending)
	// A worker that takes a run up after a kill sends a resume, since it cannot know whether a pause is on its way.
	case in != nil && in.Signal == contract.SignalResume && in.Authenticated && !in.Applied && (e.State == contract.Running || e.State == contract.Awaiting):
		return "resume from " + in.Sender + ": the run goes on from where it stood"
	default:
		return e.Summary
	}
}

// Prompt returns the whole exchange of the model call that is a run's event number seq.
func (s History) Prompt(ctx context.Context, run store.Run, seq int) ([]model.Message, error) {
	var call *contract.Call
	err := s.Events(ctx, run, false, func(e contract.Event) error {
		if e.Seq != seq {
			return nil
		}
		call = e.Call
		return ErrStop
	})
	if call == nil {
		return nil, cmp.Or(err, fault.New("event %d of run %s is no model call", seq, run.ID).Remedy("give the number of an AGENT_THOUGHT in `hydra log %s`", run.ID))
	}
	return (&conversation.Transcripts{Run: run}).Load(call.Conversation)
}
