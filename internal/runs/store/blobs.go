package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
)

// inlineLimit is the longest text that history holds itself.
const inlineLimit = 512

// Put stores bytes under their hash, in place of a damaged copy if there is one.
func (r Run) Put(data []byte) (contract.Ref, error) {
	ref := RefOf(data)
	if stored, err := os.ReadFile(r.blobPath(ref)); err == nil && bytes.Equal(stored, data) {
		return ref, nil
	}
	if r.Upstream != nil {
		if err := r.Upstream.PublishBlob(ref, data); err != nil {
			return ref, err
		}
	}
	return ref, disk.Write(r.blobPath(ref), data)
}

// Get returns a blob, checked against its hash. One that is missing is both damage and fs.ErrNotExist.
func (r Run) Get(ref contract.Ref) ([]byte, error) {
	data, err := os.ReadFile(r.blobPath(ref))
	if err == nil && RefOf(data) == ref {
		return data, nil
	}
	if r.Upstream != nil {
		if data, err = r.Upstream.Blob(ref); err == nil && RefOf(data) == ref {
			return data, disk.Write(r.blobPath(ref), data)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err == nil {
		err = errors.New("it does not match its hash")
	}
	return nil, &disk.Damage{Path: r.blobPath(ref), Cause: err, Remedy: fmt.Sprintf(
		"restore it from a backup; without one, `hydra fork %[1]s --at ATTEMPT` goes on from an attempt's files, and `hydra abort %[1]s` keeps the best patch", r.ID)}
}

// PutJSON stores a value.
func (r Run) PutJSON(value any) (contract.Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return r.Put(data)
}

// GetJSON reads a stored value. An empty reference leaves it as it is.
func (r Run) GetJSON(ref contract.Ref, into any) error {
	if ref == "" {
		return nil
	}
	data, err := r.Get(ref)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Keep returns text in a form that is small enough for history.
func (r Run) Keep(text string) (contract.Text, error) {
	if len(text) <= inlineLimit && utf8.ValidString(text) {
		return contract.Text{Inline: text}, nil
	}
	ref, err := r.Put([]byte(text))
	return contract.Text{Ref: ref}, err
}

// Text returns what Keep was given.
func (r Run) Text(text contract.Text) (string, error) {
	if text.Ref == "" {
		return text.Inline, nil
	}
	data, err := r.Get(text.Ref)
	return string(data), err
}

func (r Run) blobPath(ref contract.Ref) string {
	return filepath.Join(r.Dir, "blobs", filepath.Base(string(ref)))
}

// RefOf is the name that Put gives to data.
func RefOf(data []byte) contract.Ref {
	sum := sha256.Sum256(data)
	return contract.Ref(hex.EncodeToString(sum[:]))
}
