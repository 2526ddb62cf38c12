package store

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"hydranet/internal/disk"
)

// order remembers when each run of a folder was created, in nanoseconds, so that a list reads only the manifests of new runs.
type order map[string]int64

func orderPath(homeDir, folder string) string {
	return filepath.Join(homeDir, "cache", folder+"-order.v1.json")
}

func readOrder(path string) (known order) {
	if data, _ := os.ReadFile(path); json.Unmarshal(data, &known) != nil {
		return nil
	}
	return known
}

func (o order) save(path string, earlier order) {
	if data, err := json.Marshal(o); err == nil && !maps.Equal(o, earlier) {
		_ = disk.Write(path, data) // without it, the next list reads the manifests again
	}
}
