package runs

import (
	"context"

	"hydranet/internal/runs/store"
)

// TakeOver makes this home the one that a bucket holds, and leaves the open runs of its cluster with its server. It returns
// how many runs it has, and the open ones that only `hydra resume` or their batch goes on with.
func (s Upkeep) TakeOver(ctx context.Context, url, endpoint string) (count int, waiting []string, err error) {
	if err := s.Home.TakeOver(ctx, url, endpoint); err != nil {
		return 0, nil, err
	}
	if s.Home, err = store.OpenHome(s.Home.Dir); err != nil {
		return 0, nil, err
	}
	all, _, err := s.Home.Runs()
	for _, run := range all {
		if Closed(run) {
			continue
		}
		if manifest, unread := run.Manifest(); unread != nil || !manifest.Input.Mesh || manifest.Input.InBatch {
			waiting = append(waiting, run.ID)
		} else if err := s.Home.AssignToServer(run); err != nil {
			return 0, nil, err
		}
	}
	return len(all), waiting, err
}
