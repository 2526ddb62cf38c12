package workers

import (
	"context"
	"errors"
	"time"

	"hydranet/internal/runs/store/bucket"
)

// ownerCheck is how soon a server notices that it has been replaced, and saves a change to its cluster or its settings.
const ownerCheck = 5 * time.Second

// keepSaved saves what belongs to no step, until ctx ends or another machine has taken the home over.
func (s Server) keepSaved(ctx context.Context) error {
	// Runs and batches save themselves, so they are looked at only at first and after a failure.
	for first, failing := true, false; ctx.Err() == nil && s.Home.Bucket() != ""; pause(ctx, ownerCheck) {
		err := s.Home.CheckOwner(ctx)
		if err == nil && (first || failing) {
			err = s.Home.SaveAll(ctx)
		} else if err == nil {
			err = s.Home.Save(ctx)
		}
		if errors.Is(err, bucket.ErrTakenOver) {
			return err
		} else if err != nil && !failing && ctx.Err() == nil {
			s.Log.Error("nothing can be saved", "error", err)
		}
		first, failing = false, err != nil
	}
	return nil
}
