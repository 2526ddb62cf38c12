package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"hydranet/internal/batch"
	"hydranet/internal/runs"
	"hydranet/internal/secret"
)

// BatchState is what a batch is doing.
type BatchState string

// A suspended batch that has a schedule tries again by itself. Any other waits for `hydra batch resume`.
const (
	BatchRunning     BatchState = "running"
	BatchSuspended   BatchState = "suspended"
	BatchInterrupted BatchState = "interrupted"
	BatchComplete    BatchState = "complete"
	BatchDamaged     BatchState = "damaged"
)

// BatchSummary is a line of `hydra batch list --json`, with how the batch stands.
type BatchSummary struct {
	batch.Summary
	// Only is the file that chose its tasks. Batches that differ in it are not compared.
	Only  string     `json:"only,omitempty"`
	State BatchState `json:"state"`
}

// Batch is what `hydra batch show --json` prints, with how the batch stands. A task names its run as soon as it has one.
type Batch struct {
	BatchSummary
	Tasks       []batch.Result `json:"tasks"`
	Predictions string         `json:"predictions,omitempty"`
}

// outagePatience keeps a busy engine from holding up what the batch's files can answer.
const outagePatience = 2 * time.Second

func (s *server) listBatches(r *request) ([]BatchSummary, error) {
	listed := []BatchSummary{}
	for _, b := range slices.Backward(batch.All(s.Runs.Home)) {
		listed = append(listed, s.standing(r.Context(), b, b.Summary(r.Context(), s.Runs.History)))
	}
	return listed, nil
}

func (s *server) showBatch(r *request) (Batch, error) {
	b, err := batch.Find(s.Runs.Home, r.PathValue("batch"))
	if err != nil {
		return Batch{}, refusal{http.StatusNotFound, err}
	}
	report, err := b.Report(r.Context(), s.Runs.History)
	if err != nil {
		return Batch{}, err
	}
	return Batch{s.standing(r.Context(), b, report.Summary), report.Tasks, report.Predictions}, nil
}

func (s *server) standing(ctx context.Context, b *batch.Batch, summary batch.Summary) BatchSummary {
	standing := BatchSummary{Summary: summary, Only: b.Request.Only, State: BatchComplete}
	if summary.Damaged {
		standing.State = BatchDamaged
	}
	if summary.Complete || summary.Damaged {
		return standing
	}
	attended, outage := s.attendance(ctx, b)
	switch standing.Outage = secret.Redactor(s.Runs.Getenv)(cmp.Or(outage, summary.Outage)); {
	case standing.Outage != "":
		standing.State = BatchSuspended
	case attended || b.Closed(): // one that has ended since its report was read has lost no worker
		standing.State = BatchRunning
	default:
		standing.State = BatchInterrupted
	}
	return standing
}

// attendance says whether anything works on an open batch, and which outage it waits out.
func (s *server) attendance(ctx context.Context, b *batch.Batch) (attended bool, outage string) {
	if b.Request.Schedule == "" {
		return b.HasWorker(), ""
	}
	// This server is a scheduled batch's worker, for as long as its workflow is open.
	ctx, cancel := context.WithTimeout(ctx, outagePatience)
	defer cancel()
	status, err := s.Runs.Batches.Status(ctx, b.Workflow)
	return !errors.Is(err, runs.ErrClosed), status.Suspended
}
