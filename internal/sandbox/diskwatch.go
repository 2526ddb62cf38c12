package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// amount is room on a file system.
type amount struct{ bytes, files int64 }

// A sandbox may always write this much. If that fills the disk, the disk is at fault and not the command.
var leastAllowance = amount{bytes: 4 << 20, files: 1000}

const leastFileSize = 4096

// diskWatch holds a sandbox to what it may write on the host. Only root can set a quota, so it measures.
//
// Adding up the files takes long, and asking the file system for its free room does not. So the files are added up
// only when the free room has moved by enough for the limit to be near, whoever moved it.
type diskWatch struct {
	dirs  []string
	limit int64
	// since tells what the sandbox wrote from what it was given.
	since time.Time
	// first returns the host's id of the sandbox's first process, or 0.
	first func() int

	freeAtStart, free amount
	// written is the last sum, and moved how far the free room has gone up and down since then.
	written, moved amount
}

func watchDisk(spec Spec, first func() int) *diskWatch {
	w := &diskWatch{dirs: []string{spec.Dir}, limit: spec.Limits.Disk, since: time.Now(), first: first}
	for _, mount := range spec.Mounts {
		if mount.Writable && mount.Source != "" {
			w.dirs = append(w.dirs, mount.Source)
		}
	}
	w.freeAtStart = freeRoom(spec.Dir)
	w.free = w.freeAtStart
	return w
}

func freeRoom(dir string) amount {
	const plenty = 1 << 60
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return amount{plenty, plenty}
	}
	if stat.Files == 0 { // the file system makes entries as they are needed
		stat.Ffree = plenty
	}
	return amount{int64(stat.Bavail) * int64(stat.Bsize), int64(min(stat.Ffree, plenty))} //nolint:unconvert // the type differs on macOS
}

// allowance is the limit, or half of the room that there was if that is less. The other half keeps the machine
// working, and holds the checkpoint of what was written.
func (w *diskWatch) allowance() amount {
	return amount{
		bytes: min(w.limit, max((w.written.bytes+w.free.bytes)/2, leastAllowance.bytes)),
		files: min(w.limit/leastFileSize, max((w.written.files+w.free.files)/2, leastAllowance.files)),
	}
}

// largestFile is a size for the kernel to hold each file to, since one call can reserve any amount faster than a
// diskWatch looks. A file of that size passes the allowance, and leaves room.
func largestFile(spec Spec) int64 {
	return min(spec.Limits.Disk, max(freeRoom(spec.Dir).bytes/3*2, leastAllowance.bytes))
}

func (w *diskWatch) exceeded() bool {
	before := w.free
	w.free = freeRoom(w.dirs[0])
	w.moved.bytes += max(w.free.bytes-before.bytes, before.bytes-w.free.bytes)
	w.moved.files += max(w.free.files-before.files, before.files-w.free.files)
	if may := w.allowance(); w.moved.bytes < (may.bytes-w.written.bytes)/4 && w.moved.files < (may.files-w.written.files)/4 {
		return false
	}
	w.written, w.moved = w.measure(), amount{}
	may := w.allowance()
	return w.written.bytes >= may.bytes || w.written.files >= may.files
}

// measure adds up the files that changed since the start, with those that are deleted and still open.
func (w *diskWatch) measure() (sum amount) {
	counted := map[uint64]bool{}
	add := func(stat *unix.Stat_t) {
		if stat.Ctim.Nano() < w.since.UnixNano() || counted[stat.Ino] {
			return
		}
		if stat.Nlink != 1 {
			counted[stat.Ino] = true
		}
		sum.bytes, sum.files = sum.bytes+max(stat.Blocks*512, leastFileSize), sum.files+1
	}
	var stat, folder unix.Stat_t
	hidden := false
	for _, dir := range w.dirs {
		_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
			if err == nil {
				err = unix.Lstat(name, &stat)
			}
			if hidden = hidden || err != nil && !errors.Is(err, fs.ErrNotExist); err == nil {
				add(&stat)
			}
			return nil
		})
	}
	_ = unix.Stat(w.dirs[0], &folder)
	first := w.first()
	for _, process := range processesIn(first) {
		open, _ := process.FileDescriptors()
		for _, fd := range open {
			if unix.Stat(fmt.Sprintf("%s/%d/fd/%d", innerProc(first), process.PID, fd), &stat) == nil && stat.Nlink == 0 && stat.Dev == folder.Dev {
				add(&stat)
			}
		}
	}
	// A command can close a folder to its own user. Then all the room that has gone counts as its doing.
	if hidden {
		sum = amount{max(sum.bytes, w.freeAtStart.bytes-w.free.bytes), max(sum.files, w.freeAtStart.files-w.free.files)}
	}
	return sum
}
