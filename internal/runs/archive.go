package runs

import (
	"fmt"
	"os"
	"path/filepath"

	"hydranet/internal/runs/history"
	"hydranet/internal/runs/store"
)

// segmentPath names a closed segment: Temporal's own History message, gzipped. v1 is that format.
func segmentPath(run store.Run, segment int) string {
	return filepath.Join(run.HistoryDir(), fmt.Sprintf("%06d.v1.pb.gz", segment))
}

// Closed reports whether the archive shows a run's end. It asks no engine, so it may miss an end that nobody has read yet.
func Closed(run store.Run) bool {
	last := 0
	for ; ; last++ {
		if _, err := os.Stat(segmentPath(run, last+1)); err != nil {
			break
		}
	}
	recorded, err := history.ReadSegment(segmentPath(run, last))
	return err == nil && !history.GoesOn(recorded)
}
