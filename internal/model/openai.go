package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"
)

const (
	openAIHost           = "api.openai.com"
	suggestedOpenAIModel = shared.ChatModelGPT5_4
	// hostedWindow caps larger windows: every turn pays for the whole prompt again.
	hostedWindow    = 128000
	hostedMaxOutput = 16384
)

type openAI struct {
	endpoint
	chat   openai.ChatCompletionService
	models openai.ModelService
	// What a compatible server has refused once is not sent to it again.
	newLimitName, noStreamOptions atomic.Bool
}

// openAIOptions are given to each service alone, because a whole client would also read the process's environment.
func openAIOptions(e endpoint, httpClient *http.Client) []option.RequestOption {
	options := []option.RequestOption{option.WithBaseURL(e.url.String()), option.WithHTTPClient(httpClient), option.WithMaxRetries(0)}
	if e.key != "" {
		options = append(options, option.WithAPIKey(e.key))
	}
	return options
}

func newOpenAI(e endpoint, httpClient *http.Client) *openAI {
	options := openAIOptions(e, httpClient)
	o := &openAI{endpoint: e, chat: openai.NewChatCompletionService(options...), models: openai.NewModelService(options...)}
	o.newLimitName.Store(e.url.Hostname() == openAIHost)
	return o
}

func (o *openAI) params(req Request) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: o.model}
	if o.newLimitName.Load() {
		p.MaxCompletionTokens = openai.Int(int64(req.MaxOutput))
	} else {
		p.MaxTokens = openai.Int(int64(req.MaxOutput))
	}
	if !o.noStreamOptions.Load() {
		p.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	for _, m := range req.Messages {
		switch m.Role {
		case RoleSystem:
			p.Messages = append(p.Messages, openai.SystemMessage(m.Content))
		case RoleUser:
			p.Messages = append(p.Messages, openai.UserMessage(m.Content))
		case RoleTool:
			p.Messages = append(p.Messages, openai.ToolMessage(m.Content, m.ToolCallID))
		case RoleAssistant:
			turn := openai.AssistantMessage(m.Content)
			for _, call := range m.ToolCalls {
				turn.OfAssistant.ToolCalls = append(turn.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
					OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
						ID:       call.ID,
						Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
					},
				})
			}
			p.Messages = append(p.Messages, turn)
		}
	}
	for _, tool := range req.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		p.Tools = append(p.Tools, openai.ChatCompletionFunctionTool(function))
	}
	return p
}

func (o *openAI) stream(ctx context.Context, req Request) (draft, error) {
	for {
		d, err := o.streamOnce(ctx, req)
		if !o.adapt(err) {
			return d, err
		}
	}
}

// adapt reports whether err refuses a parameter that has an alternative not yet in use.
func (o *openAI) adapt(err error) bool {
	if status := statusOf(err); status != http.StatusBadRequest && status != http.StatusUnprocessableEntity {
		return false
	}
	message := err.Error()
	switch {
	case strings.Contains(message, "stream_options"):
		return !o.noStreamOptions.Swap(true)
	case strings.Contains(message, "max_completion_tokens") && !overflowWords.MatchString(message):
		return !o.newLimitName.Swap(true)
	}
	return false
}

func (o *openAI) streamOnce(ctx context.Context, req Request) (draft, error) {
	stream := o.chat.NewStreaming(ctx, o.params(req))
	defer stream.Close()
	var d draft
	var content, thinking strings.Builder
	var calls callAssembler
	var finish string
	for stream.Next() {
		chunk := stream.Current()
		if u := chunk.Usage; u.PromptTokens > 0 {
			cached := min(u.PromptTokensDetails.CachedTokens, u.PromptTokens)
			d.usage = Usage{Input: int(u.PromptTokens - cached), CacheRead: int(cached), Output: int(u.CompletionTokens)}
		}
		for _, choice := range chunk.Choices {
			content.WriteString(choice.Delta.Content)
			thinking.WriteString(reasoning(choice.Delta.JSON.ExtraFields))
			for _, call := range choice.Delta.ToolCalls {
				calls.add(call)
			}
			finish = cmp.Or(choice.FinishReason, finish)
		}
	}
	if event, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		return draft{}, parseServerError(event.Event.Data)
	}
	if err := stream.Err(); err != nil {
		return draft{}, err
	}
	if finish == "" || finish == "error" || finish == "abort" {
		return draft{}, errUnfinished
	}
	d.content, d.thinking, d.calls = content.String(), thinking.String(), calls.calls
	d.cutOff = finish == "length" || finish == "model_length" || finish == "content_filter"
	return d, nil
}

// reasoning reads the field that compatible servers add, under either of its names.
func reasoning(fields map[string]respjson.Field) string {
	for _, name := range []string{"reasoning_content", "reasoning"} {
		var text string
		if json.Unmarshal([]byte(fields[name].Raw()), &text) == nil && text != "" {
			return text
		}
	}
	return ""
}

// callAssembler joins the fragments of streamed tool calls.
type callAssembler struct {
	calls []ToolCall
	slot  map[int64]int
}

func (a *callAssembler) add(part openai.ChatCompletionChunkChoiceDeltaToolCall) {
	at, known := a.slot[part.Index]
	// Some servers number every call 0, so a name after complete arguments also starts a new one.
	if !known || part.Function.Name != "" && isJSONObject(a.calls[at].Arguments) && (part.ID == "" || part.ID != a.calls[at].ID) {
		if a.slot == nil {
			a.slot = map[int64]int{}
		}
		at = len(a.calls)
		a.slot[part.Index], a.calls = at, append(a.calls, ToolCall{})
	}
	call := &a.calls[at]
	call.ID, call.Name = cmp.Or(call.ID, part.ID), cmp.Or(call.Name, part.Function.Name)
	call.Arguments += part.Function.Arguments
}

// listedModel has the window under each name that a well-known server gives it.
type listedModel struct {
	ID            string `json:"id"`
	OwnedBy       string `json:"owned_by"`
	MaxModelLen   int    `json:"max_model_len"`
	ContextLength int    `json:"context_length"`
	ContextWindow int    `json:"context_window"`
	Meta          struct {
		NCtx int `json:"n_ctx"`
	} `json:"meta"`
}

func (m listedModel) window() int {
	return cmp.Or(m.MaxModelLen, m.ContextLength, m.ContextWindow, m.Meta.NCtx)
}

// serves allows for "models/NAME", "NAME:latest" and a router's "NAME:variant". llama.cpp answers to any name.
func (m listedModel) serves(name string) bool {
	base, _, _ := strings.Cut(name, ":")
	return m.ID == name || m.ID == base || m.ID == name+":latest" || m.ID == "models/"+name || m.OwnedBy == "llamacpp"
}

func (o *openAI) check(ctx context.Context) (Info, error) {
	var body []byte
	_, err := o.models.List(ctx, option.WithResponseBodyInto(&body))
	switch statusOf(err) {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented, http.StatusForbidden:
		// The server has no list, or the key may chat but not read it.
		return o.info(0), nil
	}
	if err != nil {
		return Info{}, err
	}
	var list struct {
		Data []listedModel `json:"data"`
	}
	if json.Unmarshal(body, &list) != nil || len(list.Data) == 0 {
		return o.info(0), nil
	}
	var names []string
	for _, m := range list.Data {
		if m.serves(o.model) {
			return o.info(m.window()), nil
		}
		names = append(names, m.ID)
	}
	// An alias may be served without being listed.
	var alias listedModel
	if _, err := o.models.Get(ctx, o.model, option.WithResponseBodyInto(&body)); err == nil && json.Unmarshal(body, &alias) == nil && alias.ID != "" {
		return o.info(alias.window()), nil
	}
	return Info{}, &Error{Kind: Rejected, Cause: fmt.Sprintf("%s does not know the model %q", o, o.model), Remedy: "use one that it lists: " + o.clean(strings.Join(names, ", "))}
}

var (
	frontierName = regexp.MustCompile(`(?i)(^|/)(gpt-[4-9]|o[1-9]|claude|gemini)`)
	sizeInName   = regexp.MustCompile(`(?i)[-_:](\d+(?:\.\d+)?)b\b`)
)

// info judges by the name and the address when the server states no window.
func (o *openAI) info(window int) Info {
	frontier := o.url.Hostname() == openAIHost || frontierName.MatchString(o.model)
	tools := frontier || !o.local()
	if match := sizeInName.FindStringSubmatch(o.model); match != nil {
		size, _ := strconv.ParseFloat(match[1], 64)
		tools = size >= toolSize && !o.local() // a local server parses tool calls only if it was set up to
	}
	switch {
	case frontier:
		return infoFor(min(cmp.Or(window, hostedWindow), hostedWindow), hostedMaxOutput, tools)
	case o.local():
		return infoFor(min(cmp.Or(window, 8192), hostedWindow), defaultMaxOutput, tools)
	}
	return infoFor(min(cmp.Or(window, 32768), hostedWindow), 8192, tools)
}
