// Package history reads Temporal's histories as data: the archive of a run's closed segments, and the past from which
// a migration goes on. It needs no engine.
package history

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"google.golang.org/protobuf/proto"

	"hydranet/internal/disk"
)

// MigratedReason is the reason under which a segment is terminated so that another loop can go on. It is stored.
const MigratedReason = "hydra: the run goes on in a new segment, under another release"

// ReadSegment reads an archived segment of a history.
func ReadSegment(path string) (*historypb.History, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	history := &historypb.History{}
	unzipped, err := gzip.NewReader(f)
	if err == nil {
		var data []byte
		if data, err = io.ReadAll(unzipped); err == nil {
			err = proto.Unmarshal(data, history)
		}
	}
	if events := history.GetEvents(); err == nil && (len(events) == 0 || !Closes(events[len(events)-1])) {
		err = errors.New("it does not end where a segment does")
	}
	if err != nil {
		return nil, &disk.Damage{Path: path, Cause: err, Remedy: "restore it from a backup; without one, remove it, and `hydra resume` rebuilds the history from the run's stored steps"}
	}
	return history, nil
}

// WriteSegment stores a history as ReadSegment reads it.
func WriteSegment(path string, history *historypb.History) error {
	data, err := proto.Marshal(history)
	if err != nil {
		return err
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err = w.Write(data); errors.Join(err, w.Close()) != nil {
		return err
	}
	return disk.Write(path, zipped.Bytes())
}

// Closes is true of the last event of a segment.
func Closes(event *historypb.HistoryEvent) bool {
	switch event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
		return true
	default:
		return false
	}
}

// Successor is the execution that a closed segment continued as, if any.
func Successor(history *historypb.History) string {
	events := history.GetEvents()
	if len(events) == 0 {
		return ""
	}
	return events[len(events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
}

// Continues is true of the last event of a segment that another follows.
func Continues(event *historypb.HistoryEvent) bool {
	return event.GetWorkflowExecutionContinuedAsNewEventAttributes() != nil || EndsInMigration(event)
}

// GoesOn is true of a closed segment that another follows.
func GoesOn(history *historypb.History) bool {
	events := history.GetEvents()
	return len(events) > 0 && Continues(events[len(events)-1])
}

// ExecutionOf returns Temporal's run id of a segment.
func ExecutionOf(history *historypb.History) string {
	return history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()
}

// EndsInMigration is true of the last event of a segment that a migration has ended.
func EndsInMigration(event *historypb.HistoryEvent) bool {
	return event.GetWorkflowExecutionTerminatedEventAttributes().GetReason() == MigratedReason
}
