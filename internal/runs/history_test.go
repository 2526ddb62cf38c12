package runs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/disk"
	"hydranet/internal/runs/history"
	"hydranet/internal/runs/store"
)

// openHome names a Temporal server in the manifests of its runs and none in its environment, so any use of an engine fails.
func openHome(t *testing.T) *Service {
	dir := t.TempDir()
	service, err := Open(func(name string) string { return map[string]string{"HYDRA_HOME": dir}[name] }, Loop{})
	require.NoError(t, err)
	return service
}

// archived stores a run whose history has these events, and was closed in this way.
func archived(t *testing.T, s *Service, created time.Time, closing enumspb.EventType, events ...event.Event) store.Run {
	run, err := s.Home.NewRun()
	require.NoError(t, err)
	require.NoError(t, run.Publish(store.Manifest{Created: created, Cluster: "elsewhere/default", Input: contract.FixInput{Run: run.ID, Start: contract.Position{Commit: "0000aaaa"}}}))
	recorded := &historypb.History{}
	for i, happened := range events {
		e := happened.Stored()
		if e.Seq, e.State = i+1, contract.Running; e.Type == contract.RunComplete {
			e.State = contract.Complete
		}
		data, err := json.Marshal(e)
		require.NoError(t, err)
		recorded.Events = append(recorded.Events, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_MarkerRecordedEventAttributes{
			MarkerRecordedEventAttributes: &historypb.MarkerRecordedEventAttributes{Details: map[string]*commonpb.Payloads{"data": {Payloads: []*commonpb.Payload{{Data: data}}}}},
		}})
	}
	recorded.Events = append(recorded.Events, &historypb.HistoryEvent{EventType: closing})
	require.NoError(t, history.WriteSegment(segmentPath(run, 1), recorded))
	return run
}

var twoAttempts = []event.Event{
	event.Thought(1, "the sum", contract.Text{}, contract.Call{Model: "small", Tokens: 70}),
	event.Branched(1, "the sum", contract.Branch{Name: contract.AttemptBranch(1)}),
	event.Saved(1, contract.Saved{Commit: "1234aaaa"}),
	event.Reaped(1, contract.Score{Total: 0.8}, "0000aaaa", ""),
	event.Thought(2, "the price", contract.Text{}, contract.Call{Model: "large", Tokens: 30}),
	event.Branched(2, "the price", contract.Branch{Name: contract.AttemptBranch(2)}),
	event.Saved(2, contract.Saved{Commit: "1234bbbb"}),
}

func ended(verdict contract.Verdict, branch string) []event.Event {
	outcome := contract.Outcome{Verdict: verdict, Attempt: 2, Result: contract.Position{Commit: "1234bbbb"}, Delivery: contract.Delivery{Branch: branch}}
	return append(twoAttempts[:len(twoAttempts):len(twoAttempts)], event.Completed(&outcome))
}

const completed = enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED

func TestAClosedRunIsReadFromItsArchiveAlone(t *testing.T) {
	s := openHome(t)
	report, err := s.History.Report(t.Context(), archived(t, s, time.Now(), completed, ended(contract.Verified, "hydra/fix")...))
	require.NoError(t, err)
	require.Equal(t, []any{contract.Verified, 2, 1, "large", false}, []any{report.Verdict, report.Attempts, report.Firings, report.Model, report.Undelivered})
	require.Equal(t, []any{Reaped, 70, "verified", 30}, []any{report.Tree[0].State, report.Tree[0].Tokens, report.Tree[1].State, report.Tree[1].Tokens})

	for name, want := range map[string]string{"base": "0000aaaa", "1": "1234aaaa", "attempt-002": "1234bbbb", "1234b": "1234bbbb"} {
		commit, err := report.Resolve(name)
		require.NoError(t, err)
		require.Equal(t, want, commit, name)
	}
	_, err = report.Resolve("1234")
	require.ErrorContains(t, err, "more than one checkpoint")
}

func TestATerminatedRunEndsAsAborted(t *testing.T) {
	s := openHome(t)
	report, err := s.History.Report(t.Context(), archived(t, s, time.Now(), enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, twoAttempts...))
	require.NoError(t, err)
	require.Equal(t, []any{contract.Complete, contract.Failed, contract.EndedAborted, Stopped}, []any{report.State, report.Verdict, report.Ending, report.Tree[1].State})
}

func TestAnAbortAndAResumeAfterAKillDoNotReadAsFailures(t *testing.T) {
	s := openHome(t)
	const ignored = "resume from ada, ignored: the run is not paused"
	run := archived(t, s, time.Now(), completed,
		event.Signalled(ignored, contract.InputEvent{Signal: contract.SignalResume, Sender: "ada", Authenticated: true}),
		event.Signalled(ignored, contract.InputEvent{Signal: contract.SignalResume, Sender: "ada"}),
		event.Completed(&contract.Outcome{Verdict: contract.Failed, Ending: contract.EndedAborted}))
	var summaries []string
	require.NoError(t, s.History.Events(t.Context(), run, false, func(e contract.Event) error { summaries = append(summaries, e.Summary); return nil }))
	require.Equal(t, []string{"resume from ada: the run goes on from where it stood", ignored, "aborted"}, summaries)
}

func TestAFixIsOwedUntilItsLaterDeliveryIsRecorded(t *testing.T) {
	s := openHome(t)
	run := archived(t, s, time.Now(), completed, ended(contract.Verified, "")...)
	report, err := s.History.Report(t.Context(), run)
	require.NoError(t, err)
	require.True(t, report.Undelivered)
	_, err = s.History.Summary(t.Context(), run)
	require.NoError(t, err)

	require.NoError(t, RecordDelivery(run, contract.Delivery{Branch: "hydra/late"}))
	summary, err := s.History.Summary(t.Context(), run)
	require.NoError(t, err)
	require.Equal(t, "hydra/late", summary.Branch)
}

func TestADamagedRunHidesNoOther(t *testing.T) {
	s, now := openHome(t), time.Now()
	verified := archived(t, s, now, completed, ended(contract.Verified, "hydra/fix")...)
	archived(t, s, now.Add(time.Second), completed, ended(contract.Failed, "")...)
	damaged := archived(t, s, now.Add(2*time.Second), completed, ended(contract.Verified, "hydra/fix")...)
	require.NoError(t, os.WriteFile(segmentPath(damaged, 1), []byte("torn"), 0o600))

	leftOut := map[string]error{}
	listed, err := s.History.List(t.Context(), Filter{Verdict: contract.Verified}, func(run store.Run, err error) { leftOut[run.ID] = err })
	require.NoError(t, err)
	require.Len(t, listed, 1)
	require.Equal(t, verified.ID, listed[0].Run)
	require.Len(t, leftOut, 1)
	require.ErrorIs(t, leftOut[damaged.ID], disk.ErrDamaged)
}

func TestADamagedOverrideIsNamedAndNotDropped(t *testing.T) {
	run := archived(t, openHome(t), time.Now(), completed)
	require.NoError(t, noteOverride(run, contract.InputEvent{Signal: contract.SignalOverride, ID: "1", Text: "look at the parser", Applied: true, Step: 4}))
	overrides, err := notedOverrides(run)
	require.NoError(t, err)
	require.Equal(t, []contract.Override{{Step: 4, Text: "look at the parser"}}, overrides)

	require.NoError(t, os.WriteFile(filepath.Join(overridesDir(run), "torn"), []byte(`{"step"`), 0o600))
	_, err = notedOverrides(run)
	require.ErrorIs(t, err, disk.ErrDamaged)
}

func TestAnIssueIsItsTextOrAFileAndNeverATypo(t *testing.T) {
	s, file := openHome(t), filepath.Join(t.TempDir(), "bug.md")
	require.NoError(t, os.WriteFile(file, []byte("\ufeffThe total\r\nis wrong\r\n"), 0o600))
	for _, source := range []string{file, "-", " The total\nis wrong "} {
		issue, err := s.Intake.ReadIssue(t.Context(), source, strings.NewReader("The total\nis wrong\n"))
		require.NoError(t, err)
		require.Equal(t, "The total\nis wrong", issue)
	}
	for source, cause := range map[string]string{
		"bgu.md": "does not exist", filepath.Dir(file): "is a folder", " ": "is empty", "-": "over 4 MB", "caf\xe9 is wrong": "UTF-8",
	} {
		_, err := s.Intake.ReadIssue(t.Context(), source, strings.NewReader(strings.Repeat("a", int(IssueLimit.Megabytes)<<20+1)))
		require.ErrorContains(t, err, cause)
	}
	named, err := s.Intake.IssueText(t.Context(), file)
	require.NoError(t, err)
	require.Equal(t, file, named, "a caller of the API names no file of the server's")
}
