package cache

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hydranet/internal/disk"
)

// droppedPrefix begins the name of a folder that is being deleted.
const droppedPrefix = ".dropped-"

// Drop removes an entry, unless it is in use or has been since it was listed. It loses its name first, so an
// interrupted removal leaves nothing that could be taken for it.
func (c Cache) Drop(entry Entry) error {
	doomed := filepath.Join(filepath.Dir(entry.Path), droppedPrefix+rand.Text())
	unused := func() bool { used, _ := lastUse(entry.Path); return used.Equal(entry.Used) }
	_, err := os.Stat(usePath(entry.Path))
	hasUses := err == nil // otherwise the lock makes that file, with a time that is no use
	if entry.InUse || !unused() {
		return ErrInUse
	}
	err = Unheld(entry.Path, func() error {
		switch info, err := os.Lstat(entry.Path); {
		case err != nil:
			return err
		case hasUses && !unused():
			return ErrInUse
		case entry.Kind == Index && c.EmptyIndex != nil:
			return c.EmptyIndex(entry.Path)
		case !info.IsDir():
			return os.Remove(entry.Path)
		}
		if err := os.Rename(entry.Path, doomed); err != nil {
			return err
		}
		return disk.Sync(filepath.Dir(doomed))
	})
	if err != nil {
		return err
	}
	return disk.RemoveAll(doomed)
}

// abandonedAfter is the age at which a temporary file is taken for a dead process's.
const abandonedAfter = time.Hour

// Sweep removes what is no entry and has no user: the rest of an interrupted Drop, the drafts of dead processes, and locks.
func (c Cache) Sweep() (err error) {
	for _, kind := range Kinds {
		for _, dir := range c.folders(kind) {
			err = errors.Join(err, sweep(dir))
		}
	}
	return err
}

func sweep(dir string) (err error) {
	remove := func(entry string, paths ...string) {
		failure := Unheld(entry, func() (err error) {
			for _, path := range paths {
				err = errors.Join(err, disk.RemoveAll(path))
			}
			return err
		})
		if !errors.Is(failure, ErrInUse) {
			err = errors.Join(err, failure)
		}
	}
	children, _ := os.ReadDir(dir)
	for _, child := range children {
		name, path := child.Name(), filepath.Join(dir, child.Name())
		switch {
		case strings.HasPrefix(name, droppedPrefix):
			err = errors.Join(err, disk.RemoveAll(path))
		case strings.HasPrefix(name, disk.TempPrefix):
			if info, gone := child.Info(); gone == nil && time.Since(info.ModTime()) > abandonedAfter {
				err = errors.Join(err, disk.RemoveAll(path))
			}
		case strings.HasSuffix(name, draftSuffix), strings.HasSuffix(name, lockSuffix):
			remove(strings.TrimSuffix(path, filepath.Ext(path)), path)
		}
	}
	uses, _ := os.ReadDir(filepath.Join(dir, usesDir))
	for _, use := range uses {
		if _, exists := lastUse(filepath.Join(dir, use.Name())); !exists {
			remove(filepath.Join(dir, use.Name()))
		}
	}
	return err
}
