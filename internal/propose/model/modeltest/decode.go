package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"hydranet/internal/propose/model"
)

// call is a request, in whichever protocol it came.
type call struct {
	model.Request
	name string
}

// turn returns the assistant's turn that ends the conversation, which it starts if need be.
func (c *call) turn() *model.Message {
	if len(c.Messages) == 0 || c.Messages[len(c.Messages)-1].Role != model.RoleAssistant {
		c.Messages = append(c.Messages, model.Message{Role: model.RoleAssistant})
	}
	return &c.Messages[len(c.Messages)-1]
}

type wireMessage struct {
	Role             model.Role
	Content          content
	Thinking         string
	ReasoningContent string `json:"reasoning_content"`
	ToolCallID       string `json:"tool_call_id"`
	ToolCalls        []struct {
		ID       string
		Function struct {
			Name      string
			Arguments json.RawMessage
		}
		Extra struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

// wireRequest is the union of the requests of Ollama, Anthropic and chat completions; their fields do not clash.
type wireRequest struct {
	Model    string
	System   content
	Messages []wireMessage
	Tools    []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
		Function          *function
	}
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	Options             struct {
		NumCtx     int `json:"num_ctx"`
		NumPredict int `json:"num_predict"`
	}
}

// function is a tool as Ollama and both of OpenAI's APIs describe it.
type function struct {
	Name, Description string
	Parameters        json.RawMessage
}

type wireBlock struct {
	Type, Text, ID, Name string
	Thinking, Signature  string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	Content              content
}

// content is a string or a list of blocks.
type content []wireBlock

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]wireBlock)(c))
}

func (c content) text() (text string) {
	for _, block := range c {
		text += block.Text
	}
	return text
}

// messagesAPI reads the requests of the protocols that share wireRequest.
type messagesAPI struct{}

func (messagesAPI) decode(r *http.Request, body []byte) (call, error) {
	var wire wireRequest
	if err := json.Unmarshal(body, &wire); err != nil {
		return call{}, err
	}
	req := call{model.Request{MaxOutput: cmp.Or(wire.MaxTokens, wire.MaxCompletionTokens, wire.Options.NumPredict), Window: wire.Options.NumCtx}, wire.Model}
	chat := strings.HasSuffix(r.URL.Path, "/chat/completions")
	if len(wire.System) > 0 {
		req.Messages = append(req.Messages, model.Message{Role: model.RoleSystem, Content: wire.System.text()})
	}
	for _, m := range wire.Messages {
		out := model.Message{Role: m.Role, Content: m.Content.text(), ToolCallID: m.ToolCallID}
		if m.Thinking != "" {
			out.Reasoning = returned
		}
		for _, call := range m.ToolCalls {
			var arguments string // OpenAI sends them inside a string, Ollama as an object
			if json.Unmarshal(call.Function.Arguments, &arguments) != nil {
				arguments = string(call.Function.Arguments)
			}
			out.ToolCalls = append(out.ToolCalls, model.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
		}
		for _, block := range m.Content {
			switch block.Type {
			case "thinking":
				if err := checkThinking(&req, &out, block); err != nil {
					return req, err
				}
			case "tool_use":
				out.ToolCalls = append(out.ToolCalls, model.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
			case "tool_result":
				req.Messages = append(req.Messages, model.Message{Role: model.RoleTool, ToolCallID: block.ToolUseID, Content: block.Content.text()})
			}
		}
		if chat || out.Content != "" || len(out.ToolCalls) > 0 {
			req.Messages = append(req.Messages, out)
		}
	}
	for _, tool := range wire.Tools {
		if f := tool.Function; f != nil {
			tool.Name, tool.Description, tool.InputSchema = f.Name, f.Description, f.Parameters
		}
		req.Tools = append(req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema})
	}
	if chat {
		err := checkChat(&req, wire.Messages)
		return req, err
	}
	return req, nil
}

// validate refuses what the strictest of the real servers would.
func validate(messages []model.Message, alternating bool) error {
	open := map[string]bool{}
	for i, m := range messages {
		switch {
		case m.Role == model.RoleTool && !open[m.ToolCallID]:
			return fmt.Errorf("message %d answers no call", i)
		case m.Role != model.RoleTool && len(open) > 0:
			return fmt.Errorf("message %d comes before the results of the last calls", i)
		case alternating && m.Role != model.RoleTool && i > 0 && (m.Role == messages[i-1].Role || m.Role == model.RoleSystem):
			return fmt.Errorf("message %d does not alternate", i)
		}
		delete(open, m.ToolCallID)
		for _, call := range m.ToolCalls {
			open[call.ID] = true
		}
	}
	if len(messages) == 0 || messages[len(messages)-1].Role == model.RoleAssistant {
		return errors.New("the conversation must end with the user")
	}
	return nil
}
