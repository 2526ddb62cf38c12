package workspace

import (
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const watchedEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
	unix.IN_MOVE | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_ONLYDIR

// watcher lets a snapshot skip the folders in which nothing happened, so that its cost follows the
// change and not the tree. The kernel queues an event before the call that caused it returns.
// Whatever goes wrong, such as the limit on watches, only means that more folders are looked at.
type watcher struct {
	fd      int
	folders map[int32]*node
}

// watch is called before a folder is read, and reports whether its next change will be heard of.
func (w *watcher) watch(dir *os.Root, n *node) bool {
	if w.folders == nil {
		w.folders = map[int32]*node{}
		w.fd, _ = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	}
	opened, err := dir.Open(".")
	if err != nil {
		return false
	}
	defer opened.Close()
	id, err := unix.InotifyAddWatch(w.fd, fmt.Sprint("/proc/self/fd/", opened.Fd()), watchedEvents)
	if err == nil {
		w.folders[int32(id)] = n
	}
	return err == nil
}

// drain disturbs the folders that had an event, or all of them if events were dropped.
func (w *watcher) drain() {
	buffer := make([]byte, 16<<10)
	// A background process may never stop writing; the queue holds less than this.
	for reads := 0; len(w.folders) > 0; reads++ {
		size, err := unix.Read(w.fd, buffer)
		if err == unix.EAGAIN {
			return
		}
		lost := err != nil || reads == 1000
		for events := buffer[:max(size, 0)]; len(events) >= unix.SizeofInotifyEvent; {
			id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			if w.folders[id].disturb(); mask&unix.IN_IGNORED != 0 {
				delete(w.folders, id)
			}
			lost = lost || mask&unix.IN_Q_OVERFLOW != 0
			events = events[unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:]):]
		}
		if lost {
			w.close()
		}
	}
}

// close forgets everything, so the next snapshot looks at every folder.
func (w *watcher) close() {
	if w.folders == nil {
		return
	}
	for _, n := range w.folders {
		n.disturb()
	}
	_ = unix.Close(w.fd)
	w.folders = nil
}
