package environment

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// watchReads notes what is opened in the folders that dir has now, until the function that it returns is first called.
func watchReads(dir string) (stop func() reads) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return func() reads { return reads{All: true} }
	}
	events := os.NewFile(uintptr(fd), "inotify")
	w := readWatch{watched: map[int32]string{}, files: map[string]bool{}, folders: map[string]bool{}, complete: true}
	// The walk ends before the first watch begins, or its own listing would count.
	var names []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	for _, name := range names {
		id, err := unix.InotifyAddWatch(fd, filepath.Join(dir, name), unix.IN_OPEN|unix.IN_ACCESS|unix.IN_MOVED_FROM|unix.IN_DONT_FOLLOW)
		w.watched[int32(id)], w.complete = name, w.complete && err == nil
	}
	buffer := make([]byte, 256<<10)
	var reading sync.WaitGroup
	reading.Go(func() {
		for size, err := events.Read(buffer); err == nil; size, err = events.Read(buffer) {
			w.note(buffer[:size])
		}
	})
	return sync.OnceValue(func() reads {
		defer events.Close()
		_ = events.SetReadDeadline(time.Now())
		reading.Wait()
		for size, _ := unix.Read(fd, buffer); size > 0; size, _ = unix.Read(fd, buffer) {
			w.note(buffer[:size])
		}
		return concludeReads(w.files, w.folders, w.complete)
	})
}

type readWatch struct {
	watched        map[int32]string
	files, folders map[string]bool
	complete       bool
}

func (w *readWatch) note(events []byte) {
	for len(events) >= unix.SizeofInotifyEvent {
		var event unix.InotifyEvent
		_, _ = binary.Decode(events, binary.NativeEndian, &event)
		end := unix.SizeofInotifyEvent + int(event.Len)
		name := path.Join(w.watched[event.Wd], string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))
		switch isFolder := event.Mask&unix.IN_ISDIR != 0; {
		case event.Mask&unix.IN_Q_OVERFLOW != 0:
			w.complete = false
		case isFolder && event.Mask&unix.IN_MOVED_FROM != 0:
			// A folder of the tree may now be part of the result, with nothing in it opened.
			w.complete = w.complete && !slices.Contains(slices.Collect(maps.Values(w.watched)), name)
		case isFolder && event.Mask&unix.IN_ACCESS != 0:
			w.folders[name] = true
		case !isFolder && event.Mask&(unix.IN_OPEN|unix.IN_MOVED_FROM) != 0:
			w.files[name] = true
		}
		events = events[end:]
	}
}
