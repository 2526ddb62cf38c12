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
	"time"
)

const (
	// ollamaWindow is num_ctx unless a larger one was chosen. Ollama allocates it up front, and its own default can be 4,096.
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
		out.Thinking, _ = stateOf[string](m, apiOllama)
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
	// All else is left to the model, which carries the settings that it was tuned with.
	options := map[string]any{"num_ctx": cmp.Or(req.Window, max(ollamaWindow, EstimateTokens(req)+req.MaxOutput)), "num_predict": req.MaxOutput}
	if req.Temperature > 0 {
		options["temperature"] = req.Temperature
	}
	return map[string]any{
		"model": o.model, "messages": messages, "tools": tools, "stream": true,
		"truncate": false, "shift": false,
		// A test suite may run for longer than the default five minutes; unloading would lose the prompt cache.
		"keep_alive": "30m",
		"options":    options,
	}
}

func (o *ollama) stream(ctx context.Context, req Request) (draft, error) {
	body, err := o.send(ctx, http.MethodPost, "api/chat", o.chatBody(req))
	if err != nil {
		return draft{}, err
	}
	defer body.Close()
	var d draft
	for decoder := json.NewDecoder(body); ; {
		var chunk struct {
			Error      json.RawMessage `json:"error"`
			Message    ollamaMessage   `json:"message"`
			Done       bool            `json:"done"`
			DoneReason string          `json:"done_reason"`
			Input      int             `json:"prompt_eval_count"`
			Output     int             `json:"eval_count"`
			Writing    time.Duration   `json:"eval_duration"`
		}
		if err := decoder.Decode(&chunk); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return d, errUnfinished
		} else if err != nil {
			return d, err
		}
		if len(chunk.Error) > 0 {
			return d, parseServerError(chunk.Error)
		}
		d.content, d.thinking = d.content+chunk.Message.Content, d.thinking+chunk.Message.Thinking
		for _, call := range chunk.Message.ToolCalls {
			arguments := strings.TrimPrefix(string(call.Function.Arguments), "null")
			d.calls = append(d.calls, ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
		}
		if chunk.Done {
			d.usage, d.writing = Usage{Input: chunk.Input, Output: chunk.Output}, chunk.Writing
			if chunk.DoneReason == "length" || chunk.Output >= req.MaxOutput {
				d.stop = FlawCutOff
			}
			if d.thinking != "" && len(d.calls) > 0 {
				d.reasoning = newReasoning(apiOllama, d.thinking)
			}
			return d, nil
		}
	}
}

// send makes a request with an optional JSON body. The caller closes the response.
func (o *ollama) send(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var payload io.Reader
	if body != nil {
		payload = strings.NewReader(encode(body) + "\n")
	}
	req, err := http.NewRequestWithContext(ctx, method, o.url.JoinPath(path).String(), payload)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if o.key != "" && o.url.User == nil {
		req.Header.Set("Authorization", "Bearer "+o.key)
	}
	resp, err := o.http.Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func (o *ollama) call(ctx context.Context, method, path string, in, out any) error {
	body, err := o.send(ctx, method, path, in)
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
		RemoteHost   string         `json:"remote_host"`
	}
	if err := o.call(ctx, http.MethodPost, "api/show", map[string]string{"model": o.model}, &show); err != nil {
		return Info{}, err
	}
	if len(show.Capabilities) > 0 && !slices.Contains(show.Capabilities, "completion") {
		return Info{}, &Error{Kind: Rejected, Cause: "ollama/" + o.model + " cannot hold a conversation", Remedy: "use a chat model, such as ollama/" + DefaultOllamaModel}
	}
	architecture, _ := show.ModelInfo["general.architecture"].(string)
	trained, _ := show.ModelInfo[architecture+".context_length"].(float64)
	tools := slices.Contains(show.Capabilities, "tools")
	if show.RemoteHost != "" || o.inOllamasCloud() {
		info := infoFor(min(cmp.Or(int(trained), hostedWindow), hostedWindow), hostedMaxOutput, tools)
		info.Paid = true
		return info, nil
	}
	// A window that the user chose, for the model or for the server, holds even if it is small.
	chosen := o.contextLength
	if match := numCtxParameter.FindStringSubmatch(show.Parameters); match != nil {
		chosen = match[1]
	}
	window, err := strconv.Atoi(chosen)
	if err != nil || window <= 0 {
		window = max(ollamaWindow, o.loaded(ctx).Window)
	}
	if trained > 0 {
		window = min(window, int(trained))
	}
	size, _ := show.ModelInfo["general.parameter_count"].(float64)
	info := infoFor(window, defaultMaxOutput, tools && size >= toolSize*1e9)
	info.Reasons, info.Small = slices.Contains(show.Capabilities, "thinking"), size < toolSize*1e9
	return info, nil
}

func (e endpoint) inOllamasCloud() bool {
	return strings.HasSuffix("."+e.url.Hostname(), ".ollama.com") || strings.HasSuffix(e.model, "cloud")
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
