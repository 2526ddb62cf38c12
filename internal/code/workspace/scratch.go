package workspace

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"hydranet/internal/disk"
)

// HasScratch reports whether DropScratch might find anything.
func HasScratch(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ancestorsDir))
	left, _ := os.ReadDir(filepath.Join(dir, "tmp"))
	return err == nil || len(left) > 0
}

// DropScratch removes what the repository at dir of a closed run has no need of: its ancestors, and the temporary
// files of processes that died before a certain time.
func DropScratch(dir string, before time.Time) (err error) {
	tmp := filepath.Join(dir, "tmp")
	if doomed := filepath.Join(tmp, ancestorsDir+rand.Text()); os.Rename(filepath.Join(dir, ancestorsDir), doomed) == nil {
		err = disk.RemoveAll(doomed)
	}
	left, _ := os.ReadDir(tmp)
	for _, entry := range left {
		if info, gone := entry.Info(); gone == nil && info.ModTime().Before(before) {
			err = errors.Join(err, disk.RemoveAll(filepath.Join(tmp, entry.Name())))
		}
	}
	return err
}
