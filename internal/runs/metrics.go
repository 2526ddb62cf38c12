package runs

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Metrics shows a home's runs to Prometheus.
type Metrics struct{ History }

var (
	runCount   = prometheus.NewDesc("hydra_runs", "Runs in HYDRA_HOME.", []string{"state", "verdict"}, nil)
	runTokens  = prometheus.NewDesc("hydra_run_tokens", "Tokens that those runs have spent.", nil, nil)
	runCost    = prometheus.NewDesc("hydra_run_cost_dollars", "What those runs have cost, with an unknown price taken as the highest known.", nil, nil)
	runFirings = prometheus.NewDesc("hydra_run_reaper_firings", "How often the Reaper has fired in those runs.", nil, nil)
)

// Describe implements prometheus.Collector, as an unchecked one.
func (Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m Metrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Second)
	defer cancel()
	all, _, err := m.Home.Runs()
	if err != nil {
		out <- prometheus.NewInvalidMetric(runCount, err)
	}
	counts, totals := map[[2]string]float64{}, map[*prometheus.Desc]float64{runTokens: 0, runCost: 0, runFirings: 0}
	for _, run := range all {
		summary, err := m.Summary(ctx, run)
		if err != nil {
			summary.State = "unreadable"
		}
		counts[[2]string{string(summary.State), string(summary.Verdict)}]++
		totals[runTokens] += float64(summary.Spent.Tokens)
		totals[runCost] += summary.Spent.Cost
		totals[runFirings] += float64(summary.Firings)
	}
	for labels, count := range counts {
		out <- prometheus.MustNewConstMetric(runCount, prometheus.GaugeValue, count, labels[:]...)
	}
	for desc, total := range totals {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, total)
	}
}
