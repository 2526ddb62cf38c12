package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
	if err != nil {
		return winner, err
	}
	if err := json.Unmarshal(stored, &winner); err != nil {
		return winner, r.damagedStep(key, err)
	}
	return winner, nil
}

var errTorn = fmt.Errorf("a torn result was dropped: %w", fs.ErrNotExist)

// Step returns the result stored under key. A torn one is dropped: a result is only ever read for a step that
// history does not have yet, so the step can be done again.
func (r Run) Step(key string) ([]byte, error) {
	if r.Upstream != nil {
		return r.Upstream.Step(key)
	}
	stored, err := os.ReadFile(r.stepPath(key))
	if err == nil && !json.Valid(stored) {
		err = cmp.Or(os.Remove(r.stepPath(key)), errTorn)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = r.damagedStep(key, err)
	} else if err == nil {
		err = r.Save() // its writer may have died before it could
	}
	return stored, err
}

func (r Run) damagedStep(key string, cause error) error {
	return &disk.Damage{Path: r.stepPath(key), Cause: cause, Remedy: "remove it, and the step is done again"}
}

// HasSteps reports whether anything is stored under any key.
func (r Run) HasSteps() bool {
	_, err := os.Stat(filepath.Join(r.Dir, "steps"))
	return err == nil
}

// PublishStep stores a result unless the key has one, and returns the one that counts.
func (r Run) PublishStep(key string, result []byte) ([]byte, error) {
	if r.Upstream != nil {
		return r.Upstream.PublishStep(key, result)
	}
	for {
		if won, err := disk.Create(r.stepPath(key), result); err != nil {
			return nil, err
		} else if won {
			return result, r.Save()
		}
		if winner, err := r.Step(key); !errors.Is(err, errTorn) {
			return winner, err
		}
	}
}

func (r Run) stepPath(key string) string { return filepath.Join(r.Dir, "steps", filepath.Base(key)) }
