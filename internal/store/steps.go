package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"hydranet/internal/disk"
)

// Once returns the result stored under key, and calls compute only if there is none.
// When executions overlap, the first to publish wins and the others return its result.
func Once[T any](r Run, key string, compute func() (T, error)) (T, error) {
	path := filepath.Join(r.Dir, "steps", filepath.Base(key))
	if stored, err := readStep[T](path); !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}
	result, err := compute()
	if err != nil {
		return result, err
	}
	data, err := json.Marshal(result)
	if err != nil {
		return result, err
	}
	// The result is published last: a crash before this line leaves only unreferenced objects.
	if won, err := disk.Create(path, data); won || err != nil {
		return result, err
	}
	return readStep[T](path)
}

func readStep[T any](path string) (T, error) {
	var result T
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	return result, err
}
