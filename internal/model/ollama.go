package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// ollamaWindow caps num_ctx, because Ollama allocates the whole window up front.
	ollamaWindow = 16384
	// toolSize is the size, in billions of parameters, from which a local model is trusted with code inside JSON.
	toolSize = 20
)

// ollama uses the native API: the OpenAI-compatible one can neither set the window nor forbid truncation.
type ollama struct {
	endpoint
	http          *http.Client
	contextLength string
}

type ollamaMessage struct {
	Role      Role         `json:"role"`
	Content   string       `json:"content"`
	Thinking  string       `json:"thinking,omitempty"`
	ToolCalls []ollamaCall `json:"tool_calls,omitempty"`
	ToolName  string       `json:"tool_name,omitempty"`
	CallID    string       `json:"tool_call_id,omitempty"`
}

type ollamaCall struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func (o *ollama) chatBody(req Request) map[string]any {
	var messages []ollamaMessage
	names := map[string]string{}
	for _, m := range req.Messages {
		out := ollamaMessage{Role: m.Role, Content: m.Content, CallID: m.ToolCallID, ToolName: names[m.ToolCallID]}
		for _, call := range m.ToolCalls {
			wire := ollamaCall{ID: call.ID}
			wire.Function.Name, wire.Function.Arguments = call.Name, json.RawMessage(call.Arguments)
			out.ToolCalls, names[call.ID] = append(out.ToolCalls, wire), call.Name
		}
		messages = append(messages, out)
	}
	var tools []any
	for _, tool := range req.Tools {
		tools = append(tools, map[string]any{"type": "function", "function": map[string]any{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema}})
	}
	return map[string]any{
		"model": o.model, "messages": messages, "tools": tools, "stream": true,
		"truncate": false, "shift": false,
		// A test suite may run for longer than the default five minutes; unloading would lose the prompt cache.
		"keep_alive": "30m",
		"options": map[string]any{
			"num_ctx":     cmp.Or(req.Window, max(ollamaWindow, EstimateTokens(req)+req.MaxOutput)),
			"num_predict": req.MaxOutput,
			// The defaults suit chat. A SEARCH block must repeat the file exactly, which a repeat penalty punishes.
			"temperature": 0.3, "repeat_penalty": 1.0,
		},
	}
}

func (o *ollama) stream(ctx context.Context, req Request) (draft, error) {
	body, err := send(ctx, o.http, http.MethodPost, o.url.JoinPath("api/chat").String(), o.chatBody(req))
	if err != nil {
		return draft{}, err
	}
	defer body.Close()
	var d draft
	var content, thinking strings.Builder
	for decoder := json.NewDecoder(body); ; {
		var chunk struct {
			Error      json.RawMessage `json:"error"`
			Message    ollamaMessage   `json:"message"`
			Done       bool            `json:"done"`
			DoneReason string          `json:"done_reason"`
			Input      int             `json:"prompt_eval_count"`
			Output     int             `json:"eval_count"`
		}
		if err := decoder.Decode(&chunk); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return draft{}, errUnfinished
		} else if err != nil {
			return draft{}, err
		}
		if len(chunk.Error) > 0 {
			return draft{}, parseServerError(chunk.Error)
		}
		content.WriteString(chunk.Message.Content)
		thinking.WriteString(chunk.Message.Thinking)
		for _, call := range chunk.Message.ToolCalls {
			arguments := strings.TrimPrefix(string(call.Function.Arguments), "null")
			d.calls = append(d.calls, ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
		}
		if chunk.Done {
			d.content, d.thinking = content.String(), thinking.String()
			d.usage = Usage{Input: chunk.Input, Output: chunk.Output}
			d.cutOff = chunk.DoneReason == "length" || chunk.Output >= req.MaxOutput
			return d, nil
		}
	}
}

func (o *ollama) call(ctx context.Context, method, path string, in, out any) error {
	body, err := send(ctx, o.http, method, o.url.JoinPath(path).String(), in)
	if err != nil {
		return err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if json.Unmarshal(text, out) != nil {
		return &Error{Kind: Rejected, Cause: o.String() + " does not speak Ollama's API", Remedy: "correct OLLAMA_HOST"}
	}
	return nil
}

var numCtxParameter = regexp.MustCompile(`(?m)^num_ctx\s+(\d+)`)

func (o *ollama) check(ctx context.Context) (Info, error) {
	var show struct {
		Parameters   string         `json:"parameters"`
		Capabilities []string       `json:"capabilities"`
		ModelInfo    map[string]any `json:"model_info"`
	}
	if err := o.call(ctx, http.MethodPost, "api/show", map[string]string{"model": o.model}, &show); err != nil {
		return Info{}, err
	}
	if len(show.Capabilities) > 0 && !slices.Contains(show.Capabilities, "completion") {
		return Info{}, &Error{Kind: Rejected, Cause: "ollama/" + o.model + " cannot hold a conversation", Remedy: "use a chat model, such as ollama/" + DefaultOllamaModel}
	}
	// A window that the user chose, for the model or for the server, beats the cap.
	chosen := o.contextLength
	if match := numCtxParameter.FindStringSubmatch(show.Parameters); match != nil {
		chosen = match[1]
	}
	window, err := strconv.Atoi(chosen)
	if err != nil || window <= 0 {
		window = ollamaWindow
	}
	architecture, _ := show.ModelInfo["general.architecture"].(string)
	if trained, _ := show.ModelInfo[architecture+".context_length"].(float64); trained > 0 {
		window = min(window, int(trained))
	}
	size, _ := show.ModelInfo["general.parameter_count"].(float64)
	return infoFor(window, defaultMaxOutput, slices.Contains(show.Capabilities, "tools") && size >= toolSize*1e9), nil
}

// localModels lists the chat models that run on the server itself, which excludes Ollama's paid cloud.
func (o *ollama) localModels(ctx context.Context) ([]string, error) {
	var tags struct {
		Models []struct {
			Name       string `json:"name"`
			RemoteHost string `json:"remote_host"`
			Details    struct {
				Family string `json:"family"`
			} `json:"details"`
		} `json:"models"`
	}
	if err := o.call(ctx, http.MethodGet, "api/tags", nil, &tags); err != nil {
		return nil, err
	}
	var names []string
	for _, m := range tags.Models {
		embeds := strings.Contains(m.Name, "embed") || strings.Contains(m.Details.Family, "bert")
		if !embeds && m.RemoteHost == "" && !strings.HasSuffix(m.Name, "cloud") {
			names = append(names, m.Name)
		}
	}
	return names, nil
}
