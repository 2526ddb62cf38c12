// Package modeltest is a stand-in model server for tests. It speaks the wire protocols of Ollama, OpenAI,
// Azure, Anthropic and Gemini, so that a test goes through the real clients, and it refuses what they refuse. On chat
// completions it takes on the habits of the service in the model's name: see checkChat.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"hydranet/internal/propose/model"
	"hydranet/internal/text"
)

const (
	// Key is the only API key that the server accepts. Except as Azure and Gemini, it also accepts none.
	Key = "modeltest-key-0123456789"
	// Model is the name in the server's lists. The server also accepts any other that does not contain "unknown".
	Model = model.DefaultOllamaModel
	// Window is the context length that the server reports.
	Window = 32768
	// VRAM is what the server says that the model "scripted" takes.
	VRAM = 5 << 30
	// Speed is the tokens a second that the server reports as Ollama.
	Speed = 40
)

// Response is what the server does with one request.
type Response struct {
	Content   string
	Thinking  string
	ToolCalls []model.ToolCall
	// CutOff stops the reply for length.
	CutOff bool
	// Refused stops it as a content filter does. Ollama has none.
	Refused bool
	// Usage replaces the counts, which are otherwise estimates. NoUsage leaves them out.
	Usage   *model.Usage
	NoUsage bool

	// Status, if set, refuses the request with Content as the message.
	Status int
	// Body replaces that refusal's whole body.
	Body string
	// RetryAfter is that refusal's header. It defaults to a moment, which keeps tests quick.
	RetryAfter string
	// StreamError, Hangup and Stall each end the stream after Content: with an error event,
	// by closing it, or by silence until the client gives up.
	StreamError string
	Hangup      bool
	Stall       bool
	// Delay sends nothing at all until the client gives up.
	Delay bool
}

// Server is a running stand-in. It stops when its test ends.
type Server struct {
	URL string
	// Hosted, set before the first request, lets turns come in any order, as the providers' own servers do. Outside
	// agents rely on that.
	Hosted bool

	handler  func(model.Request) Response
	closing  chan struct{}
	mu       sync.Mutex
	requests []model.Request
}

// Serve starts a server that answers with handler, which may be called concurrently.
func Serve(t testing.TB, handler func(model.Request) Response) *Server {
	s := &Server{handler: handler, closing: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/chat", s.chat(ollama{}))
	mux.HandleFunc("POST /v1/chat/completions", s.chat(openAI{}))
	mux.HandleFunc("POST /v1/messages", s.chat(anthropic{}))
	mux.HandleFunc("POST /v1/responses", s.chat(responses{}))
	mux.HandleFunc("POST /openai/v1/responses", s.chat(responses{}))
	mux.HandleFunc("POST /openai/v1/chat/completions", s.chat(openAI{}))
	mux.HandleFunc("GET /openai/v1/models", always(object{"data": []object{{"id": "a-model-that-could-be-deployed"}}}))
	mux.HandleFunc("POST /v1beta/models/{name}", s.chat(gemini{}))
	mux.HandleFunc("GET /v1beta/models", always(object{}))
	mux.HandleFunc("GET /v1beta/models/{name}", func(w http.ResponseWriter, r *http.Request) {
		if known(w, r.PathValue("name")) {
			writeJSON(w, http.StatusOK, object{"inputTokenLimit": Window, "outputTokenLimit": 4096})
		}
	})
	mux.HandleFunc("POST /api/show", showOllamaModel)
	mux.HandleFunc("GET /api/tags", always(object{"models": []object{{"name": Model}}}))
	mux.HandleFunc("GET /api/ps", always(object{"models": []object{{"name": "scripted:latest", "size_vram": VRAM}}}))
	mux.HandleFunc("GET /v1/models", always(object{"data": []object{{"id": Model}}}))
	mux.HandleFunc("GET /v1/models/{name...}", func(w http.ResponseWriter, r *http.Request) {
		if known(w, r.PathValue("name")) {
			writeJSON(w, http.StatusOK, object{"id": r.PathValue("name"), "max_input_tokens": Window, "max_model_len": Window, "max_tokens": 4096})
		}
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if strings.HasPrefix(r.URL.Path, "/openai/") {
			key = cmp.Or(r.Header.Get("Api-Key"), "none in Azure's header")
		}
		if key != "" && key != Key {
			refuse(w, http.StatusUnauthorized, "incorrect API key: "+key)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Env returns the variables, as NAME=value, that point all providers at the server.
func (s *Server) Env() []string {
	return []string{
		"OLLAMA_HOST=" + s.URL, "OLLAMA_API_KEY=",
		"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=" + Key,
		"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + Key,
		"GOOGLE_GEMINI_BASE_URL=" + s.URL, "GEMINI_API_KEY=" + Key,
		"AZURE_OPENAI_ENDPOINT=" + s.URL, "AZURE_OPENAI_API_KEY=" + Key,
	}
}

// Getenv looks a variable up in Env, for model.Open.
func (s *Server) Getenv(name string) string {
	for _, pair := range s.Env() {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Requests returns the chat requests that have reached the handler, in order.
func (s *Server) Requests() []model.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// dialect is one wire protocol. A stream is begin, then finish or fail, and whole is the reply that is none.
type dialect interface {
	decode(r *http.Request, body []byte) (call, error)
	begin(w stream, r Response)
	finish(w stream, r Response)
	fail(w stream, message string)
	whole(c call, r Response) object
}

func (s *Server) chat(d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // half a body is no JSON
		c, err := d.decode(r, body)
		req, out := c.Request, stream{w, c}
		if err = cmp.Or(err, validate(req.Messages, !s.Hosted)); err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		if !known(w, c.name) {
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, req)
		s.mu.Unlock()
		resp := s.handler(req)
		if resp.Delay {
			s.outwait(r)
			return
		}
		if resp.Body != "" {
			http.Error(w, resp.Body, resp.Status)
			return
		}
		if resp.Status != 0 && resp.Status != http.StatusOK {
			w.Header().Set("Retry-After", cmp.Or(resp.RetryAfter, "0.01"))
			refuse(w, resp.Status, cmp.Or(resp.Content, http.StatusText(resp.Status)))
			return
		}
		if resp.NoUsage {
			resp.Usage = &model.Usage{}
		} else if resp.Usage == nil {
			resp.Usage = &model.Usage{Input: model.EstimateTokens(req), Output: 1 + text.Tokens(resp.Content)/2}
		}
		if !gjson.GetBytes(body, "stream").Bool() && !strings.Contains(r.URL.Path, ":stream") && r.URL.Path != "/api/chat" {
			writeJSON(w, http.StatusOK, d.whole(c, resp))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		d.begin(out, resp)
		switch {
		case resp.StreamError != "":
			d.fail(out, resp.StreamError)
		case resp.Stall:
			s.outwait(r)
		case !resp.Hangup:
			d.finish(out, resp)
		}
	}
}

func (s *Server) outwait(r *http.Request) {
	select {
	case <-r.Context().Done():
	case <-s.closing:
	}
}

func always(body object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, body) }
}

func showOllamaModel(w http.ResponseWriter, r *http.Request) {
	var body struct{ Model string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
	} else if known(w, body.Model) {
		writeJSON(w, http.StatusOK, object{
			"capabilities": []string{"completion", "tools"},
			"model_info":   object{"general.architecture": "qwen2", "general.parameter_count": 7.6e9, "qwen2.context_length": Window},
		})
	}
}

type object = map[string]any

func known(w http.ResponseWriter, name string) bool {
	if strings.Contains(name, "unknown") {
		refuse(w, http.StatusNotFound, fmt.Sprintf("model %q not found", name))
		return false
	}
	return true
}

func refuse(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, object{"error": object{"message": message}})
}

// Write errors are dropped here and in stream: tests kill clients on purpose.
func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
