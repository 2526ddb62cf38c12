package disk

import (
	"io"
	"os"
)

// maxLog is the size from which a log starts afresh.
const maxLog = 16 << 20

// CapLog moves the end of a log that has grown too large to path.1, and empties it. The file stays the same one, so
// that processes which append to it need not know.
func CapLog(path string) {
	info, err := os.Stat(path)
	if err != nil || info.Size() <= maxLog {
		return
	}
	log, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer log.Close()
	if older, err := os.OpenFile(path+".1", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		_, _ = io.Copy(older, io.NewSectionReader(log, info.Size()-maxLog, 2*maxLog))
		_ = older.Close()
	}
	_ = log.Truncate(0)
}
