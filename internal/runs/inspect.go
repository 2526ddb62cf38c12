package runs

import (
	"context"
	"slices"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/inspection"
)

// maxLedgers is how many of the latest finished runs an inspection reconciles.
const maxLedgers = 20

// Examine runs the checklist on a node, or with none named on this machine. Of the options it fills in all but Backend, Image and Budget.
func (s Sandboxes) Examine(ctx context.Context, node string, o inspection.Options, progress func(string)) (report inspection.Report, err error) {
	if node != "" {
		remote, err := mesh.Dial(s.Home, node)
		if err != nil {
			return report, err
		}
		defer remote.Close()
		return remote.Inspect(ctx, o.Backend, o.Image)
	}
	if o.Runs, err = s.ledgers(ctx); err != nil {
		return report, err
	}
	o.Build = func(ctx context.Context) (string, error) {
		images, err := s.BuildImages(ctx, environment.Languages[:1], false, progress)
		if err != nil {
			return "", err
		}
		return images[0].Name, nil
	}
	// s.scratch would first remove the orphaned sandboxes, which this report must list.
	run, err := s.Home.NewRun()
	if err != nil {
		return report, err
	}
	unlock, err := run.Lock()
	if err != nil {
		return report, err
	}
	defer unlock()
	o.Dir, o.Home = run.WorkDir(), s.Home.ID
	report = inspection.Run(ctx, o)
	return report, run.Remove()
}

func (s Sandboxes) ledgers(ctx context.Context) ([]inspection.Ledger, error) {
	all, _, err := s.Home.Runs()
	if err != nil {
		return nil, err
	}
	var ledgers []inspection.Ledger
	for _, run := range slices.Backward(all) {
		if len(ledgers) == maxLedgers {
			break
		}
		if !Closed(run) {
			continue
		}
		ledger, err := s.ledger(ctx, run)
		if err != nil {
			return nil, err
		}
		ledgers = append(ledgers, ledger)
	}
	return ledgers, nil
}

func (s Sandboxes) ledger(ctx context.Context, run store.Run) (inspection.Ledger, error) {
	manifest, err := run.Manifest()
	ledger := inspection.Ledger{Run: run.ID, Budget: manifest.Input.Settings.Budget, Heads: manifest.Input.Settings.Heads}
	if err == nil {
		err = s.history.Events(ctx, run, false, func(e contract.Event) error { ledger.Add(e); return nil })
	}
	return ledger, err
}
