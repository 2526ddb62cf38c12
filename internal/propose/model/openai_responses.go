package model

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
)

// responsesAPI is OpenAI's Responses API. The server stores nothing: each request holds the whole conversation,
// with the encrypted reasoning of its turns.
type responsesAPI struct {
	model   string
	service responses.ResponseService
	// noReasoning is set once the server has said that the model has no reasoning to encrypt.
	noReasoning atomic.Bool
}

// responsesState is a turn's output as it came. A reasoning item is accepted only with the item that followed it.
type responsesState struct {
	Items []json.RawMessage `json:"items"`
	// Calls are the IDs by which Items know the turn's calls. Items are void if the turn has others by now.
	Calls []string `json:"calls,omitempty"`
}

func (r *responsesAPI) params(req Request) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: r.model, Store: openai.Bool(false), MaxOutputTokens: openai.Int(int64(req.MaxOutput))}
	if !r.noReasoning.Load() {
		p.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	add := func(item responses.ResponseInputItemUnionParam) {
		p.Input.OfInputItemList = append(p.Input.OfInputItemList, item)
	}
	for _, m := range req.Messages {
		switch state, found := stateOf[responsesState](m, apiResponses); {
		case m.Role == RoleSystem:
			p.Instructions = openai.String(m.Content)
		case m.Role == RoleTool:
			result := responses.ResponseInputItemParamOfFunctionCallOutput(m.Content)
			result.OfFunctionCallOutput.CallID = openai.String(m.ToolCallID)
			add(result)
		case found && slices.EqualFunc(m.ToolCalls, state.Calls, func(call ToolCall, id string) bool { return call.ID == id }):
			for _, item := range state.Items {
				add(param.Override[responses.ResponseInputItemUnionParam](item))
			}
		default:
			if strings.TrimSpace(m.Content) != "" {
				add(responses.ResponseInputItemParamOfMessage(m.Content, responses.EasyInputMessageRole(m.Role)))
			}
			for _, call := range m.ToolCalls {
				add(responses.ResponseInputItemParamOfFunctionCall(call.Arguments, call.ID, call.Name))
			}
		}
	}
	for _, tool := range req.Tools {
		// In strict mode, which is this API's default, no argument can be left out.
		function := &responses.FunctionToolParam{Name: tool.Name, Description: openai.String(tool.Description), Strict: openai.Bool(false)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		p.Tools = append(p.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	return p
}

var noEncryptionWords = regexp.MustCompile(`(?i)encrypted content is not supported`)

func (r *responsesAPI) stream(ctx context.Context, req Request) (draft, error) {
	d, err := r.streamOnce(ctx, req)
	if noEncryptionWords.MatchString(refusedParameter(err)) && !r.noReasoning.Swap(true) {
		return r.streamOnce(ctx, req)
	}
	return d, err
}

func (r *responsesAPI) streamOnce(ctx context.Context, req Request) (draft, error) {
	stream := r.service.NewStreaming(ctx, r.params(req))
	defer stream.Close()
	var items []responses.ResponseOutputItemUnion
	var streamed strings.Builder
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_text.delta", "response.function_call_arguments.delta":
			streamed.WriteString(event.Delta)
		case "response.output_item.done":
			items = append(items, event.Item)
		case "error":
			return draft{content: streamed.String()}, parseServerError([]byte(event.RawJSON()))
		case "response.completed", "response.incomplete", "response.failed":
			if items == nil {
				items = event.Response.Output
			}
			return responseDraft(event.Response, items)
		}
	}
	return draft{content: streamed.String()}, cmp.Or(streamFailure(stream.Err()), errUnfinished)
}

func responseDraft(response responses.Response, items []responses.ResponseOutputItemUnion) (draft, error) {
	u := response.Usage
	d := draft{
		usage:           splitUsage(u.InputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens, u.OutputTokens),
		reasoningTokens: int(u.OutputTokensDetails.ReasoningTokens),
	}
	if response.Status == responses.ResponseStatusFailed {
		return d, parseServerError([]byte(response.Error.RawJSON()))
	}
	if response.IncompleteDetails.Reason == "content_filter" {
		d.stop = FlawRefused
	} else if response.Status == responses.ResponseStatusIncomplete {
		d.stop = FlawCutOff
	}
	var state responsesState
	replayable := true
	for _, item := range items {
		state.Items = append(state.Items, json.RawMessage(item.RawJSON()))
		switch item.Type {
		case "reasoning":
			// Without its encrypted content, the item would refer to something that the server did not store.
			d.thinking, replayable = "…", replayable && item.EncryptedContent != ""
		case "function_call":
			call := item.AsFunctionCall()
			d.calls, state.Calls = append(d.calls, ToolCall{ID: call.CallID, Name: call.Name, Arguments: call.Arguments}), append(state.Calls, call.CallID)
		case "message":
			for _, part := range item.AsMessage().Content {
				if d.content += part.Text + part.Refusal; part.Type == "refusal" {
					d.stop = FlawRefused
				}
			}
		}
	}
	if replayable {
		d.reasoning = newReasoning(apiResponses, state)
	}
	return d, nil
}
