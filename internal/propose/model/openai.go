package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"hydranet/internal/fault"
)

const (
	openAIHost           = "api.openai.com"
	suggestedOpenAIModel = shared.ChatModelGPT6_2Sol
)

// openAI chooses between OpenAI's two APIs. OpenAI and Azure get Responses, and other servers chat completions,
// unless the server says that the model needs the other.
type openAI struct {
	endpoint
	chat      *chatAPI
	responses *responsesAPI
	models    openai.ModelService
	// switched is set once the server has turned down the API that it is expected to speak.
	switched atomic.Bool
}

// openAIOptions are given to each service alone, because a whole client would also read the process's environment.
func openAIOptions(e endpoint, httpClient *http.Client) []option.RequestOption {
	options := []option.RequestOption{option.WithBaseURL(e.url.String()), option.WithHTTPClient(httpClient), option.WithMaxRetries(0)}
	switch {
	case e.key == "":
		return options
	case e.provider == "azure":
		return append(options, option.WithHeader("Api-Key", e.key))
	}
	return append(options, option.WithAPIKey(e.key))
}

func newOpenAI(e endpoint, httpClient *http.Client) *openAI {
	options := openAIOptions(e, httpClient)
	return &openAI{
		endpoint: e, chat: newChatAPI(e, options), models: openai.NewModelService(options...),
		responses: &responsesAPI{model: e.model, service: responses.NewResponseService(options...)},
	}
}

// servedByOpenAI is true of OpenAI's own servers, its regional ones included, and of Azure's.
func (e endpoint) servedByOpenAI() bool {
	host := "." + e.url.Hostname()
	return e.provider == "azure" || strings.HasSuffix(host, "."+openAIHost) || strings.HasSuffix(host, ".openai.azure.com")
}

var (
	needsResponses = regexp.MustCompile(`(?i)v1/responses|responses (api|endpoint)`)
	lacksResponses = regexp.MustCompile(`(?i)not supported (with|by|in|on) (the )?(v1/)?responses|operation is unsupported|model (is )?not supported|OperationNotSupported`)
)

func (o *openAI) stream(ctx context.Context, req Request) (draft, error) {
	began := slices.ContainsFunc(req.Messages, func(m Message) bool { return m.Reasoning != nil && m.Reasoning.API == apiResponses })
	responses := began || o.servedByOpenAI() != o.switched.Load()
	first, second, wantsOther := o.chat.stream, o.responses.stream, needsResponses
	if responses {
		first, second, wantsOther = second, first, lacksResponses
	}
	d, err := first(ctx, req)
	status := statusOf(err)
	if (status == http.StatusBadRequest || status == http.StatusNotFound) && wantsOther.MatchString(err.Error()) || responses && status == http.StatusNotFound {
		o.switched.Store(responses == o.servedByOpenAI())
		return second(ctx, req)
	}
	return d, err
}

// refusedParameter returns the server's words if err may be about a parameter, and else "".
func refusedParameter(err error) string {
	if status := statusOf(err); status != http.StatusBadRequest && status != http.StatusUnprocessableEntity {
		return ""
	}
	return err.Error()
}

// streamFailure gives an error event of a stream the shape of any other refusal.
func streamFailure(err error) error {
	if event, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return parseServerError(event.Event.Data)
	}
	return err
}

// listedModel has the window under each name that a well-known server gives it.
type listedModel struct {
	ID               string `json:"id"`
	OwnedBy          string `json:"owned_by"`
	MaxModelLen      int    `json:"max_model_len"`
	ContextLength    int    `json:"context_length"`
	MaxContextLength int    `json:"max_context_length"`
	ContextWindow    int    `json:"context_window"`
	Meta             struct {
		NCtx int `json:"n_ctx"`
	} `json:"meta"`
	// Pricing is read only from OpenRouter, since other servers use the same name with other units.
	Pricing json.RawMessage `json:"pricing"`
}

func (m listedModel) window() int {
	return cmp.Or(m.MaxModelLen, m.ContextLength, m.MaxContextLength, m.ContextWindow, m.Meta.NCtx)
}

// serves allows for "models/NAME", "NAME:latest" and a router's "NAME:variant". llama.cpp answers to any name.
func (m listedModel) serves(name string) bool {
	base, _, _ := strings.Cut(name, ":")
	return m.ID == name || m.ID == base || m.ID == name+":latest" || m.ID == "models/"+name || m.OwnedBy == "llamacpp"
}

// price reads dollars per token, written as strings. A router that has yet to choose a model states a negative price.
func (m listedModel) price() (price Price, stated bool) {
	var pricing map[string]json.RawMessage
	_ = json.Unmarshal(m.Pricing, &pricing)
	perMillion := func(name string, otherwise float64) float64 {
		if amount, err := strconv.ParseFloat(unquoted(pricing[name]), 64); err == nil {
			return amount * 1e6
		}
		return otherwise
	}
	price.Input, price.Output = perMillion("prompt", -1), perMillion("completion", -1)
	price.CacheRead, price.CacheWrite = perMillion("input_cache_read", price.Input), max(price.Input, perMillion("input_cache_write", 0))
	return price, price.Input >= 0 && price.Output >= 0
}

func (o *openAI) check(ctx context.Context) (Info, error) {
	var body []byte
	_, err := o.models.List(ctx, option.WithResponseBodyInto(&body))
	switch statusOf(err) {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented, http.StatusForbidden:
		// The server has no list, or the key may chat but not read it.
		return o.info(listedModel{}), nil
	}
	if err != nil {
		return Info{}, err
	}
	var list struct {
		Data []listedModel `json:"data"`
	}
	// Azure lists the models that could be deployed, and not the deployments.
	azure := o.provider == "azure" || strings.HasSuffix(o.url.Hostname(), ".azure.com")
	if azure || json.Unmarshal(body, &list) != nil || len(list.Data) == 0 {
		return o.info(listedModel{}), nil
	}
	for _, matches := range []func(listedModel) bool{func(m listedModel) bool { return m.ID == o.model }, func(m listedModel) bool { return m.serves(o.model) }} {
		if at := slices.IndexFunc(list.Data, matches); at >= 0 {
			return o.info(list.Data[at]), nil
		}
	}
	// An alias may be served without being listed.
	var alias listedModel
	if _, err := o.models.Get(ctx, o.model, option.WithResponseBodyInto(&body)); err == nil && json.Unmarshal(body, &alias) == nil && alias.ID != "" {
		return o.info(alias), nil
	}
	var names []string
	for _, m := range list.Data {
		names = append(names, m.ID)
	}
	return Info{}, &Error{Kind: Rejected, Cause: fmt.Sprintf("%s does not know the model %q", o, o.model), Remedy: fault.Advise("use one that it lists: %s", o.clean(strings.Join(names, ", ")))}
}

var sizeInName = regexp.MustCompile(`(?i)[-_:](\d+(?:\.\d+)?)b\b`)

// info judges by the name and the address what the server does not state.
func (o *openAI) info(m listedModel) Info {
	var size float64
	if match := sizeInName.FindStringSubmatch(cmp.Or(m.ID, o.model)); match != nil {
		size, _ = strconv.ParseFloat(match[1], 64)
	}
	// The servers that run models themselves may answer to the name of a paid one.
	if !o.paid() || o.local() && slices.Contains([]string{"llamacpp", "vllm", "sglang", "library"}, m.OwnedBy) {
		// A local server parses tool calls only if it was set up to.
		info := infoFor(min(cmp.Or(m.window(), 8192), hostedWindow), defaultMaxOutput, false)
		info.Small, info.Batches = size < toolSize, slices.Contains([]string{"llamacpp", "vllm", "sglang"}, m.OwnedBy)
		return info
	}
	info := o.hostedInfo(m.window(), 0)
	if price, stated := m.price(); stated && strings.HasSuffix(o.url.Hostname(), "openrouter.ai") {
		info.Prices = []Price{price}
	}
	info.Small = size > 0 && size < toolSize
	info.Tools = !info.Small
	return info
}
