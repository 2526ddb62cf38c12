package conversation

import (
	"context"
	"fmt"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/propose/model"
)

const (
	probeQuestion = "Call the read tool on the file word.txt. Then answer with the word that it holds, and nothing else."
	probeWord     = "marigold"
	// probeReply bounds what a probe can cost, and leaves room to reason.
	probeReply = 4096
)

// Probe has a model call a tool and use its result, as every run does, and says in a line how that went.
// A model that acts by the text protocol may fail to make the call.
func Probe(ctx context.Context, name string, facts contract.ModelFacts, getenv func(string) string) (string, error) {
	client, err := Connect(name, getenv)
	if err != nil {
		return "", err
	}
	request := model.Request{
		Messages: []model.Message{{Role: model.RoleUser, Content: probeQuestion}},
		Tools:    Tools, Window: facts.Window, MaxOutput: min(facts.MaxOutput, probeReply),
	}
	first, err := client.Complete(ctx, request)
	if facts.Protocol == contract.ProtocolText && model.KindOf(err) == model.Rejected {
		request.Tools = nil
		first, err = client.Complete(ctx, request)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("the first turn, which asks for a tool call, failed: %w", err)
	case facts.Protocol == contract.ProtocolText && len(first.ToolCalls) == 0 && (first.Flaw == "" || first.Flaw == model.FlawBadCall):
		return "it answers and calls no tool, which the text protocol does without; " + usageOf(first), nil
	case first.Flaw != "":
		return "", fmt.Errorf("the first turn, which asks for a tool call, failed: %w", first.Flaw.Hint().Err())
	case len(first.ToolCalls) == 0:
		return "", fault.New("the first turn called no tool, and said %q", OneLine(first.Content)).Remedy("turn on the server's tool calls, or pass {protocol} text")
	}
	request.Messages = append(request.Messages, model.Message{Role: model.RoleAssistant, Content: first.Content, ToolCalls: first.ToolCalls, Reasoning: first.Reasoning})
	for _, call := range first.ToolCalls {
		request.Messages = append(request.Messages, model.Message{Role: model.RoleTool, ToolCallID: call.ID, Content: probeWord})
	}
	// A run follows tool results with the tests' result, and some servers refuse that order.
	request.Messages = append(request.Messages, model.Message{Role: model.RoleUser, Content: "Now answer with the word."})
	switch second, err := client.Complete(ctx, request); {
	case err != nil:
		return "", fmt.Errorf("the second turn, which returns the tool's result, failed: %w", err)
	case second.Flaw != "":
		return "", fmt.Errorf("the second turn, which returns the tool's result, failed: %w", second.Flaw.Hint().Err())
	case !strings.Contains(strings.ToLower(second.Content), probeWord):
		return "it called a tool and took the result, but did not repeat it; " + usageOf(first, second), nil
	default:
		return "it called a tool and used the result; " + usageOf(first, second), nil
	}
}

func usageOf(replies ...model.Reply) string {
	var tokens, written int
	var writing time.Duration
	for _, reply := range replies {
		tokens, written, writing = tokens+reply.Usage.Prompt()+reply.Usage.Output, written+reply.Usage.Output, writing+reply.Writing
	}
	return fmt.Sprintf("%d tokens, written at %.1f a second", tokens, float64(written)/max(writing, time.Millisecond).Seconds())
}
