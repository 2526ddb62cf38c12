package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hydranet/internal/disk"
)

// usesDir lies beside the entries, and has a file for each that has been held. Its users lock that file shared, and
// whoever drops the entry locks it alone. The file's time is that of the last use.
const usesDir = ".uses"

func usePath(entry string) string {
	return filepath.Join(filepath.Dir(entry), usesDir, filepath.Base(entry))
}

// Holds keeps entries from being dropped, until Release or the death of this process. It is safe for concurrent use.
// A nil one holds nothing.
type Holds struct {
	mu    sync.Mutex
	locks map[string]*os.File
}

// Add holds the entries at some paths, whether or not they exist. Look for an entry only after holding it.
func (h *Holds) Add(paths ...string) error {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range paths {
		if h.locks[path] != nil {
			continue
		}
		file, err := lock(path, unix.LOCK_SH)
		if err != nil {
			return err
		}
		if h.locks == nil {
			h.locks = map[string]*os.File{}
		}
		h.locks[path] = file
		Touch(file.Name())
	}
	return nil
}

// Release lets every entry go.
func (h *Holds) Release() {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, file := range h.locks {
		Touch(file.Name())
		_ = file.Close()
	}
	h.locks = nil
}

// Touch counts as a use of an entry that needs no hold, because its reader copes with its going at any moment.
func Touch(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }

// ErrInUse means that an entry is held, or has been used since it was listed.
var ErrInUse = errors.New("it is in use")

// lock locks an entry's file of uses. That file goes with its entry, so a lock counts only if the file still has its
// name afterwards, which a library's lock by path cannot tell.
func lock(entry string, how int) (*os.File, error) {
	path := usePath(entry)
	for {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		switch err := unix.Flock(int(file.Fd()), how); {
		case err == nil && isNamed(file, path):
			return file, nil
		case errors.Is(err, unix.EWOULDBLOCK):
			return nil, errors.Join(ErrInUse, file.Close())
		case err != nil && !errors.Is(err, unix.EINTR):
			return nil, errors.Join(&fs.PathError{Op: "lock", Path: path, Err: err}, file.Close())
		}
		_ = file.Close()
	}
}

func isNamed(file *os.File, path string) bool {
	open, _ := file.Stat()
	named, _ := os.Stat(path)
	return os.SameFile(open, named)
}

func isHeld(entry string) bool {
	file, err := os.Open(usePath(entry))
	if err != nil {
		return false
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

func lastUse(entry string) (used time.Time, exists bool) {
	info, err := os.Lstat(entry)
	if err != nil {
		return used, false
	}
	if uses, err := os.Stat(usePath(entry)); err == nil {
		return uses.ModTime(), true
	}
	return info.ModTime(), true
}

// Unheld calls do while no process holds a path, and makes those wait that want to. It returns ErrInUse if one does.
func Unheld(path string, do func() error) error {
	_, missing := os.Stat(usePath(path))
	file, err := lock(path, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return disk.Explain(err)
	}
	defer file.Close()
	err = do()
	if _, exists := lastUse(path); !exists || missing != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
