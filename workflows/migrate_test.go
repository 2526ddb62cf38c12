package workflows

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/runs/history"
	"hydranet/workflows/durable"
)

func pastOf(recording []*historypb.HistoryEvent) contract.Past {
	var reader history.PastReader
	for _, event := range recording {
		reader.Read(event)
	}
	return reader.Past
}

// The histories in testdata are whole runs of a release, with a scripted model. Each is cut at every point where its
// worker could have died, and migrated. The new segment must then do what the run really did next, as far as its next
// model call, and end with the same verdict if there was none.
func TestARunGoesOnFromEveryPointOfAReleasedHistory(t *testing.T) {
	firsts, _ := filepath.Glob("testdata/*/*-1.v1.pb.gz")
	require.NotEmpty(t, firsts)
	for _, first := range firsts {
		t.Run(filepath.Base(first), func(t *testing.T) {
			t.Parallel()
			var recording []*historypb.HistoryEvent
			segments, _ := filepath.Glob(strings.Replace(first, "-1.v1", "-[0-9].v1", 1))
			for _, path := range segments {
				segment, err := history.ReadSegment(path)
				require.NoError(t, err)
				recording = append(recording, segment.GetEvents()...)
			}
			var in contract.FixInput
			require.NoError(t, json.Unmarshal(recording[0].GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()[0].GetData(), &in))
			in.Mesh, in.Searchable, in.Settings.HistoryLimit = false, false, 1<<20
			whole := pastOf(recording)
			for _, step := range whole.Steps {
				if settled := new(contract.SettleInput); step.Activity == contract.Settle && json.Unmarshal(step.Input, settled) == nil {
					in.Samples = settled.Choice.Samples // as the inference node would have said
				}
			}
			for cut, event := range recording {
				if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_STARTED {
					checkMigration(t, in, pastOf(recording[:cut]), whole)
				}
			}
		})
	}
}

func checkMigration(t *testing.T, in contract.FixInput, past, whole contract.Past) {
	where := fmt.Sprintf("after event %d and step %d", len(past.Events), len(past.Steps))
	var err error
	in.Carried, err = Migrate(in, past)
	require.NoError(t, err, where)
	next := goOn(t, in, whole)

	for i, event := range next.events {
		require.Equal(t, len(past.Events)+1+i, event.Seq, where)
	}
	for _, step := range next.steps {
		begun := slices.IndexFunc(past.Steps, func(s contract.PastStep) bool { return sameStep(s, step) })
		if isCall(step.Activity) && begun >= 0 {
			// A sample has no event until it is spliced, nor an agent's call until the turn before it is scored. So a
			// finished one may be asked for again. Its key finds its result.
			require.True(t, past.Steps[begun].Result == nil || step.Activity != contract.CallModel, "%s, a finished call is made again", where)
			require.Equal(t, past.Steps[begun].Key, step.Key, where)
		}
	}
	// What a person, a node or another head does later is in no segment that this test runs.
	rest := slices.DeleteFunc(slices.Clone(whole.Events[len(past.Events):]), func(e contract.Event) bool {
		return e.Tool == contract.Claim || e.Type == contract.NodeLost
	})
	signals := len(past.Signals)
	for _, event := range past.Events {
		if event.Type == contract.HumanInput {
			signals--
		}
	}
	for i, want := range rest {
		if want.Type == contract.HumanInput {
			signals--
		}
		if signals < 0 || in.Settings.Heads > 1 || whole.Cancelled || (want.State == contract.Suspended || want.State == contract.Paused) && want.Type != contract.HumanInput {
			return
		}
		require.Greater(t, len(next.events), i, "%s, %+v is missing; unexpected: %s", where, want, next.unexpected)
		got := next.events[i]
		if want.Type == contract.HumanInput {
			got.Spent.Steps = want.Spent.Steps // the signal is handled before the step that was under way is counted again
		}
		require.Equal(t, brief(want), brief(got), "%s; unexpected: %s", where, next.unexpected)
		if want.Type == contract.AgentThought {
			return
		}
	}
}

func isCall(activity string) bool {
	return activity == contract.CallModel || activity == contract.Sample || activity == contract.RelayCall
}

func brief(e contract.Event) string {
	return fmt.Sprintf("%s %s, attempt %d, %s, %d steps, %d tokens: %s", e.Type, e.Tool, e.Attempt, e.State, e.Spent.Steps, e.Spent.Tokens, e.Summary)
}

// The first release showed a model the patches of its dead attempts.
var deadPatch = regexp.MustCompile(`(?s) patch:map\[.*?\]( why:)`)

// sameStep compares all but times, and what depends on them, on the other heads or on when a signal came.
func sameStep(a, b contract.PastStep) bool {
	plain := func(input json.RawMessage) string {
		var fields map[string]any
		_ = json.Unmarshal(input, &fields)
		for _, name := range []string{"time", "tokens_left", "outcome", "overridden"} {
			delete(fields, name)
		}
		return deadPatch.ReplaceAllString(fmt.Sprint(fields), "$1")
	}
	return a.Activity == b.Activity && plain(a.Input) == plain(b.Input)
}

// segment is what a workflow has done in Temporal's test environment.
type segment struct {
	interceptor.WorkerInterceptorBase
	mu         sync.Mutex
	events     []contract.Event
	steps      []contract.PastStep
	unexpected string
}

// goOn runs a segment whose steps get the results that they had in a recorded run. A second model call fails.
func goOn(t *testing.T, in contract.FixInput, recorded contract.Past) *segment {
	s := &segment{}
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{durable.Interceptor(), s}, DeadlockDetectionTimeout: time.Minute})
	Register(env)
	names, calls := []string{contract.Evidence, contract.Release, contract.Commit}, 0
	for _, step := range recorded.Steps {
		names = append(names, step.Activity)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		answer := func(_ context.Context, step contract.Step[json.RawMessage]) (done contract.Done[json.RawMessage], _ error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			asked := contract.PastStep{Activity: name, Key: step.Key, Input: step.Input}
			if s.steps = append(s.steps, asked); name == contract.CallModel {
				calls++
			}
			i := slices.IndexFunc(recorded.Steps, func(r contract.PastStep) bool { return r.Result != nil && sameStep(r, asked) })
			switch {
			case i >= 0 && calls <= 1:
				done.Result = recorded.Steps[i].Result
			case !slices.Contains([]string{contract.Evidence, contract.Release, contract.Cleanup, contract.Commit, contract.Deliver}, name):
				s.unexpected += fmt.Sprintf("\n%s %s", name, step.Input)
				return done, temporal.NewApplicationError("the recording ends here", contract.FailureOutage)
			}
			return done, nil
		}
		// A local activity gets its input as it is, and not as JSON.
		env.RegisterActivityWithOptions(func(ctx context.Context, given any) (contract.Done[json.RawMessage], error) {
			var step contract.Step[json.RawMessage]
			encoded, _ := json.Marshal(given)
			require.NoError(t, json.Unmarshal(encoded, &step))
			return answer(ctx, step)
		}, activity.RegisterOptions{Name: name})
	}
	env.RegisterDelayedCallback(env.CancelWorkflow, time.Hour)
	name := contract.FixWorkflow
	if in.Candidate != nil {
		name = contract.VerifyWorkflow
	}
	env.ExecuteWorkflow(name, in)
	if err := env.GetWorkflowError(); !temporal.IsCanceledError(err) {
		require.NoError(t, err)
	}
	return s
}

func (s *segment) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &eventTap{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, segment: s}
}

// eventTap sees each event that a workflow writes.
type eventTap struct {
	interceptor.WorkflowInboundInterceptorBase
	segment *segment
}

func (tap *eventTap) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return tap.Next.Init(&markerTap{interceptor.WorkflowOutboundInterceptorBase{Next: next}, tap.segment})
}

type markerTap struct {
	interceptor.WorkflowOutboundInterceptorBase
	segment *segment
}

func (tap *markerTap) SideEffectWithOptions(ctx workflow.Context, options workflow.SideEffectOptions, f func(workflow.Context) any) converter.EncodedValue {
	tap.segment.events = append(tap.segment.events, f(ctx).(contract.Event))
	return tap.Next.SideEffectWithOptions(ctx, options, f)
}
