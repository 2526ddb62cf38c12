package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"hydranet/internal/secret"
)

// The fingerprints of a run's secrets are stored as the results of steps, because a node can publish those, and may
// be alone in knowing the values. Each set takes the first free key, since values differ between nodes and resumes.
func fingerprintKey(n int) string { return string(RefOf(fmt.Append(nil, "fingerprints ", n))) }

// AddFingerprints stores a set of fingerprints, unless the run has it.
func (r Run) AddFingerprints(prints []secret.Fingerprint) error {
	if len(prints) == 0 {
		return nil
	}
	data, err := json.Marshal(prints)
	for n := 0; err == nil; n++ {
		var stored []byte
		if stored, err = r.PublishStep(fingerprintKey(n), data); bytes.Equal(stored, data) {
			break
		}
	}
	return err
}

// Fingerprints returns all that the run has.
func (r Run) Fingerprints() (all []secret.Fingerprint, _ error) {
	for n := 0; ; n++ {
		key := fingerprintKey(n)
		data, err := r.Step(key)
		if errors.Is(err, fs.ErrNotExist) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		var set []secret.Fingerprint
		if err := json.Unmarshal(data, &set); err != nil {
			return nil, r.damagedStep(key, err)
		}
		all = append(all, set...)
	}
}
