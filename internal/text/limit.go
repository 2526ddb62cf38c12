package text

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"hydranet/internal/fault"
)

// Limit is the most that one kind of input may hold.
type Limit struct {
	Megabytes int64
	// Remedy is for input that holds more.
	Remedy string
}

// Check refuses a size past the limit. Name says what has that size.
func (l Limit) Check(name string, bytes int64) error {
	if bytes <= l.Megabytes<<20 {
		return nil
	}
	return fault.New("%s is over %d MB", name, l.Megabytes).Remedy("%s", l.Remedy)
}

// Read reads all of r. It refuses a file by its size, and anything else as soon as it has passed the limit.
func (l Limit) Read(name string, r io.Reader) ([]byte, error) {
	if file, is := r.(*os.File); is {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := l.Check(name, info.Size()); err != nil {
				return nil, err
			}
		}
	}
	raw, err := io.ReadAll(io.LimitReader(r, l.Megabytes<<20+1))
	if err == nil {
		err = l.Check(name, int64(len(raw)))
	}
	return raw, err
}

// ReadFile is Read for a path. A file that cannot be opened is an error with the given remedy.
func (l Limit) ReadFile(path, remedy string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.With(err, "%s", remedy)
	}
	defer file.Close()
	raw, err := l.Read(path, file)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		err = fault.With(err, "%s", remedy)
	}
	return raw, err
}
