package model_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

func TestARefusalIsNotTakenForALongReply(t *testing.T) {
	for _, provider := range []string{"openai", "azure", "anthropic", "gemini"} {
		client, _ := scripted(t, provider, modeltest.Response{Content: "I", Refused: true})
		reply, err := client.Complete(t.Context(), hello)
		require.NoError(t, err)
		require.Equal(t, model.FlawRefused, reply.Flaw, provider)
		require.Contains(t, reply.Flaw.Hint().Remedy, "reword the issue")
	}
}

func TestGeminisLimitOfAMinuteIsWaitedForAndThatOfADayIsNot(t *testing.T) {
	limit := func(quota string) string {
		return `{"error": {"code": 429, "message": "You exceeded your current quota, please check your plan and billing details.", "status": "RESOURCE_EXHAUSTED",
			"details": [{"violations": [{"quotaId": "GenerateRequests` + quota + `PerProjectPerModel"}]}, {"retryDelay": "0.01s"}]}}`
	}
	for provider, wrap := range map[string]string{"gemini": "%s", "openai": "[%s]"} {
		client, _ := scripted(t, provider, modeltest.Response{Status: 429, Body: fmt.Sprintf(wrap, limit("PerMinute"))}, modeltest.Response{Content: "whole"})
		reply, err := client.Complete(t.Context(), hello)
		require.NoError(t, err)
		require.Equal(t, "whole", reply.Content)

		client, server := scripted(t, provider, modeltest.Response{Status: 429, Body: fmt.Sprintf(wrap, limit("PerDay"))})
		_, err = client.Complete(t.Context(), hello)
		require.ErrorContains(t, err, "is out of quota (HTTP 429): You exceeded")
		require.Len(t, server.Requests(), 1)
	}
}

func TestAReplyLimitAboveTheServersIsLoweredAtNoCost(t *testing.T) {
	for _, refusal := range []string{
		"Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
		"This model's maximum context length is 9000 tokens. However, you requested 32009 (9 in the messages, 32000 in the completion)",
	} {
		server := modeltest.Serve(t, func(req model.Request) modeltest.Response {
			if req.MaxOutput > 8192 {
				return modeltest.Response{Status: 400, Content: refusal}
			}
			return modeltest.Response{Content: fmt.Sprint(req.MaxOutput)}
		})
		m := &meter{}
		reply, err := mustOpen(t, "openai/m", server.Getenv).Complete(t.Context(), model.Request{Messages: hello.Messages, MaxOutput: 32000, Meter: m})
		require.NoError(t, err)
		require.Equal(t, "8000", reply.Content)
		require.Equal(t, []model.Usage{{}, {}, reply.Usage}, m.charged)
	}
}

// meter records the charges of a call, and runs a hook before each attempt.
type meter struct {
	charged []model.Usage
	before  func(attempt int) error
}

func (m *meter) Admit(_, maxOutput int) (int, error) {
	if m.before == nil {
		return maxOutput, nil
	}
	return maxOutput, m.before(len(m.charged))
}

func (m *meter) Charge(usage model.Usage) error {
	m.charged = append(m.charged, usage)
	return nil
}

func TestEveryAttemptThatAModelSawIsCharged(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		client, _ := scripted(t, provider,
			modeltest.Response{Content: "half", Hangup: true}, modeltest.Response{Status: 429}, modeltest.Response{StreamError: "Overloaded"},
			modeltest.Response{Status: 400, Content: "prompt is too long"})
		m := &meter{}
		_, err := client.Complete(t.Context(), model.Request{Messages: hello.Messages, Meter: m})
		require.Equal(t, model.Overflow, model.KindOf(err))
		prompt := model.EstimateTokens(hello)
		require.Len(t, m.charged, 4)
		for i, want := range []int{prompt, 0, prompt, prompt} {
			require.Equal(t, want, m.charged[i].Prompt(), i)
		}
		require.Positive(t, m.charged[0].Output)

		spent := errors.New("the budget is used up")
		client, server := scripted(t, provider, modeltest.Response{Content: "half", Hangup: true})
		_, err = client.Complete(t.Context(), model.Request{Messages: hello.Messages, Meter: &meter{before: func(attempt int) error { return []error{nil, spent}[attempt] }}})
		require.Same(t, spent, err)
		require.Len(t, server.Requests(), 1)
	})
}

func TestALocalServerThatRestartsIsWaitedFor(t *testing.T) {
	for _, provider := range []string{"ollama", "openai"} {
		loading := modeltest.Response{Status: 503, Content: "Loading model"}
		_, behind := scripted(t, provider, loading, loading, loading, loading, loading, modeltest.Response{Content: "back"})
		target, err := url.Parse(behind.URL)
		require.NoError(t, err)
		server := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
		address := server.Listener.Addr().String()
		require.NoError(t, server.Listener.Close())
		t.Cleanup(server.Close)

		m := &meter{before: func(attempt int) (err error) {
			if attempt == 6 {
				if server.Listener, err = net.Listen("tcp", address); err == nil {
					server.Start()
				}
			}
			return err
		}}
		reply, err := mustOpen(t, provider+"/m", envFor("http://"+address)).Complete(t.Context(), model.Request{Messages: hello.Messages, Meter: m})
		require.NoError(t, err)
		require.Equal(t, "back", reply.Content)
		require.Equal(t, append(make([]model.Usage, 11), reply.Usage), m.charged)
	}
}

func TestOllamaKeepsALargerWindowThatItsServerChose(t *testing.T) {
	for chosen, want := range map[int]int{4096: 16384, 65536: 65536} {
		var loaded atomic.Bool
		getenv := envFor(serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/api/generate":
				loaded.Store(true)
			case r.URL.Path == "/api/ps" && loaded.Load():
				fmt.Fprintf(w, `{"models": [{"name": "m:latest", "context_length": %d}]}`, chosen)
			default:
				fmt.Fprint(w, `{"capabilities": ["completion", "thinking"]}`)
			}
		}))
		model.Load(t.Context(), "ollama/m", getenv)
		info, err := mustOpen(t, "ollama/m", getenv).Check(t.Context())
		require.NoError(t, err)
		require.Equal(t, model.Info{Window: want, MaxOutput: 4096, Small: true, Reasons: true}, info)
	}
	info, err := mustOpen(t, "ollama/m", envFor(answering(t, `{"remote_host": "https://example.com", "capabilities": ["completion", "tools"]}`))).Check(t.Context())
	require.NoError(t, err)
	require.Equal(t, model.Info{Window: 128000, MaxOutput: 32000, Tools: true, Paid: true}, info)
}

func TestAzuresEndpointMayBeAnyURLThatItsPortalShows(t *testing.T) {
	server := modeltest.Serve(t, func(model.Request) modeltest.Response { return modeltest.Response{Content: "ok"} })
	for _, path := range []string{"", "/", "/openai/v1/", "/openai/deployments/d/chat/completions?api-version=2025-01-01"} {
		_, err := mustOpen(t, "azure/d", envFor(server.URL+path, "AZURE_OPENAI_API_KEY", modeltest.Key)).Complete(t.Context(), hello)
		require.NoError(t, err, path)
	}
}

func TestAPriceIsFoundByTheServerAndTheName(t *testing.T) {
	const free, listed, unknown = "free", "listed", "unknown"
	for _, c := range []struct{ name, server, want string }{
		{"openai/gpt-6.2-sol", "", listed},
		{"openai/gpt-4o-2031-01-01", "", listed},
		{"anthropic/claude-sonnet-5-5", "", listed},
		{"gemini/gemini-3.8-flash", "", listed},
		{"openai/deepseek-v4-pro", "https://api.deepseek.com", listed},
		{"openai/anthropic/claude-sonnet-5-5", "http://localhost:4000", listed},
		{"openai/gpt-99", "http://localhost:4000", unknown},
		{"openai/deepseek-v4-pro", "https://example.com", unknown},
		{"openai/deepseek-v4-pro", "http://192.168.1.2", free},
		{"openai/gpt-oss-20b", "http://box.lan", free},
	} {
		info, err := model.HostedInfo(c.name, func(name string) string {
			return map[bool]string{true: "key", false: c.server}[strings.HasSuffix(name, "_KEY")]
		})
		require.NoError(t, err)
		require.Equal(t, []bool{c.want != free, c.want == listed}, []bool{info.Paid, info.Prices != nil}, c)
		require.Equal(t, 128000, info.Window, c)
		if price := model.PriceFor(info.Prices, 1000); c.want == listed {
			require.Less(t, price.CacheRead, price.Input, c)
			require.LessOrEqual(t, price.Output, model.HighestPrice(1000).Output, c)
		}
	}
}
