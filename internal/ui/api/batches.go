package api

import (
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

// Only a scheduled batch waits out an outage. Any other loses its worker to one, and is then interrupted.
const (
	BatchRunning     BatchState = "running"
	BatchSuspended   BatchState = "suspended"
	BatchInterrupted BatchState = "interrupted"
	BatchComplete    BatchState = "complete"
)

// BatchSummary is a line of `hydra batch list --json`, with how the batch stands.
type BatchSummary struct {
	batch.Summary
	// Only is the file that chose its tasks. Batches that differ in it are not compared.
	Only  string     `json:"only,omitempty"`
	State BatchState `json:"state"`
	// Outage says what a suspended batch waits for.
	Outage string `json:"outage,omitempty"`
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
	all, err := batch.All(s.Runs.Home)
	listed := []BatchSummary{}
	for _, b := range slices.Backward(all) {
		if report, err := b.Report(); err != nil {
			s.Runs.Logger.Warn("a batch is left out of the list", "batch", b.ID, "error", err)
		} else {
			listed = append(listed, s.standing(r.Context(), b, report.Summary))
		}
	}
	return listed, err
}

func (s *server) showBatch(r *request) (Batch, error) {
	b, err := batch.Find(s.Runs.Home, r.PathValue("batch"))
	if err != nil {
		return Batch{}, refusal{http.StatusNotFound, err}
	}
	report, err := b.Report()
	if err != nil {
		return Batch{}, err
	}
	for i, task := range report.Tasks {
		if task.Run != "" {
			continue
		}
		if _, err := b.RunOf(i).Manifest(); err == nil {
			report.Tasks[i].Run = b.RunOf(i).ID
		}
	}
	return Batch{s.standing(r.Context(), b, report.Summary), report.Tasks, report.Predictions}, nil
}

func (s *server) standing(ctx context.Context, b *batch.Batch, summary batch.Summary) BatchSummary {
	standing := BatchSummary{Summary: summary, Only: b.Request.Only, State: BatchComplete}
	if summary.Complete {
		return standing
	}
	var attended bool
	switch attended, standing.Outage = s.attendance(ctx, b); {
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
	return !errors.Is(err, runs.ErrClosed), secret.Redactor(s.Runs.Getenv)(status.Suspended)
}
