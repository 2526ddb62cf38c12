package proxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"hydranet/internal/propose/model"
	"hydranet/internal/text"
)

// minThinking is the smallest budget for thinking that Anthropic takes.
const minThinking = 1024

// Relay sends admitted requests to one model.
type Relay struct {
	Upstream model.Upstream
	Meter    model.Meter
	// Usual caps a reply whose request sets no limit, and Longest, unless it is zero, any reply.
	Usual, Longest int
	// Redact is given all that the server says.
	Redact func(string) string
}

// Send passes a request on, and charges the meter. If the agent is at hand, it gets the reply's words as they come.
// Its tool calls and its end are held back, so that the agent does nothing until it is given the whole.
func (r Relay) Send(ctx context.Context, request Request, live *Call) (Reply, Answer, error) {
	d, prompt := dialects[request.Protocol], request.Tokens()
	wanted := cmp.Or(max(0, int(first(gjson.Parse(request.Body), d.caps...).Int())), r.Longest, r.Usual)
	foreign := model.Foreign{
		Path: d.path, Header: request.Header, Prompt: prompt, Wanted: min(wanted, cmp.Or(r.Longest, wanted)), Meter: r.Meter,
		Body: func(maxOutput int) ([]byte, error) { return r.govern(request, maxOutput) },
	}
	if request.Protocol == Gemini {
		foreign.Path += strings.TrimPrefix(r.Upstream.Name, "models/") + ":" + request.Method
	}
	response, err := r.Upstream.Post(ctx, foreign)
	if err != nil {
		return Reply{}, Answer{}, err
	}
	defer response.Body.Close()
	whole, passed := r.receive(request, response, live)
	answer := request.Read(whole)
	if whole.Status != http.StatusOK {
		answer.Error = cmp.Or(answer.Error, http.StatusText(whole.Status))
		return passed, answer, ctx.Err()
	}
	if answer.Usage.Prompt() == 0 {
		answer.Usage.Input, answer.Usage.Estimated = prompt, true
	}
	if answer.Usage.Output == 0 || whole.Broken {
		written := model.EstimateTokens(model.Request{Messages: []model.Message{answer.Message}}) + text.Tokens(answer.thinking)
		answer.Usage.Output, answer.Usage.Estimated = max(answer.Usage.Output, written), true
	}
	return passed, answer, errors.Join(r.Meter.Charge(answer.Usage), ctx.Err())
}

// receive returns all of a response, and what the agent gets of it.
func (r Relay) receive(request Request, response *http.Response, live *Call) (whole, passed Reply) {
	whole = Reply{Status: response.StatusCode, ContentType: response.Header.Get("Content-Type")}
	passed = whole
	// A client that did not ask for the count may not expect an event without a choice.
	unasked := request.Protocol == Chat && !gjson.Get(request.Body, "stream_options.include_usage").Bool()
	said, words := request.Read(Reply{}), false
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		line = r.Redact(line)
		whole.Body = append(whole.Body, line...)
		data, isEvent := strings.CutPrefix(line, "data:")
		if !unasked || !isEvent || gjson.Get(data, "choices").Raw != "[]" {
			passed.Body = append(passed.Body, line...)
		}
		if err != nil {
			whole.Broken = !errors.Is(err, io.EOF)
			passed.Broken = whole.Broken
			return whole, passed
		}
		if isEvent {
			said.Content, said.thinking = "", ""
			dialects[request.Protocol].fold(gjson.Parse(data), &said)
			words = len(said.ToolCalls) == 0 && said.Content+said.thinking != ""
		}
		if words {
			live.Begin(passed)
		}
	}
}

// govern makes a request one for the run's model, at the usual price, with a reply of at most so many tokens.
func (r Relay) govern(request Request, maxOutput int) (body []byte, err error) {
	body = []byte(request.Body)
	has := func(path string) bool { return gjson.GetBytes(body, path).Exists() }
	set := func(path string, value any) {
		if err == nil {
			body, err = sjson.SetBytes(body, path, value)
		}
	}
	remove := func(path string) {
		if err == nil && has(path) {
			body, err = sjson.DeleteBytes(body, path)
		}
	}
	caps, capped := dialects[request.Protocol].caps, false
	for _, path := range caps {
		if has(path) {
			set(path, maxOutput)
			capped = true
		}
	}
	if !capped && request.Protocol == Chat && r.Upstream.ServedByOpenAI {
		set("max_completion_tokens", maxOutput)
	} else if !capped {
		set(caps[0], maxOutput)
	}
	remove("service_tier")
	remove("speed")
	if request.Protocol == Gemini {
		remove("model")
	} else {
		set("model", r.Upstream.Name)
	}
	if request.Protocol == Responses || has("store") {
		set("store", false)
	}
	if request.Protocol == Chat && gjson.GetBytes(body, "stream").Bool() {
		set("stream_options.include_usage", true)
	}
	if thinking := gjson.GetBytes(body, "thinking.budget_tokens").Int(); thinking >= int64(maxOutput) && maxOutput > minThinking {
		set("thinking.budget_tokens", max(minThinking, maxOutput/2))
	} else if thinking >= int64(maxOutput) {
		remove("thinking")
	}
	return body, err
}

// encodedIn are the fields for a picture or sealed reasoning, which cost far less than text of their length.
var encodedIn = []string{"data", "url", "image_url", "signature", "thoughtSignature", "encrypted_content"}

// Tokens estimates the prompt, on the high side.
func (r Request) Tokens() (tokens int) {
	pieces := strings.Split(r.Body, `"`)
	for i, piece := range pieces {
		if i > 1 && len(piece) >= 200 && slices.Contains(encodedIn, pieces[i-2]) && !strings.ContainsAny(piece, ` \`) {
			tokens, pieces[i] = tokens+min(len(piece)/4, 5000), ""
		}
	}
	return tokens + text.Tokens(strings.Join(pieces, `"`))
}
