package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// NewSignal steers a run. Text is an override's instruction, a rejection's feedback or an abort's reason.
type NewSignal struct {
	Signal string `json:"signal" jsonschema:"enum=pause,enum=resume,enum=abort,enum=approve,enum=reject,enum=override"`
	Text   string `json:"text,omitempty"`
	// Commit binds an approval or a rejection to what was read. The default is the one that is waiting.
	Commit string `json:"commit,omitempty"`
	// ID makes a repeat harmless.
	ID string `json:"id,omitempty"`
}

// signalRun answers with how the run stands once the signal has taken effect.
func (s *server) signalRun(r *request, in NewSignal) (contract.Status, error) {
	run, err := s.find(r)
	if err == nil {
		err = r.mayDirect(run)
	}
	if err != nil {
		return contract.Status{}, err
	}
	signal := contract.Signal{ID: in.ID, Text: in.Text, Commit: in.Commit, Sender: cmp.Or(r.grant.Name, "an "+string(r.grant.Role))}
	if !slices.Contains(contract.Signals, in.Signal) {
		return contract.Status{}, refuse(http.StatusBadRequest, "there is no signal %q\n  use one of %s", in.Signal, strings.Join(contract.Signals, ", "))
	}
	if in.Signal == contract.SignalOverride && strings.TrimSpace(in.Text) == "" {
		return contract.Status{}, refuse(http.StatusBadRequest, "the instruction is missing\n  say in `text` what the model should do")
	}
	if err := runs.CheckSignal(signal); err != nil {
		return contract.Status{}, refusal{err, http.StatusBadRequest}
	}
	worker, adopted := s.SignalWorker, in.Signal == contract.SignalResume && !run.HasWorker()
	if adopted {
		if worker, err = nil, s.adopt(run); err != nil {
			return contract.Status{}, err
		}
	}
	report, input, err := s.Runs.Steer(r.Context(), run, in.Signal, signal, worker)
	switch {
	case errors.Is(err, runs.ErrClosed):
		return contract.Status{}, refuse(http.StatusConflict, "%s had no effect: %w\n  fork it to go on from one of its checkpoints", in.Signal, err)
	case err != nil:
		return contract.Status{}, err
	case !input.Applied && !adopted:
		return contract.Status{}, refuse(http.StatusConflict, "%s had no effect: %s\n  look at how the run stands now", in.Signal, input.Ignored)
	}
	return report.Status, nil
}

// adopt makes this server the worker of a run that has lost its own.
func (s *server) adopt(run store.Run) error {
	manifest, err := run.Manifest()
	if err != nil {
		return err
	}
	for name := range manifest.Models {
		if _, err := conversation.Connect(name, s.Runs.Getenv); err != nil {
			return refuse(http.StatusUnprocessableEntity, "this server cannot call the run's model: %w", err)
		}
	}
	return s.Runs.Home.Entrust(run)
}
