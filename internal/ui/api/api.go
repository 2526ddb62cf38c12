// Package api is the HTTP side of `hydra serve`: the routes under /api, who may use them, and the dashboard's files.
package api

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/web"
)

type server struct {
	Runs *runs.Service
	// signalWorker handles a signal for a run that has no worker.
	signalWorker runs.SignalWorker
	nodes        func() ([]contract.Node, error)
	metrics      http.Handler
	tokens       Tokens
	feeds        feeds
}

// New returns every route. Listen is the bound address: unless it is beyond loopback, only loopback's names are
// answered. Further is a metric beside those of the process, the nodes and the runs.
func New(service *runs.Service, signalWorker runs.SignalWorker, listen string, further prometheus.Collector) (http.Handler, error) {
	s := &server{Runs: service, signalWorker: signalWorker, nodes: mesh.Overview(service.Home), tokens: TokensOf(service.Home)}
	s.feeds.history, s.feeds.open = service.History, map[string]*feed{}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		further, mesh.NodeMetrics(s.nodes), runs.Metrics{History: service.History})
	s.metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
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
	return newGate(listen, service.Getenv(hostsVariable)).guard(mux), nil
}
