package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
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
		return contract.Status{}, refusal{http.StatusBadRequest, fault.New("there is no signal %q", in.Signal).Remedy("use one of %s", strings.Join(contract.Signals, ", "))}
	}
	if in.Signal == contract.SignalOverride && strings.TrimSpace(in.Text) == "" {
		return contract.Status{}, refusal{http.StatusBadRequest, fault.New("the instruction is missing").Remedy("say in `text` what the model should do")}
	}
	if err := runs.CheckSignal(signal); err != nil {
		return contract.Status{}, refusal{http.StatusBadRequest, err}
	}
	worker, adopted := s.signalWorker, in.Signal == contract.SignalResume && !run.HasWorker()
	if adopted {
		if worker, err = nil, s.adopt(run); err != nil {
			return contract.Status{}, err
		}
	}
	report, input, err := s.Runs.Control.Steer(r.Context(), run, in.Signal, signal, worker)
	switch {
	case errors.Is(err, runs.ErrClosed):
		return contract.Status{}, refusal{http.StatusConflict, fault.New("%s had no effect: %w", in.Signal, err).Remedy("fork it to go on from one of its checkpoints")}
	case err != nil:
		return contract.Status{}, err
	case !input.Applied && !adopted:
		return contract.Status{}, refusal{http.StatusConflict, fault.New("%s had no effect: %s", in.Signal, input.Ignored).Remedy("look at how the run stands now")}
	}
	return report.Status, nil
}

// adopt makes this server the worker of a run that has lost its own.
func (s *server) adopt(run store.Run) error {
	manifest, err := run.Manifest()
	if err != nil {
		return err
	}
	if err := s.Runs.Control.CanCallModels(manifest); err != nil {
		return refusal{http.StatusUnprocessableEntity, fmt.Errorf("this server cannot call the run's model: %w", err)}
	}
	return s.Runs.Home.AssignToServer(run)
}
