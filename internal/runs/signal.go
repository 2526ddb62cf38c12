package runs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os/user"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
	"hydranet/internal/runs/store/bucket"
)

const ownerPatience = 3 * time.Second

// ErrClosed means that a run has ended, and takes no more signals.
var ErrClosed = errors.New("the run has ended")

// CheckSignal refuses a signal that a run would ignore for its size.
func CheckSignal(signal contract.Signal) error {
	if len(signal.Text) > contract.MaxSignalText {
		return fault.New("the text has %d bytes", len(signal.Text)).Remedy("keep it within %d", contract.MaxSignalText)
	} else if len(signal.ID) > 200 {
		return fault.New("the id has %d bytes", len(signal.ID)).Remedy("keep it within 200")
	}
	return nil
}

// Owner names this home's user.
func Owner() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return "the home's owner"
}

// Signal sends a signal, by default in the name of this home's user, and returns it as sent. It is safe once this returns,
// with or without a worker; what came of it shows as a HUMAN_INPUT event with its id.
func (s Control) Signal(ctx context.Context, run store.Run, name string, signal contract.Signal) (contract.Signal, error) {
	if err := CheckSignal(signal); err != nil {
		return signal, err
	}
	conn, manifest, err := s.engineOf(ctx, run)
	if err != nil {
		return signal, err
	}
	// A bucket that is down must not keep anyone from stopping a run.
	limited, cancel := context.WithTimeout(ctx, ownerPatience)
	defer cancel()
	if err := s.Home.CheckOwner(limited); errors.Is(err, bucket.ErrTakenOver) {
		return signal, err
	}
	// An abort must always get through, if need be without its reason.
	if signal.Text, err = s.redactFor(run, manifest.Input.Settings, signal.Text); err != nil && name != contract.SignalAbort {
		return signal, err
	}
	if id, err := s.redactFor(run, manifest.Input.Settings, signal.ID); err == nil && id != signal.ID {
		return signal, fault.New("the id holds the value of a secret, and would be stored").Remedy("give another id")
	}
	signal.ID, signal.Sender = cmp.Or(signal.ID, rand.Text()), cmp.Or(signal.Sender, Owner())
	signal = signal.Signed(s.Home.Key, run.ID, name)
	send := func() error { return conn.SignalWorkflow(ctx, contract.WorkflowID(run.ID), "", name, signal) }
	if err = whenOpen(ctx, conn, run, send); isNotFound(err) {
		return signal, ErrClosed
	} else if err != nil {
		return signal, err
	}
	if name == contract.SignalPause || name == contract.SignalResume {
		s.warnUnlessNoted(run, notePause(run, name == contract.SignalPause))
	}
	return signal, nil
}
