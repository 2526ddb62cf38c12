package proxy

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc/test/bufconn"

	"hydranet/internal/sandbox"
	"hydranet/internal/text"
)

const (
	port = 18471
	// URL is where a sandbox finds the proxy.
	URL = "http://127.0.0.1:18471"
	// maxRequest is the most that any of the providers takes. With maxWaiting it bounds the memory that an agent can claim.
	maxRequest = 32 << 20
	maxWaiting = 16
	// maxRefusals bounds those that one turn reports.
	maxRefusals = 5
)

// Server is the proxy as one sandbox sees it. It has no key, and calls nobody: whoever takes a Call answers it.
type Server struct {
	// Calls has the admitted requests, in the order of their arrival.
	Calls chan *Call

	model    string
	redact   func(string) string
	listener *bufconn.Listener
	http     *http.Server
	places   chan struct{}

	mu       sync.Mutex
	refusals []string
}

// Serve starts a proxy for a model, named as PROVIDER/NAME. Redact is given every request.
func Serve(model string, redact func(string) string) *Server {
	s := &Server{Calls: make(chan *Call), model: model, redact: redact, listener: bufconn.Listen(64 << 10), places: make(chan struct{}, maxWaiting)}
	mux := http.NewServeMux()
	for _, protocol := range []Protocol{Anthropic, Chat, Responses} {
		mux.HandleFunc("POST "+dialects[protocol].path, func(w http.ResponseWriter, r *http.Request) { s.call(w, r, Request{Protocol: protocol}) })
	}
	mux.HandleFunc("POST /v1beta/models/{name}", s.gemini)
	mux.HandleFunc("POST /v1/models/{name}", s.gemini)
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, r *http.Request) { s.count(w, r, "input_tokens") })
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		_, name, _ := strings.Cut(model, "/")
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": name, "object": "model"}}})
	})
	mux.HandleFunc("/", s.elsewhere)
	s.http = &http.Server{Handler: mux}
	go func() { _ = s.http.Serve(s.listener) }()
	return s
}

// Gateway leads a sandbox to the proxy.
func (s *Server) Gateway() *sandbox.Gateway {
	return &sandbox.Gateway{Ports: []int{port}, Dial: func(int) (net.Conn, error) { return s.listener.Dial() }}
}

// Close drops every request that waits.
func (s *Server) Close() { _ = s.http.Close() }

// Refusals says why requests were refused, since it was last called.
func (s *Server) Refusals() (refusals []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusals, s.refusals = s.refusals, nil
	return refusals
}

func (s *Server) refuse(w http.ResponseWriter, status int, why string) {
	why = s.redact(why)
	s.mu.Lock()
	if len(s.refusals) < maxRefusals && !slices.Contains(s.refusals, why) {
		s.refusals = append(s.refusals, why)
	}
	s.mu.Unlock()
	// Each protocol's clients find their own fields in this.
	writeJSON(w, status, object{"type": "error", "error": object{"type": "invalid_request_error", "code": status, "message": "hydra's proxy: " + why}})
}

func (s *Server) elsewhere(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead {
		w.WriteHeader(http.StatusNotFound) // clients warm their connections so
		return
	}
	s.refuse(w, http.StatusNotFound, fmt.Sprintf("%s is refused: only the model's own routes are passed", text.Brief(r.Method+" "+r.URL.Path)))
}

func (s *Server) gemini(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	switch method := name[strings.LastIndex(name, ":")+1:]; {
	case method == "countTokens":
		s.count(w, r, "totalTokens")
	case method == "streamGenerateContent" && r.URL.Query().Get("alt") == "sse":
		s.call(w, r, Request{Protocol: Gemini, Method: method + "?alt=sse"})
	case method == "streamGenerateContent" || method == "generateContent":
		s.call(w, r, Request{Protocol: Gemini, Method: method})
	default:
		s.elsewhere(w, r)
	}
}

func (s *Server) read(w http.ResponseWriter, r *http.Request) (body string, ok bool) {
	raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil && r.Context().Err() == nil {
		s.refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is cut short, or over %d MB", maxRequest>>20))
	}
	return s.redact(string(raw)), err == nil
}

// enter waits for a place among the requests that are held in memory.
func (s *Server) enter(r *http.Request) (leave func(), entered bool) {
	select {
	case s.places <- struct{}{}:
		return func() { <-s.places }, true
	case <-r.Context().Done():
		return nil, false
	}
}

// count answers with an estimate, so that nothing leaves that no step records.
func (s *Server) count(w http.ResponseWriter, r *http.Request, field string) {
	if leave, entered := s.enter(r); entered {
		defer leave()
		if body, ok := s.read(w, r); ok {
			writeJSON(w, http.StatusOK, object{field: Request{Body: body}.Tokens()})
		}
	}
}

var versionHeaders = []string{"Anthropic-Version", "Anthropic-Beta", "Openai-Beta"}

func (s *Server) call(w http.ResponseWriter, r *http.Request, request Request) {
	leave, ok := s.enter(r)
	if !ok {
		return
	}
	defer leave()
	if request.Body, ok = s.read(w, r); !ok {
		return
	}
	if !Serves(s.model, request.Protocol) {
		s.refuse(w, http.StatusBadRequest, fmt.Sprintf("the server of %s does not speak the %s protocol", s.model, request.Protocol))
		return
	}
	if err := vet(request.Protocol, request.Body); err != nil {
		s.refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	request.Header = map[string][]string{}
	for _, name := range versionHeaders {
		if value := r.Header.Get(name); value != "" {
			request.Header[name] = []string{s.redact(value)}
		}
	}
	call := &Call{Request: request, left: r.Context().Done(), grown: make(chan struct{}, 1)}
	select {
	case s.Calls <- call:
		call.serve(w)
	case <-call.left:
	}
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the agent may have gone
}
