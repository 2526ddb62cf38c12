package disk

import (
	"io/fs"
	"path/filepath"
	"syscall"
)

// Usage returns the bytes that a file or a folder takes on the disk, and how many names it holds. Each hard link
// to a file counts for an equal share of it, so that the sizes of folders that share files add up.
func Usage(path string) (bytes int64, names int) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // it has just gone, or a command has locked it
		}
		if info, err := entry.Info(); err == nil {
			stat, links := info.Sys().(*syscall.Stat_t), int64(1)
			if !entry.IsDir() {
				links = max(1, int64(stat.Nlink))
			}
			bytes, names = bytes+stat.Blocks*512/links, names+1
		}
		return nil
	})
	return bytes, names
}
