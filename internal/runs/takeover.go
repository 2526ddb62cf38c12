package runs

import (
	"context"
	"sync"

	"hydranet/internal/runs/store"
)

// TakenOver is what a home has got from its bucket.
type TakenOver struct {
	Store string `json:"store"`
	Runs  int    `json:"runs"`
	// Waiting are the open runs that only `hydra resume` or their batch goes on with.
	Waiting []string `json:"waiting"`
	// LeftOut says why, of each run or batch that the bucket has only in part.
	LeftOut []string `json:"left_out"`
}

// TakeOver makes this home the one that a bucket holds, and leaves the open runs of its cluster with its server.
func (s Upkeep) TakeOver(ctx context.Context, url, endpoint string) (TakenOver, error) {
	got := TakenOver{Store: url, Waiting: []string{}, LeftOut: []string{}}
	var mu sync.Mutex
	err := s.Home.TakeOver(ctx, url, endpoint, func(why error) {
		mu.Lock()
		defer mu.Unlock()
		got.LeftOut = append(got.LeftOut, why.Error())
	})
	if err != nil {
		return got, err
	}
	if s.Home, err = store.OpenHome(s.Home.Dir); err != nil {
		return got, err
	}
	all, _, err := s.Home.Runs()
	got.Runs = len(all)
	for _, run := range all {
		if Closed(run) {
			continue
		}
		if manifest, unread := run.Manifest(); unread != nil || !manifest.Input.Mesh || manifest.Input.InBatch {
			got.Waiting = append(got.Waiting, run.ID)
		} else if err := s.Home.AssignToServer(run); err != nil {
			return got, err
		}
	}
	return got, err
}
