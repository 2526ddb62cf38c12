package mesh

import (
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"hydranet/internal/disk"
)

// cleaner waits for the end of its input, which comes however the node dies. The node's sandboxes end at the same
// moment, and may write for a little longer.
const cleaner = `read -r _; for pause in 0 1 2 5 10; do sleep $pause; chmod -R u+rwX "$1"; rm -rf "$1" && break; done`

// workFolder holds every temporary folder of one node process, and outlives it by a moment at most.
type workFolder struct {
	dir     string
	cleaner *exec.Cmd
	stdin   io.Closer
}

// newWorkFolder also removes what a crash of the whole machine has left. The caller holds the node's lock.
func newWorkFolder(parent string) (*workFolder, error) {
	left, _ := os.ReadDir(parent)
	for _, entry := range left {
		_ = disk.RemoveAll(filepath.Join(parent, entry.Name()))
	}
	w := &workFolder{dir: filepath.Join(parent, rand.Text()[:8])}
	w.cleaner = exec.Command("/bin/sh", "-c", cleaner, "hydra-cleaner", w.dir)
	w.cleaner.Dir, w.cleaner.Env, w.cleaner.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setsid: true}
	var err error
	if w.stdin, err = w.cleaner.StdinPipe(); err != nil {
		return nil, err
	}
	return w, w.cleaner.Start()
}

// lend names a folder that does not exist yet.
func (w *workFolder) lend() (dir string, remove func()) {
	dir = filepath.Join(w.dir, rand.Text()[:8])
	return dir, func() { _ = disk.RemoveAll(dir) }
}

func (w *workFolder) close() {
	_ = w.stdin.Close()
	_ = w.cleaner.Wait()
}

func (w *workFolder) inUse() bool {
	entries, _ := os.ReadDir(w.dir)
	return len(entries) > 0
}
