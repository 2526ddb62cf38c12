package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/packages/param"
)

const suggestedAnthropicModel = anthropic.ModelClaudeSonnet5_5

type anthropicAPI struct {
	endpoint
	messages anthropic.MessageService
	models   anthropic.ModelService
}

// newAnthropic makes each service alone, because a whole client would also look for credentials on disk.
func newAnthropic(e endpoint, httpClient *http.Client) *anthropicAPI {
	options := []option.RequestOption{option.WithBaseURL(e.url.String()), option.WithHTTPClient(httpClient), option.WithMaxRetries(0)}
	if e.key != "" {
		options = append(options, option.WithAPIKey(e.key))
	}
	return &anthropicAPI{endpoint: e, messages: anthropic.NewMessageService(options...), models: anthropic.NewModelService(options...)}
}

// anthropicBlock is a block of a turn. A turn that has thinking is kept whole, since the order must not change.
type anthropicBlock struct {
	Type string `json:"type"`
	// Text is the text, the thinking, or the data of redacted thinking.
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
}

func assistantBlocks(m Message) (blocks []anthropic.ContentBlockParamUnion) {
	written, found := stateOf[[]anthropicBlock](m, apiAnthropic)
	if !found {
		written = []anthropicBlock{{Type: "text", Text: m.Content}}
	}
	calls := m.ToolCalls
	addCall := func() {
		blocks, calls = append(blocks, anthropic.NewToolUseBlock(calls[0].ID, json.RawMessage(calls[0].Arguments), calls[0].Name)), calls[1:]
	}
	for _, block := range written {
		switch {
		case block.Type == "thinking":
			blocks = append(blocks, anthropic.NewThinkingBlock(block.Signature, block.Text))
		case block.Type == "redacted_thinking":
			blocks = append(blocks, anthropic.NewRedactedThinkingBlock(block.Text))
		case block.Type == "tool_use" && len(calls) > 0:
			addCall()
		case block.Type == "text" && strings.TrimSpace(block.Text) != "":
			blocks = append(blocks, anthropic.NewTextBlock(block.Text))
		}
	}
	for len(calls) > 0 {
		addCall()
	}
	return blocks
}

func (a *anthropicAPI) params(req Request) anthropic.MessageNewParams {
	p := anthropic.MessageNewParams{Model: a.model, MaxTokens: int64(req.MaxOutput)}
	for _, m := range req.Messages {
		role := anthropic.MessageParamRoleUser
		var blocks []anthropic.ContentBlockParamUnion
		switch m.Role {
		case RoleSystem:
			p.System = []anthropic.TextBlockParam{{Text: m.Content, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
			continue
		case RoleTool:
			blocks = append(blocks, anthropic.NewToolResultBlock(m.ToolCallID, m.Content, false))
		case RoleAssistant:
			role, blocks = anthropic.MessageParamRoleAssistant, assistantBlocks(m)
		default:
			blocks = append(blocks, anthropic.NewTextBlock(m.Content))
		}
		// All the results of one turn must share one user message.
		if last := len(p.Messages) - 1; last >= 0 && p.Messages[last].Role == role {
			p.Messages[last].Content = append(p.Messages[last].Content, blocks...)
		} else {
			p.Messages = append(p.Messages, anthropic.MessageParam{Role: role, Content: blocks})
		}
	}
	// The mark on the last user turn writes the cache; the one before it reads what the previous call wrote.
	for i := len(p.Messages) - 1; i >= max(len(p.Messages)-3, 0); i -= 2 {
		blocks := p.Messages[i].Content
		*blocks[len(blocks)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
	}
	for _, tool := range req.Tools {
		p.Tools = append(p.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}
	return p
}

func (a *anthropicAPI) stream(ctx context.Context, req Request) (draft, error) {
	stream := a.messages.NewStreaming(ctx, a.params(req))
	defer stream.Close()
	var d draft
	var blocks []anthropicBlock
	var stop anthropic.StopReason
	slot := map[int64]int{}
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "message_start":
			u := event.Message.Usage
			d.usage = Usage{Input: int(u.InputTokens), CacheRead: int(u.CacheReadInputTokens), CacheWrite: int(u.CacheCreationInputTokens)}
		case "content_block_start":
			block := event.ContentBlock
			blocks = append(blocks, anthropicBlock{block.Type, block.Text + block.Thinking + block.Data, block.Signature})
			if block.Type == "tool_use" {
				slot[event.Index] = len(d.calls)
				d.calls = append(d.calls, ToolCall{ID: block.ID, Name: block.Name})
			}
		case "content_block_delta":
			if last := len(blocks) - 1; last >= 0 {
				blocks[last].Text += event.Delta.Text + event.Delta.Thinking
				blocks[last].Signature += event.Delta.Signature
			}
			if at, ok := slot[event.Index]; ok {
				d.calls[at].Arguments += event.Delta.PartialJSON
			}
		case "message_delta":
			u := event.Usage // totals so far, where present
			d.usage = Usage{
				Input: cmp.Or(int(u.InputTokens), d.usage.Input), Output: int(u.OutputTokens),
				CacheRead:  cmp.Or(int(u.CacheReadInputTokens), d.usage.CacheRead),
				CacheWrite: cmp.Or(int(u.CacheCreationInputTokens), d.usage.CacheWrite),
			}
			stop = cmp.Or(event.Delta.StopReason, stop)
		}
	}
	for _, block := range blocks {
		switch block.Type {
		case "text":
			d.content += block.Text
		case "thinking":
			d.thinking += cmp.Or(block.Text, "…") // the text itself may be withheld
		case "redacted_thinking":
			d.thinking += "…"
		}
	}
	if event, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return d, parseServerError([]byte(event.RawJSON()))
	}
	if err := stream.Err(); err != nil {
		return d, err
	}
	switch stop {
	case "":
		return d, errUnfinished
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse, anthropic.StopReasonStopSequence:
	case anthropic.StopReasonRefusal:
		d.stop = FlawRefused
	default:
		d.stop = FlawCutOff
	}
	if d.thinking != "" {
		d.reasoning = newReasoning(apiAnthropic, blocks)
	}
	return d, nil
}

func (a *anthropicAPI) check(ctx context.Context) (Info, error) {
	m, err := a.models.Get(ctx, a.model, anthropic.ModelGetParams{})
	if statusOf(err) == http.StatusNotFound {
		// A gateway that has no model list says the same as a server that lacks the model.
		if _, listErr := a.models.List(ctx, anthropic.ModelListParams{}); statusOf(listErr) == http.StatusNotFound {
			m, err = &anthropic.ModelInfo{}, nil
		}
	}
	if err != nil {
		return Info{}, err
	}
	return a.hostedInfo(int(m.MaxInputTokens), int(m.MaxTokens)), nil
}
