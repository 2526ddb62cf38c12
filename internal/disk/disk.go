// Package disk writes files so that a crash leaves the old content or the new, never a part.
package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/docker/go-units"
	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"hydranet/internal/fault"
)

// Write replaces the file at path: write, sync, rename.
func Write(path string, data []byte) error {
	temp, err := stage(path, data)
	if err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		_ = os.Remove(temp)
		return err
	}
	return Sync(filepath.Dir(path))
}

// WriteJSON is Write for a value that people may read.
func WriteJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return Write(path, append(data, '\n'))
}

// Locked reports whether some process holds the lock file at path.
func Locked(path string) bool {
	lock := flock.New(path)
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Create publishes the file unless it exists. Of several writers exactly one gets true.
func Create(path string, data []byte) (bool, error) {
	temp, err := stage(path, data)
	if err != nil {
		return false, err
	}
	defer os.Remove(temp)
	err = os.Link(temp, path)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, Sync(filepath.Dir(path))
}

// TempPrefix begins the name of what is not published yet. Git and the store skip names that start with a dot.
const TempPrefix = ".tmp-"

// stage writes a synced file beside path.
func stage(path string, data []byte) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(filepath.Dir(path), TempPrefix+"*")
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

// Sync flushes a file, or the names in a folder.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// RemoveAll removes a folder even if a command took away the permissions inside it.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = os.Chmod(dir, 0o700)
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(dir)
}

// Free is the number of bytes that an ordinary user can still write below dir.
func Free(dir string) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(stat.Bavail * uint64(stat.Bsize)), nil
}

// Require fails, with the remedy, when fewer than need bytes are free below dir.
func Require(dir string, need int64) error {
	free, err := Free(dir)
	if err != nil || free >= need {
		return err
	}
	return Explain(shortage(fmt.Sprintf("%s has %s free, and %s is needed", dir, units.BytesSize(float64(free)), units.BytesSize(float64(need)))))
}

type shortage string

func (s shortage) Error() string { return string(s) }
func (shortage) Unwrap() error   { return syscall.ENOSPC }

var errFull = errors.New("the disk is full")

// Explain adds the way out to the error of a full disk, once. It leaves any other as it is.
func Explain(err error) error {
	if !IsFull(err) || errors.Is(err, errFull) {
		return err
	}
	return fault.New("%w: %w", errFull, err).Remedy("free some space (`hydra gc --older-than 7d` removes old runs), or point HYDRA_HOME at a larger disk")
}

// IsFull reports whether err means a full disk or quota, also when a child process reported it.
func IsFull(err error) bool {
	return err != nil && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		strings.Contains(strings.ToLower(err.Error()), "no space left on device"))
}
