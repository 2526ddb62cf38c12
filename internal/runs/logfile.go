package runs

import (
	"os"
	"sync/atomic"

	"hydranet/internal/disk"
)

type logFile struct{ atomic.Pointer[os.File] }

func (l *logFile) Write(p []byte) (int, error) {
	if file := l.Load(); file != nil {
		disk.CapLog(file.Name())
		_, _ = file.Write(p) // a log that cannot be kept is no reason to stop
	}
	return len(p), nil
}

// KeepLog sends Logger's lines to a file until stop is called, unless they go to one already.
func (s *Base) KeepLog(path string) (file *os.File, stop func()) {
	file, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.log.CompareAndSwap(nil, file)
	return file, func() { s.log.CompareAndSwap(file, nil); _ = file.Close() }
}
