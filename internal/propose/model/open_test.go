package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

// envFor points every provider at url, with the given further pairs of name and value.
func envFor(url string, pairs ...string) func(string) string {
	env := map[string]string{"OLLAMA_HOST": url, "OPENAI_BASE_URL": url + "/v1", "ANTHROPIC_BASE_URL": url, "GOOGLE_GEMINI_BASE_URL": url, "AZURE_OPENAI_ENDPOINT": url}
	for i := 0; i < len(pairs); i += 2 {
		env[pairs[i]] = pairs[i+1]
	}
	return func(name string) string { return env[name] }
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(t *testing.T, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	})
}

func hangingUp(t *testing.T) string {
	return serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}

func mustOpen(t *testing.T, name string, getenv func(string) string) model.Client {
	client, err := model.OpenImpatient(name, getenv, time.Minute)
	require.NoError(t, err)
	return client
}

func TestBadSettingsNameTheirRemedy(t *testing.T) {
	for _, c := range []struct{ name, variable, value, says string }{
		{"gpt-5", "", "", "ollama/NAME"},
		{"ollama/", "", "", "no model"},
		{"openai/m", "", "", "OPENAI_API_KEY is not set"},
		{"anthropic/m", "", "", "ANTHROPIC_API_KEY is not set"},
		{"gemini/m", "", "", "GEMINI_API_KEY is not set"},
		{"azure/m", "", "", "AZURE_OPENAI_ENDPOINT"},
		{"anthropic/m", "ANTHROPIC_API_KEY", "two words", "holds a space"},
		{"openai/m", "OPENAI_BASE_URL", "localhost:8000", "not an http"},
	} {
		_, err := model.Open(c.name, func(name string) string { return map[string]string{c.variable: c.value}[name] })
		require.ErrorContains(t, err, c.says)
		require.Equal(t, model.Rejected, model.KindOf(err))
	}
}

func TestOllamaHostTakesOllamasShortForms(t *testing.T) {
	for value, want := range map[string]string{
		"": "http://127.0.0.1:11434/", "0.0.0.0": "http://127.0.0.1:11434/", ":99": "http://127.0.0.1:99/",
		"box": "http://box:11434/", "[::1]:99/x": "http://[::1]:99/x", "https://box": "https://box",
	} {
		require.Equal(t, want, model.OllamaAddress(value))
	}
}

func TestCheckSpendsNoTokens(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		client, server := scripted(t, provider, modeltest.Response{})
		info, err := client.Check(t.Context())
		require.NoError(t, err)
		require.Equal(t, map[string]model.Info{
			"ollama":    {Window: 16384, MaxOutput: 4096, Small: true},
			"openai":    {Window: modeltest.Window, MaxOutput: 4096, Small: true},
			"anthropic": {Window: modeltest.Window, MaxOutput: 4096, Tools: true, Batches: true},
			"gemini":    {Window: modeltest.Window, MaxOutput: 4096, Tools: true, Batches: true, Paid: true},
			"azure":     {Window: 128000, MaxOutput: 32000, Tools: true, Batches: true, Paid: true},
		}[provider], info)
		require.Empty(t, server.Requests())

		unknown := mustOpen(t, provider+"/unknown", server.Getenv)
		if _, err = unknown.Check(t.Context()); provider == "azure" { // it has no list of deployments
			_, err = unknown.Complete(t.Context(), hello)
		}
		require.ErrorContains(t, err, `does not know the model "unknown"`)

		_, err = mustOpen(t, provider+"/m", envFor(hangingUp(t))).Check(t.Context())
		require.Equal(t, model.Outage, model.KindOf(err))
	})
}

func TestCheckToleratesAServerWithoutAModelList(t *testing.T) {
	for _, name := range []string{"openai/m", "anthropic/m", "gemini/m"} {
		info, err := mustOpen(t, name, envFor(serve(t, http.NotFound))).Check(t.Context())
		require.NoError(t, err)
		require.Positive(t, info.Window)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	server := modeltest.Serve(t, nil)
	for _, name := range []string{"openai/m", "anthropic/m", "gemini/m", "azure/m", "ollama/m"} {
		variable := strings.Replace(strings.ToUpper(strings.TrimSuffix(name, "/m")), "AZURE", "AZURE_OPENAI", 1) + "_API_KEY"
		_, err := mustOpen(t, name, envFor(server.URL, variable, "hunter2")).Check(t.Context())
		require.ErrorContains(t, err, variable)
		require.NotContains(t, err.Error(), "hunter2")
	}
	_, err := mustOpen(t, "ollama/m", envFor(strings.Replace(hangingUp(t), "//", "//me:hunter2@", 1))).Check(t.Context())
	require.Error(t, err)
	require.NotContains(t, err.Error(), "hunter2")
}

func TestARedirectDoesNotCarryTheKeyElsewhere(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	_, err := mustOpen(t, "anthropic/m", envFor(url, "ANTHROPIC_API_KEY", "hunter2")).Complete(t.Context(), hello)
	require.Error(t, err)
}

func TestRequestsAskForWhatEachServerOnlyGivesOnRequest(t *testing.T) {
	for provider, wants := range map[string][]string{
		"ollama":    {`"num_ctx":9000`, `"truncate":false`, `"shift":false`},
		"openai":    {`"include_usage":true`},
		"anthropic": {`"cache_control":{"type":"ephemeral"}`},
	} {
		bodies := make(chan string, 1)
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- string(body)
			w.WriteHeader(http.StatusBadRequest)
		})
		_, err := mustOpen(t, provider+"/m", envFor(url)).Complete(t.Context(), model.Request{Messages: hello.Messages, Window: 9000})
		require.Error(t, err)
		body := <-bodies
		for _, want := range wants {
			require.Contains(t, body, want)
		}
		require.NotContains(t, body, "temperature", "a model carries its own")
	}
}

func TestAFussyCompatibleServerIsAccommodated(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(body), "stream_options"):
			http.Error(w, `{"detail":"stream_options is not permitted"}`, http.StatusUnprocessableEntity)
		case strings.Contains(string(body), `"max_tokens"`):
			http.Error(w, `{"error":{"message":"use max_completion_tokens instead"}}`, http.StatusBadRequest)
		default:
			call := `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"read","arguments":"{}"}}]},"finish_reason":"stop"}]}` + "\n\n"
			fmt.Fprint(w, call, call)
		}
	})
	reply, err := mustOpen(t, "openai/m", envFor(url)).Complete(t.Context(), hello)
	require.NoError(t, err)
	require.Len(t, reply.ToolCalls, 2)
}

func TestDefaultIsLocalAndNeverPaid(t *testing.T) {
	for tags, want := range map[string]string{
		`[{"name":"a-coder"},{"name":"qwen3.5:9b"}]`:                         "ollama/qwen3.5:9b",
		`[{"name":"llama3"},{"name":"a-coder"}]`:                             "ollama/a-coder",
		`[{"name":"nomic-embed-text"},{"name":"x:cloud"},{"name":"llama3"}]`: "ollama/llama3",
	} {
		name, err := model.Default(t.Context(), envFor(answering(t, `{"models":`+tags+`}`)))
		require.NoError(t, err)
		require.Equal(t, want, name)
	}
	_, err := model.Default(t.Context(), envFor(answering(t, `{"models":[]}`)))
	require.ErrorContains(t, err, "ollama pull")

	_, err = model.Default(t.Context(), envFor(hangingUp(t), "ANTHROPIC_API_KEY", "k", "OPENAI_API_KEY", "k", "OPENAI_BASE_URL", ""))
	require.ErrorContains(t, err, "--model anthropic/claude-")
	require.ErrorContains(t, err, "--model openai/gpt-")
}
