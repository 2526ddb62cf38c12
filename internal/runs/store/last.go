package store

import (
	"os"
	"path/filepath"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// startingPath names the newest run while it is being set up, and for good if that was cut short. The run's folder
// could not say so, since it comes later and is swept away.
func (h *Home) startingPath() string { return filepath.Join(h.Dir, "starting") }

// Begin makes "last" mean the run with this id, which does not exist yet. Call done once it does, or once the
// request has been refused.
func (h *Home) Begin(id string) (done func(), err error) {
	earlier, _ := os.ReadFile(h.startingPath())
	return func() {
		if now, _ := os.ReadFile(h.startingPath()); string(now) != id {
			return
		}
		if len(earlier) > 0 && !h.Run(id).exists() {
			_ = disk.Write(h.startingPath(), earlier)
		} else {
			_ = os.Remove(h.startingPath())
		}
	}, disk.Write(h.startingPath(), []byte(id))
}

// checkLast keeps "last" from naming an older run in place of one that never got through its set-up.
func (h *Home) checkLast() error {
	id, _ := os.ReadFile(h.startingPath())
	run := h.Run(filepath.Base(string(id)))
	switch {
	case len(id) == 0 || run.exists():
		return nil
	case run.HasWorker():
		return fault.New("the newest run, %s, is still being set up", run.ID).Remedy("try again in a moment, or name another run by its id; `hydra runs` lists them")
	default:
		return fault.New("the newest run, %s, did not get through its set-up, so it has nothing to show or resume", run.ID).
			Remedy("start it again, or name another run by its id; `hydra runs` lists them")
	}
}
