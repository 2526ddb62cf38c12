package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Named is a folder of the home whose entries users call by name.
type Named string

// The folders.
const (
	RunNames      Named = "runs"
	BatchNames    Named = "batches"
	ScheduleNames Named = "schedules"
)

// Complete returns the names that begin with a prefix. It only lists a folder, so it makes no home.
func (n Named) Complete(getenv func(string) string, prefix string) (names []string) {
	home, err := Locate(getenv)
	if err != nil {
		return nil
	}
	if n != ScheduleNames {
		names = append(names, "last")
	}
	entries, _ := os.ReadDir(filepath.Join(home, string(n)))
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".json"))
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") || !strings.HasPrefix(name, prefix) })
}
