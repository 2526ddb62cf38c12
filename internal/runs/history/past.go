package history

import (
	"encoding/json"
	"slices"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"hydranet/internal/contract"
)

// PastReader turns Temporal's events, of all of a run's segments in order, into the run's Past.
type PastReader struct {
	Past contract.Past
	// byKey holds each step's place in Past.Steps, and byEvent that of the step which an event of this segment scheduled.
	byKey   map[string]int
	byEvent map[int64]int
	// unseen are the results that have arrived since the workflow last ran.
	unseen []arrival
}

type arrival struct {
	event  int64
	step   int
	result json.RawMessage
}

// Read takes the next event.
func (r *PastReader) Read(event *historypb.HistoryEvent) {
	switch event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		r.byEvent, r.unseen = map[int64]int{}, nil
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		r.scheduled(event.GetEventId(), event.GetActivityTaskScheduledEventAttributes())
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		completed := event.GetActivityTaskCompletedEventAttributes()
		var done contract.Done[json.RawMessage]
		if step, known := r.byEvent[completed.GetScheduledEventId()]; known && decode(completed.GetResult(), &done) && !done.OutOfTime {
			r.unseen = append(r.unseen, arrival{event.GetEventId(), step, done.Result})
		}
	case enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
		r.unseen = slices.DeleteFunc(r.unseen, func(a arrival) bool {
			seen := a.event < event.GetWorkflowTaskCompletedEventAttributes().GetStartedEventId()
			if seen {
				r.Past.Steps[a.step].Result, r.Past.Steps[a.step].After = a.result, len(r.Past.Events)
			}
			return seen
		})
	case enumspb.EVENT_TYPE_MARKER_RECORDED:
		r.marked(event.GetMarkerRecordedEventAttributes().GetDetails())
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		sent := event.GetWorkflowExecutionSignaledEventAttributes()
		if signal := (contract.SentSignal{Name: sent.GetSignalName()}); slices.Contains(contract.Signals, signal.Name) {
			if payloads := sent.GetInput().GetPayloads(); len(payloads) > 0 {
				signal.Payload = payloads[0].GetData()
			}
			r.Past.Signals = append(r.Past.Signals, signal)
		}
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED:
		r.Past.Cancelled = true
	default:
	}
}

func (r *PastReader) scheduled(event int64, attributes *historypb.ActivityTaskScheduledEventAttributes) {
	var step contract.Step[json.RawMessage]
	if !decode(attributes.GetInput(), &step) || step.Key == "" {
		return // watching or leaving a seat is no step
	}
	r.byEvent[event] = r.place(attributes.GetActivityType().GetName(), step)
}

// marked reads one of the run's events, or the result of a local activity.
func (r *PastReader) marked(details map[string]*commonpb.Payloads) {
	var event contract.Event
	var local struct{ ActivityType string }
	var done contract.Done[json.RawMessage]
	var step contract.Step[json.RawMessage]
	if decode(details["result"], &done) && decode(details["data"], &local) && json.Unmarshal(done.Asked, &step) == nil {
		at := r.place(local.ActivityType, step)
		r.Past.Steps[at].Result, r.Past.Steps[at].After = done.Result, len(r.Past.Events)
	} else if decode(details["data"], &event) && event.Seq > len(r.Past.Events) {
		r.Past.Events = append(r.Past.Events, event)
	}
}

// place returns a step's index in Past.Steps, to which it adds a new one.
func (r *PastReader) place(activity string, step contract.Step[json.RawMessage]) int {
	at, known := r.byKey[step.Key]
	if !known {
		if r.byKey == nil {
			r.byKey = map[string]int{}
		}
		at, r.Past.Steps = len(r.Past.Steps), append(r.Past.Steps, contract.PastStep{Activity: activity, Key: step.Key})
	}
	r.byKey[step.Key], r.Past.Steps[at].Input = at, step.Input
	return at
}

func decode(payloads *commonpb.Payloads, into any) bool {
	return len(payloads.GetPayloads()) == 1 && json.Unmarshal(payloads.GetPayloads()[0].GetData(), into) == nil
}
