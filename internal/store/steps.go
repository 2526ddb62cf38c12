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
func Once[T any](r Run, key string, compute func() (T, error)) (result T, err error) {
	stored, err := r.Step(key)
	if errors.Is(err, fs.ErrNotExist) {
		if result, err = compute(); err != nil {
			return result, err
		}
		if stored, err = json.Marshal(result); err == nil {
			// The result is published last: a crash before this line leaves only unreferenced objects.
			stored, err = r.PublishStep(key, stored)
		}
	}
	var winner T
	if err == nil {
		err = json.Unmarshal(stored, &winner)
	}
	return winner, err
}

// Step returns the result stored under key.
func (r Run) Step(key string) ([]byte, error) {
	if r.Upstream != nil {
		return r.Upstream.Step(key)
	}
	return os.ReadFile(r.stepPath(key))
}

// PublishStep stores a result unless the key has one, and returns the one that counts.
func (r Run) PublishStep(key string, result []byte) ([]byte, error) {
	if r.Upstream != nil {
		return r.Upstream.PublishStep(key, result)
	}
	if won, err := disk.Create(r.stepPath(key), result); won || err != nil {
		return result, err
	}
	return r.Step(key)
}

func (r Run) stepPath(key string) string { return filepath.Join(r.Dir, "steps", filepath.Base(key)) }
