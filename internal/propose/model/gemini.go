package model

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"google.golang.org/genai"

	"hydranet/internal/fault"
)

const (
	geminiHost           = "generativelanguage.googleapis.com"
	suggestedGeminiModel = "gemini-3.8-flash"
	// noSignature is Google's documented stand-in for the signature of a call that Gemini did not make.
	noSignature = "skip_thought_signature_validator"
)

type gemini struct {
	endpoint
	models *genai.Models
}

func newGemini(e endpoint, httpClient *http.Client) (*gemini, error) {
	client, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		// Without a key the SDK would take one from the process's environment, or fail.
		Backend: genai.BackendGeminiAPI, APIKey: cmp.Or(e.key, "none"), HTTPClient: httpClient,
		// Version 1 lacks the preview models and the "latest" names.
		HTTPOptions: genai.HTTPOptions{BaseURL: e.url.String(), APIVersion: "v1beta"},
	})
	if err != nil { // the SDK's message holds the key
		return nil, &Error{Kind: Rejected, Cause: "Google's SDK does not accept the settings for " + e.name(), Remedy: fault.Advise("check %s and %s", e.keyVar, e.urlVar)}
	}
	return &gemini{endpoint: e, models: client.Models}, nil
}

// modelParts returns a turn as Gemini wrote it, with its signatures, or else as if it had.
func modelParts(m Message) []*genai.Part {
	if parts, found := stateOf[[]*genai.Part](m, apiGemini); found && len(callsOf(parts)) == len(m.ToolCalls) {
		return parts
	}
	var parts []*genai.Part
	if strings.TrimSpace(m.Content) != "" {
		parts = append(parts, genai.NewPartFromText(m.Content))
	}
	for i, call := range m.ToolCalls {
		part := &genai.Part{FunctionCall: &genai.FunctionCall{ID: call.ID, Name: call.Name}}
		_ = json.Unmarshal([]byte(call.Arguments), &part.FunctionCall.Args) // normalize has seen that they are an object
		if i == 0 {
			// The field holds bytes, and the stand-in is what those look like in JSON.
			part.ThoughtSignature, _ = base64.URLEncoding.DecodeString(noSignature)
		}
		parts = append(parts, part)
	}
	return parts
}

func callsOf(parts []*genai.Part) (calls []*genai.FunctionCall) {
	for _, part := range parts {
		if part.FunctionCall != nil {
			calls = append(calls, part.FunctionCall)
		}
	}
	return calls
}

func geminiParams(req Request) (contents []*genai.Content, config *genai.GenerateContentConfig) {
	config = &genai.GenerateContentConfig{MaxOutputTokens: int32(req.MaxOutput)}
	calls := map[string]*genai.FunctionCall{}
	for i, m := range req.Messages {
		switch m.Role {
		case RoleSystem:
			config.SystemInstruction = genai.NewContentFromText(m.Content, genai.RoleUser)
		case RoleUser:
			contents = append(contents, genai.NewContentFromText(m.Content, genai.RoleUser))
		case RoleAssistant:
			parts := modelParts(m)
			for n, call := range callsOf(parts) {
				calls[m.ToolCalls[n].ID] = call
			}
			contents = append(contents, genai.NewContentFromParts(parts, genai.RoleModel))
		case RoleTool:
			// All the results of one turn must share one message.
			if req.Messages[i-1].Role != RoleTool {
				contents = append(contents, &genai.Content{Role: genai.RoleUser})
			}
			call, results := calls[m.ToolCallID], contents[len(contents)-1]
			results.Parts = append(results.Parts, &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: map[string]any{"output": m.Content}}})
		}
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range req.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema})
	}
	if functions != nil {
		config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return contents, config
}

func (g *gemini) stream(ctx context.Context, req Request) (draft, error) {
	contents, config := geminiParams(req)
	var d draft
	var parts []*genai.Part
	var finish genai.FinishReason
	var broken error
	for chunk, err := range g.models.GenerateContentStream(withBreakReported(ctx, &broken), g.model, contents, config) {
		if event, ok := errors.AsType[genai.APIError](err); ok {
			return d, parseServerError([]byte(encode(event)))
		} else if err != nil {
			return d, cmp.Or(broken, err)
		}
		if u := chunk.UsageMetadata; u != nil {
			d.usage = splitUsage(int64(u.PromptTokenCount), int64(u.CachedContentTokenCount), 0, int64(u.CandidatesTokenCount+u.ThoughtsTokenCount))
			d.reasoningTokens = int(u.ThoughtsTokenCount)
		}
		if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
			finish = genai.FinishReasonSafety
		}
		for _, candidate := range chunk.Candidates {
			if finish = cmp.Or(candidate.FinishReason, finish); candidate.Content != nil {
				for _, part := range candidate.Content.Parts {
					parts = d.addPart(parts, part)
				}
			}
		}
	}
	switch finish {
	case "", genai.FinishReasonUnspecified, genai.FinishReasonOther, genai.FinishReasonMalformedResponse:
		return d, cmp.Or(broken, errUnfinished)
	case genai.FinishReasonMissingThoughtSignature:
		return d, &serverError{status: http.StatusBadRequest, message: "invalid thought signature"}
	case genai.FinishReasonStop:
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		d.stop = FlawCutOff
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonUnexpectedToolCall, genai.FinishReasonTooManyToolCalls:
		d.stop = FlawBadCall
	default:
		d.stop = FlawRefused
	}
	d.reasoning = newReasoning(apiGemini, parts)
	return d, nil
}

// addPart adds a streamed part to the draft, and to the parts that go back with the turn.
func (d *draft) addPart(parts []*genai.Part, part *genai.Part) []*genai.Part {
	switch call := part.FunctionCall; {
	case call != nil:
		d.calls = append(d.calls, ToolCall{ID: call.ID, Name: call.Name, Arguments: strings.TrimPrefix(encode(call.Args), "null")})
		return append(parts, part)
	case part.Thought:
		if d.thinking += part.Text; part.ThoughtSignature == nil {
			return parts
		}
		return append(parts, part)
	}
	d.content += part.Text
	// A text's signature comes with its last piece, which may be empty. The server refuses an empty part.
	if last := len(parts) - 1; last >= 0 && parts[last].FunctionCall == nil && !parts[last].Thought && parts[last].ThoughtSignature == nil {
		parts[last].Text, parts[last].ThoughtSignature = parts[last].Text+part.Text, part.ThoughtSignature
	} else if part.Text != "" {
		parts = append(parts, part)
	}
	return parts
}

func (g *gemini) check(ctx context.Context) (Info, error) {
	m, err := g.models.Get(ctx, g.model, nil)
	if statusOf(err) == http.StatusNotFound {
		// A gateway that has no model list says the same as a server that lacks the model.
		if _, listErr := g.models.List(ctx, nil); statusOf(listErr) == http.StatusNotFound {
			m, err = &genai.Model{}, nil
		}
	}
	if err != nil {
		return Info{}, err
	}
	return g.hostedInfo(int(m.InputTokenLimit), int(m.OutputTokenLimit)), nil
}
