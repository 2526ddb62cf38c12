package cache

import (
	"encoding/json"
	"maps"
	"os"
	"time"

	"hydranet/internal/disk"
)

// worthRemembering is the number of files from which an entry is measured only once for each use.
const worthRemembering = 200

// sizes remembers how large the entries with many files were at their last use.
type sizes struct {
	path        string
	known, seen map[string]size
	saved       time.Time
}

type size struct {
	Used  int64 `json:"used"`
	Bytes int64 `json:"bytes"`
}

func openSizes(path string) *sizes {
	s := &sizes{path: path, seen: map[string]size{}, saved: time.Now()}
	if data, _ := os.ReadFile(path); json.Unmarshal(data, &s.known) != nil || s.known == nil {
		s.known = map[string]size{}
	}
	return s
}

func (s *sizes) of(entry string, used time.Time) int64 {
	if known := s.known[entry]; known.Used == used.UnixNano() {
		s.seen[entry] = known
		return known.Bytes
	}
	bytes, files := disk.Usage(entry)
	if files >= worthRemembering {
		s.seen[entry] = size{used.UnixNano(), bytes}
	}
	// A short-lived process may end before it has measured all, and the next goes on from here.
	if time.Since(s.saved) > time.Second/2 {
		maps.Copy(s.known, s.seen)
		_, s.saved = disk.WriteJSON(s.path, s.known), time.Now()
	}
	return bytes
}

// close forgets the entries that are gone.
func (s *sizes) close() {
	if !maps.Equal(s.known, s.seen) {
		_ = disk.WriteJSON(s.path, s.seen)
	}
}
