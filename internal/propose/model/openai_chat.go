package model

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
)

// chatAPI is chat completions, as the many compatible servers speak it.
type chatAPI struct {
	model   string
	service openai.ChatCompletionService
	// Each habit of a server is guessed from the model's name, or learned from a refusal, which costs nothing.
	newLimitName, noStreamOptions, refusesReasoning, wantsReasoning, wantsSignatures, wantsAssistantAfterTool atomic.Bool
}

var mistralName = regexp.MustCompile(`(?i)(mi[sx]|dev|code|magi|mini)s?tral`)

func newChatAPI(e endpoint, options []option.RequestOption) *chatAPI {
	c := &chatAPI{model: e.model, service: openai.NewChatCompletionService(options...)}
	c.newLimitName.Store(e.servedByOpenAI())
	c.wantsSignatures.Store(e.url.Hostname() == geminiHost)
	c.wantsAssistantAfterTool.Store(mistralName.MatchString(e.model))
	return c
}

// chatState is the reasoning of a turn, in the fields that it came in.
type chatState struct {
	// Fields belong to the message: DeepSeek's and Kimi's reasoning_content, or a router's reasoning_details.
	Fields map[string]any `json:"fields,omitempty"`
	// Extras are the extra_content of each call, where Gemini puts its signature.
	Extras map[int]json.RawMessage `json:"extras,omitempty"`
}

func (c *chatAPI) params(req Request) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: c.model}
	if c.newLimitName.Load() {
		p.MaxCompletionTokens = openai.Int(int64(req.MaxOutput))
	} else {
		p.MaxTokens = openai.Int(int64(req.MaxOutput))
	}
	if req.Temperature > 0 {
		p.Temperature = openai.Float(req.Temperature)
	}
	if !c.noStreamOptions.Load() {
		p.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	for i, m := range req.Messages {
		switch m.Role {
		case RoleSystem:
			p.Messages = append(p.Messages, openai.SystemMessage(m.Content))
		case RoleUser:
			if i > 0 && req.Messages[i-1].Role == RoleTool && c.wantsAssistantAfterTool.Load() {
				p.Messages = append(p.Messages, c.assistant(Message{Content: "I have the results."}))
			}
			p.Messages = append(p.Messages, openai.UserMessage(m.Content))
		case RoleTool:
			p.Messages = append(p.Messages, openai.ToolMessage(m.Content, m.ToolCallID))
		case RoleAssistant:
			p.Messages = append(p.Messages, c.assistant(m))
		}
	}
	for _, tool := range req.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		p.Tools = append(p.Tools, openai.ChatCompletionFunctionTool(function))
	}
	return p
}

// assistant writes a turn with its reasoning. One that has none gets a placeholder, if the server insists.
func (c *chatAPI) assistant(m Message) openai.ChatCompletionMessageParamUnion {
	state, _ := stateOf[chatState](m, apiChat)
	if state.Fields == nil || c.refusesReasoning.Load() {
		state.Fields = map[string]any{}
	}
	if state.Fields["reasoning_content"] == nil && c.wantsReasoning.Load() {
		state.Fields["reasoning_content"] = " " // Kimi takes an empty string for a missing one
	}
	turn := openai.AssistantMessage(m.Content)
	turn.OfAssistant.SetExtraFields(state.Fields)
	for i, call := range m.ToolCalls {
		wire := &openai.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
		}
		if extra := state.Extras[i]; extra != nil {
			wire.SetExtraFields(map[string]any{"extra_content": extra})
		} else if i == 0 && c.wantsSignatures.Load() {
			wire.SetExtraFields(map[string]any{"extra_content": map[string]any{"google": map[string]string{"thought_signature": noSignature}}})
		}
		turn.OfAssistant.ToolCalls = append(turn.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: wire})
	}
	return turn
}

func (c *chatAPI) stream(ctx context.Context, req Request) (draft, error) {
	for {
		d, err := c.streamOnce(ctx, req)
		if !c.adapt(refusedParameter(err)) {
			return d, err
		}
	}
}

var (
	missingWords   = regexp.MustCompile(`(?i)missing|passed back|required`)
	reasoningField = regexp.MustCompile(`reasoning_(content|details)|['".]reasoning\b`)
	roleOrderWords = regexp.MustCompile(`(?i)role 'user' after role 'tool'|roles must alternate`)
)

// adapt reports whether a refusal names something that has an alternative not yet in use.
func (c *chatAPI) adapt(refusal string) bool {
	switch {
	case strings.Contains(refusal, "stream_options"):
		return !c.noStreamOptions.Swap(true)
	case strings.Contains(refusal, "max_completion_tokens") && !overflowWords.MatchString(refusal):
		return !c.newLimitName.Swap(true)
	case strings.Contains(refusal, "thought_signature") && missingWords.MatchString(refusal):
		return !c.wantsSignatures.Swap(true)
	case reasoningField.MatchString(refusal) && missingWords.MatchString(refusal):
		return !c.wantsReasoning.Swap(true)
	case reasoningField.MatchString(refusal):
		return !c.refusesReasoning.Swap(true)
	case roleOrderWords.MatchString(refusal):
		return !c.wantsAssistantAfterTool.Swap(true)
	}
	return false
}

func (c *chatAPI) streamOnce(ctx context.Context, req Request) (draft, error) {
	stream := c.service.NewStreaming(ctx, c.params(req))
	defer stream.Close()
	var turn chatTurn
	var usage openai.CompletionUsage
	var finish string
	for stream.Next() {
		chunk := stream.Current()
		if chunk.Usage.PromptTokens > 0 {
			usage = chunk.Usage
		}
		for _, choice := range chunk.Choices {
			turn.add(choice.Delta.RawJSON())
			finish = cmp.Or(choice.FinishReason, finish)
		}
	}
	d := turn.draft(len(req.Tools) > 0)
	d.usage, d.reasoningTokens = chatUsage(usage), int(usage.CompletionTokensDetails.ReasoningTokens)
	if err := streamFailure(stream.Err()); err != nil {
		return d, err
	}
	switch finish = strings.ToLower(finish); {
	case finish == "" || finish == "error" || finish == "abort" || finish == "insufficient_system_resource":
		return d, errUnfinished
	case finish == "length" || finish == "model_length":
		d.stop = FlawCutOff
	case strings.HasPrefix(finish, "content_filter") || finish == "refusal" || finish == "sensitive":
		d.stop = FlawRefused
	case strings.Contains(finish, "malformed_function_call"):
		d.stop = FlawBadCall
	}
	return d, nil
}

func chatUsage(u openai.CompletionUsage) Usage {
	var others struct {
		DeepSeek int64 `json:"prompt_cache_hit_tokens"`
		Kimi     int64 `json:"cached_tokens"`
	}
	_ = json.Unmarshal([]byte(u.RawJSON()), &others)
	// Gemini and xAI count reasoning in the total alone.
	output := max(u.CompletionTokens, u.TotalTokens-u.PromptTokens)
	return splitUsage(u.PromptTokens, cmp.Or(u.PromptTokensDetails.CachedTokens, others.DeepSeek, others.Kimi), u.PromptTokensDetails.CacheWriteTokens, output)
}
