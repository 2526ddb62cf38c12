package activities

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/store"
)

type noCode struct{}

func (noCode) Diff(string) (string, error)     { return "", nil }
func (noCode) BaseFile(string) ([]byte, error) { return nil, fs.ErrNotExist }

// modelRun is a run that only calls its model. Each call is made by a new worker, as after a crash.
type modelRun struct {
	*testing.T
	run      store.Run
	settings contract.Settings
	choice   contract.ModelChoice
	server   *modeltest.Server
}

// newModelRun answers with each response in turn, and then with the last one.
func newModelRun(t *testing.T, settings contract.Settings, responses ...modeltest.Response) *modelRun {
	var calls atomic.Int32
	r := &modelRun{T: t, run: store.Run{Dir: t.TempDir()}, settings: settings}
	r.server = modeltest.Serve(t, func(model.Request) modeltest.Response { return responses[min(int(calls.Add(1)), len(responses))-1] })
	var err error
	r.choice, err = conversation.Choose(t.Context(), settings, r.server.Getenv)
	require.NoError(t, err)
	return r
}

func (r *modelRun) call(ctx context.Context, key string, in contract.CallModelInput) (contract.CallModelResult, error) {
	s := newSession(&store.Home{Dir: r.run.Dir}, r.run, r.server.Getenv)
	s.settings, s.model.code, s.manifest.Models, s.manifest.Issue = r.settings, noCode{}, r.choice.Facts, "It fails."
	if in.Model, in.TokensLeft = r.settings.Model, 2_000_000; in.Conversation == "" {
		in.Opening = &contract.Opening{}
	}
	return s.model.callModel(ctx, key, in)
}

func (r *modelRun) first() contract.CallModelResult {
	result, err := r.call(r.Context(), "first", contract.CallModelInput{})
	require.NoError(r, err)
	return result
}

func TestReasoningOutlivesItsWorkerUnlessItHoldsASecret(t *testing.T) {
	for _, name := range []string{"openai/gpt-6-sol", "openai/deepseek", "gemini/m", "anthropic/m"} {
		for _, thinking := range []string{"hmm", "the key is " + modeltest.Key} {
			r := newModelRun(t, contract.Settings{Model: name, Protocol: contract.ProtocolTools},
				modeltest.Response{Thinking: thinking, ToolCalls: []model.ToolCall{{ID: "a", Name: "read", Arguments: `{"path":"a"}`}}})
			_, err := r.call(t.Context(), "second", contract.CallModelInput{
				Conversation: r.first().Call.Conversation, Notes: []contract.Note{{Calls: []string{"a"}, Text: contract.Text{Inline: "x = 1"}}},
			})
			require.NoError(t, err, name)
			encrypted := name == "openai/gpt-6-sol" || name == "gemini/m"
			require.Equal(t, thinking == "hmm" || encrypted, r.server.Requests()[1].Messages[2].Reasoning != nil, name)
		}
	}
}

func TestAListedModelIsCappedAndItsCachedInputIsCheaper(t *testing.T) {
	r := newModelRun(t, contract.Settings{Model: "anthropic/claude-sonnet-5-5"}, modeltest.Response{Content: "Done.", Usage: &model.Usage{Input: 1000, CacheRead: 9000, Output: 100}})
	require.Equal(t, 10.0, r.choice.Cost)
	price, call := r.choice.Facts[r.settings.Model].Price, r.first().Call
	require.Less(t, *price.CacheRead, price.Input)
	require.InDelta(t, (1000*price.Input+9000**price.CacheRead+100*price.Output)/1e6, call.Cost, 1e-9)
	require.False(t, call.CostUnknown)

	require.Zero(t, newModelRun(t, contract.Settings{Model: "openai/local"}, modeltest.Response{}).choice.Cost)
}

func TestAnUnknownPriceIsTheHighestKnown(t *testing.T) {
	r := newModelRun(t, contract.Settings{Model: "gemini/new"}, modeltest.Response{Content: "Done.", Usage: &model.Usage{Input: 1000, Output: 1000}})
	require.Equal(t, 10.0, r.choice.Cost)
	highest, call := model.HighestPrice(0), r.first().Call
	require.True(t, call.CostUnknown)
	require.InDelta(t, (highest.Input+highest.Output)/1000, call.Cost, 1e-9)

	result, err := r.call(t.Context(), "second", contract.CallModelInput{Allowance: contract.Allowance{CostLeft: new(0.01)}})
	require.NoError(t, err)
	require.Equal(t, "cost", result.OverBudget)
	require.Len(t, r.server.Requests(), 1)
}

var priced = contract.Settings{Model: "openai/m", Prices: map[string]contract.Price{"openai/m": {Input: 1000, Output: 1000}}}

func TestRequestsThatBroughtNoReplyAreChargedWhenTheStepIsRepeated(t *testing.T) {
	answer := modeltest.Response{Content: "Done.", Usage: &model.Usage{Input: 1000, Output: 10}}
	r := newModelRun(t, priced, modeltest.Response{Status: 400, Content: "your input was flagged"}, answer)
	_, err := r.call(t.Context(), "first", contract.CallModelInput{})
	require.Equal(t, model.Rejected, model.KindOf(err))
	refused := model.EstimateTokens(r.server.Requests()[0])

	// A worker is killed while it waits for a reply.
	killed, err := openMeter(r.run, "first", contract.Allowance{TokensLeft: 10_000}, priced.Prices["openai/m"])
	require.NoError(t, err)
	_, err = killed.Admit(500, 300)
	require.NoError(t, err)

	call := r.first().Call
	require.Equal(t, refused+500+1010, call.Tokens)
	require.InDelta(t, float64(call.Tokens)/1000, call.Cost, 1e-9)
	require.True(t, call.Estimated)
}

func TestRepeatedOverflowsAreChargedAndStopAtTheBudget(t *testing.T) {
	r := newModelRun(t, priced, modeltest.Response{Status: 400, Content: "prompt is too long"})
	result, err := r.call(t.Context(), "first", contract.CallModelInput{Allowance: contract.Allowance{CostLeft: new(1.0)}})
	require.NoError(t, err)
	require.Equal(t, "cost", result.OverBudget)
	require.Positive(t, result.Call.Cost)
	require.LessOrEqual(t, result.Call.Cost, 1.0)
}

func TestARequestThatTheTimeBudgetEndsIsCharged(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(errors.New("the test has ended"))
	r := newModelRun(t, priced, modeltest.Response{})
	r.server = modeltest.Serve(t, func(model.Request) modeltest.Response {
		cancel(errOutOfTime)
		return modeltest.Response{Stall: true}
	})
	result, err := r.call(ctx, "first", contract.CallModelInput{})
	require.NoError(t, err)
	require.Equal(t, "time", result.OverBudget)
	require.Positive(t, result.Call.Cost)
}

func TestReasoningGetsTheRestOfTheWindowUnlessTheUserSetALimit(t *testing.T) {
	responses := []modeltest.Response{
		{Thinking: strings.Repeat("so ", 100), CutOff: true, Usage: &model.Usage{Input: 1000, Output: 4096}},
		{Content: "Done.", Usage: &model.Usage{Input: 1000, Output: 80}},
	}
	r := newModelRun(t, contract.Settings{Model: "ollama/m"}, responses...)
	result := r.first()
	require.Empty(t, result.Flaw)
	require.Greater(t, r.server.Requests()[1].MaxOutput, 12_000)
	require.Equal(t, 5096+1080, result.Call.Tokens)
	require.InDelta(t, modeltest.Speed, float64(result.Call.Written)/result.Call.Writing.Seconds(), 0.01)

	r = newModelRun(t, contract.Settings{Model: "ollama/m", MaxReplyTokens: 6000}, responses...)
	require.Contains(t, r.first().Remedy, "{max_reply_tokens}")
	require.Len(t, r.server.Requests(), 1)
	require.Equal(t, 6000, r.server.Requests()[0].MaxOutput)
}
