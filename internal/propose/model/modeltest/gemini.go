package modeltest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/genai"

	"hydranet/internal/propose/model"
)

// gemini is Google's generateContent.
type gemini struct{}

// Google takes a name in two spellings, and bytes in either alphabet of base64.
var otherSpellings = strings.NewReplacer(`"function_call":`, `"functionCall":`, `"function_response":`, `"functionResponse":`,
	`"function_declarations":`, `"functionDeclarations":`, "skip_thought_signature_validator", "skip/thought/signature/validator")

func (gemini) decode(r *http.Request, body []byte) (c call, err error) {
	var wire struct {
		SystemInstruction *genai.Content
		Contents          []genai.Content
		GenerationConfig  struct{ MaxOutputTokens int }
		Tools             []struct {
			FunctionDeclarations []struct {
				Name, Description    string
				ParametersJSONSchema json.RawMessage
			}
		}
	}
	if err := json.Unmarshal([]byte(otherSpellings.Replace(string(body))), &wire); err != nil {
		return c, err
	}
	c.name, c.MaxOutput = strings.Split(r.PathValue("name"), ":")[0], wire.GenerationConfig.MaxOutputTokens
	if wire.SystemInstruction != nil {
		c.Messages = append(c.Messages, model.Message{Role: model.RoleSystem, Content: wire.SystemInstruction.Parts[0].Text})
	}
	for _, content := range wire.Contents {
		if err := c.addGeminiContent(content); err != nil {
			return c, err
		}
	}
	for _, tool := range wire.Tools {
		for _, f := range tool.FunctionDeclarations {
			c.Tools = append(c.Tools, model.Tool{Name: f.Name, Description: f.Description, Schema: f.ParametersJSONSchema})
		}
	}
	return c, nil
}

func (c *call) addGeminiContent(content genai.Content) error {
	for _, part := range content.Parts {
		switch called, result := part.FunctionCall, part.FunctionResponse; {
		case result != nil:
			output, named := result.Response["output"].(string)
			if !named {
				output = fmt.Sprint(result.Response) // any object will do
			}
			c.Messages = append(c.Messages, model.Message{Role: model.RoleTool, ToolCallID: result.ID, Content: output})
		case called == nil && part.Text == "":
			return errors.New("required oneof field 'data' must have one initialized field")
		case content.Role == "user":
			c.Messages = append(c.Messages, model.Message{Role: model.RoleUser, Content: part.Text})
		case called == nil:
			c.turn().Content += part.Text
		default:
			turn := c.turn()
			arguments := []byte("{}")
			if called.Args != nil {
				arguments, _ = json.Marshal(called.Args)
			}
			if turn.ToolCalls = append(turn.ToolCalls, model.ToolCall{ID: called.ID, Name: called.Name, Arguments: string(arguments)}); len(turn.ToolCalls) > 1 {
				continue
			}
			if err := checkThoughtSignature(turn, c.name, base64.URLEncoding.EncodeToString(part.ThoughtSignature)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkThoughtSignature judges the first call of a turn, on either of Gemini's endpoints.
func checkThoughtSignature(turn *model.Message, name, given string) error {
	switch given {
	case "":
		return errors.New("function call is missing a thought_signature in functionCall parts")
	case "skip_thought_signature_validator":
	case signature(name):
		turn.Reasoning = returned
	default:
		return errors.New("corrupted thought signature")
	}
	return nil
}

func (gemini) part(w stream, part object) {
	w.send(dataEvent, object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}})
}

func (g gemini) begin(w stream, r Response) {
	g.part(w, object{"text": r.Thinking, "thought": true})
	for _, part := range halves(r.Content) {
		g.part(w, object{"text": part})
	}
}

func (g gemini) finish(w stream, r Response) {
	parts, reason := geminiCalls(w.call, r)
	for _, part := range parts {
		g.part(w, part)
	}
	w.send(dataEvent, geminiEnd(r, []object{{"text": ""}}, reason))
}

func geminiCalls(c call, r Response) (parts []object, reason string) {
	reason = stopReason(r, "MAX_TOKENS", "SAFETY", "STOP", "STOP")
	for i, call := range r.ToolCalls {
		if !json.Valid([]byte(call.Arguments)) {
			reason = "MALFORMED_FUNCTION_CALL"
			break
		}
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": json.RawMessage(call.Arguments)}}
		if i == 0 {
			part["thoughtSignature"] = signature(c.name)
		}
		parts = append(parts, part)
	}
	return parts, reason
}

func geminiEnd(r Response, parts []object, reason string) object {
	thoughts := r.Usage.Output / 2 * min(len(r.Thinking), 1)
	return object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": reason}}, "usageMetadata": object{
		"promptTokenCount": r.Usage.Prompt(), "cachedContentTokenCount": r.Usage.CacheRead,
		"candidatesTokenCount": r.Usage.Output - thoughts, "thoughtsTokenCount": thoughts,
	}}
}

func (gemini) fail(w stream, message string) {
	w.send(dataEvent, object{"error": object{"code": http.StatusServiceUnavailable, "message": message, "status": "UNAVAILABLE"}})
}
