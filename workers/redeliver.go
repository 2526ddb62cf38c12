package workers

import (
	"context"

	"hydranet/activities"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// Redeliver hands over the fix of a run that closed without doing so. The caller holds the run's lock.
func Redeliver(ctx context.Context, service *runs.Service, run store.Run) error {
	session, err := activities.Open(service.Home, run, service.Getenv)
	if err != nil {
		return err
	}
	defer session.Close()
	return service.Events(ctx, run, false, func(e contract.Event) error {
		if e.Outcome == nil {
			return nil
		}
		delivery, err := session.Redeliver(ctx, *e.Outcome, e.Time)
		if err != nil {
			return err
		}
		return runs.RecordDelivery(run, delivery)
	})
}
