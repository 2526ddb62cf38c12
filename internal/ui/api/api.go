// Package api is the HTTP side of `hydra serve`: the routes under /api, who may use them, and the dashboard's files.
package api

import (
	"net/http"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/web"
)

// Options are what the routes are made from.
type Options struct {
	Runs *runs.Service
	// SignalWorker handles a signal for a run that has no worker.
	SignalWorker runs.SignalWorker
	// Nodes lists the cluster's nodes. It is empty without a cluster.
	Nodes func() ([]contract.Node, error)
	// Metrics answers in Prometheus's format.
	Metrics http.Handler
	// Listen is the bound address. Unless it is beyond loopback, only loopback's names are answered.
	Listen string
}

type server struct {
	Options
	tokens Tokens
	feeds  feeds
}

// New returns every route.
func New(options Options) (http.Handler, error) {
	s := &server{Options: options, tokens: TokensOf(options.Runs.Home), feeds: feeds{service: options.Runs, open: map[string]*feed{}}}
	if _, err := s.tokens.key(); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, r := range s.routes() {
		mux.Handle(r.method+" "+r.path, s.handler(r))
	}
	missing := s.handler(route{role: Viewer, serve: func(_ http.ResponseWriter, r *request) error {
		return noRoute(r.Request)
	}})
	page := pageHandler(web.Files())
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead || strings.HasPrefix(r.URL.Path+"/", "/api/") {
			missing.ServeHTTP(w, r)
		} else {
			page.ServeHTTP(w, r)
		}
	})
	return newGate(options.Listen, options.Runs.Getenv(hostsVariable)).guard(mux), nil
}
