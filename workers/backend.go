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
	for save, failing := s.Home.SaveAll, false; ctx.Err() == nil && s.Home.Bucket() != ""; pause(ctx, ownerCheck) {
		err := s.Home.CheckOwner(ctx)
		if err == nil {
			err = save(ctx)
		}
		switch {
		case errors.Is(err, bucket.ErrTakenOver):
			return err
		case err == nil:
			save = s.Home.Save
		case !failing && ctx.Err() == nil:
			s.Log.Error("nothing can be saved", "error", err)
			fallthrough
		default:
			save = s.Home.SaveAll
		}
		failing = err != nil
	}
	return nil
}
