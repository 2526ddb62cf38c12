package environment

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
)

// borrowPackages returns mounts of a copy of the installed packages that no other sandbox is using, with the lock
// that keeps it so.
//
// Tools write wherever they like in node_modules, and neither back end can be relied on for an overlay. A new copy
// for each sandbox would take seconds. So copies are kept, and the next sandbox to borrow one pays only for finding
// and undoing what the last one changed.
func (e Environment) borrowPackages() (_ []sandbox.Mount, _ *flock.Flock, err error) {
	defer func() {
		if err != nil {
			err = fault.New("cannot copy the installed packages for a sandbox: %w", err).Remedy("check the free space in HYDRA_HOME; if they are gone, start a new run")
		}
	}()
	if err := os.MkdirAll(e.CopiesDir, 0o700); err != nil {
		return nil, nil, err
	}
	for n := 0; ; n++ {
		dir := filepath.Join(e.CopiesDir, strconv.Itoa(n))
		lock := flock.New(dir + ".lock")
		if free, err := lock.TryLock(); err != nil {
			return nil, nil, err
		} else if !free {
			continue
		}
		var mounts []sandbox.Mount
		for _, original := range e.Packages {
			copied := filepath.Join(dir, digest(strings.TrimPrefix(original.Target, sandbox.Workspace)))
			if err := refresh(original.Source, copied); err != nil {
				return nil, nil, errors.Join(err, lock.Close())
			}
			mounts = append(mounts, sandbox.Mount{Source: copied, Target: original.Target, Writable: true})
		}
		return mounts, lock, nil
	}
}

// refresh makes a copy equal to its original. A note beside the copy names the original, and its own time says when
// the two were last equal.
func refresh(original, copied string) error {
	note := copied + ".from"
	var noted unix.Stat_t
	if last, _ := os.ReadFile(note); string(last) != original {
		_ = os.Remove(note) // without it, every file is replaced
	} else if err := unix.Stat(note, &noted); err != nil {
		return err
	}
	if err := mirror(original, copied, noted.Ctim.Nano()); err != nil {
		return err
	}
	return os.WriteFile(note, []byte(original), 0o600)
}

// borrower is a sandbox that gives its copy of the packages back once none of its processes is left.
type borrower struct {
	sandbox.Sandbox
	lock *flock.Flock
}

func (b borrower) Close() error { return errors.Join(b.Sandbox.Close(), b.lock.Close()) }
