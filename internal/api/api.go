// Package api is the HTTP side of `hydra serve`.
package api

import (
	"net/http"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

// Options are what the routes are made from.
type Options struct {
	Runs *runs.Service
	// Nodes lists the cluster's nodes. It is empty without a cluster.
	Nodes func() ([]contract.Node, error)
	// Metrics answers in Prometheus's format.
	Metrics http.Handler
}

// New returns every route.
func New(Options) (http.Handler, error) { return http.NewServeMux(), nil }
