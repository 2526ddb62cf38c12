package environment

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"hydranet/internal/disk"
	"hydranet/internal/sandbox"
)

// mirror makes the folder to equal the folder from, and hands it to the sandbox's user. A file is left as it is if
// it looks the same on both sides, and if neither has changed since the given time, in nanoseconds. That goes by the
// time of the last status change, which a command cannot set. Either side may be hostile, so no link is followed.
func mirror(from, to string, since int64) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	m := &mirroring{since: since}
	m.helpers.SetLimit(runtime.NumCPU())
	return errors.Join(os.Chmod(to, 0o755), m.open(os.OpenRoot, from, os.OpenRoot, to), m.helpers.Wait())
}

type mirroring struct {
	since   int64
	helpers errgroup.Group
}

type opener func(string) (*os.Root, error)

// open mirrors one folder, in the background if a helper is free.
func (m *mirroring) open(openFrom opener, fromName string, openTo opener, toName string) error {
	from, err := openFrom(fromName)
	if err != nil {
		return err
	}
	to, err := openTo(toName)
	if err != nil {
		return errors.Join(err, from.Close())
	}
	work := func() error { return errors.Join(give(to, "."), m.folder(from, to), from.Close(), to.Close()) }
	if m.helpers.TryGo(work) {
		return nil
	}
	return work()
}

func (m *mirroring) folder(from, to *os.Root) error {
	wanted, err := statuses(from)
	if err != nil {
		return err
	}
	present, err := statuses(to)
	if err != nil {
		return err
	}
	for name, copied := range present {
		if original := wanted[name]; original == nil || !m.intact(from, to, name, original, copied) {
			delete(present, name)
			if err := disk.RemoveAll(filepath.Join(to.Name(), name)); err != nil {
				return err
			}
		}
	}
	for name, original := range wanted {
		switch isDir := original.Mode&unix.S_IFMT == unix.S_IFDIR; {
		case present[name] == nil && isDir:
			err = errors.Join(to.Mkdir(name, 0o755), m.open(from.OpenRoot, name, to.OpenRoot, name))
		case isDir:
			err = m.open(from.OpenRoot, name, to.OpenRoot, name)
		case present[name] == nil:
			err = copyEntry(from, to, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mirroring) intact(from, to *os.Root, name string, original, copied *unix.Stat_t) bool {
	switch kind := original.Mode & unix.S_IFMT; {
	case kind != copied.Mode&unix.S_IFMT:
		return false
	case kind == unix.S_IFDIR:
		return copied.Mode&0o700 == 0o700
	case kind == unix.S_IFLNK:
		wanted, _ := from.Readlink(name)
		target, _ := to.Readlink(name)
		return target == wanted
	default:
		return original.Size == copied.Size && original.Mtim == copied.Mtim && max(original.Ctim.Nano(), copied.Ctim.Nano()) < m.since
	}
}

func statuses(root *os.Root) (map[string]*unix.Stat_t, error) {
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	found := make(map[string]*unix.Stat_t, len(names))
	for _, name := range names {
		if status := new(unix.Stat_t); unix.Fstatat(int(dir.Fd()), name, status, unix.AT_SYMLINK_NOFOLLOW) == nil {
			found[name] = status
		}
	}
	return found, err
}

// copyEntry copies a file, a link or a whole folder to a name that is free. It leaves out anything else.
func copyEntry(from, to *os.Root, name string) error {
	info, err := from.Lstat(name)
	switch {
	case err != nil:
	case info.IsDir():
		m := &mirroring{}
		m.helpers.SetLimit(0)
		err = errors.Join(to.Mkdir(name, 0o755), m.open(from.OpenRoot, name, to.OpenRoot, name))
	case info.Mode().IsRegular():
		err = copyFile(from, to, name, info)
	case info.Mode()&fs.ModeSymlink != 0:
		var target string
		if target, err = from.Readlink(name); err == nil {
			err = to.Symlink(target, name)
		}
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return give(to, name)
}

func copyFile(from, to *os.Root, name string, info fs.FileInfo) error {
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), to.Chtimes(name, time.Time{}, info.ModTime()))
}

// give hands a file to the sandbox's user, who is someone else only when hydra is root.
func give(dir *os.Root, name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	uid, gid := sandbox.HostUser()
	return dir.Lchown(name, uid, gid)
}
