package runs

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	historypb "go.temporal.io/api/history/v1"
	"google.golang.org/protobuf/proto"

	"hydranet/internal/disk"
	"hydranet/internal/store"
)

// segmentPath names a closed segment: Temporal's own History message, gzipped. v1 is that format.
func segmentPath(run store.Run, segment int) string {
	return filepath.Join(run.HistoryDir(), fmt.Sprintf("%06d.v1.pb.gz", segment))
}

// ReadSegment reads an archived segment of a history.
func ReadSegment(path string) (*historypb.History, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	history := &historypb.History{}
	unzipped, err := gzip.NewReader(f)
	if err == nil {
		var data []byte
		if data, err = io.ReadAll(unzipped); err == nil {
			err = proto.Unmarshal(data, history)
		}
	}
	if events := history.GetEvents(); err == nil && (len(events) == 0 || !closes(events[len(events)-1])) {
		err = errors.New("it does not end where a segment does")
	}
	if err != nil {
		return nil, &disk.Damage{Path: path, Cause: err, Remedy: "restore it from a backup; without one, remove it, and `hydra resume` rebuilds the history from the run's stored steps"}
	}
	return history, nil
}

// WriteSegment stores a history as ReadSegment reads it.
func WriteSegment(path string, history *historypb.History) error {
	data, err := proto.Marshal(history)
	if err != nil {
		return err
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err = w.Write(data); errors.Join(err, w.Close()) != nil {
		return err
	}
	return disk.Write(path, zipped.Bytes())
}

// Closed reports whether the archive shows a run's end. It asks no engine, so it may miss an end that nobody has read yet.
func (s *Service) Closed(run store.Run) bool {
	last := 0
	for ; ; last++ {
		if _, err := os.Stat(segmentPath(run, last+1)); err != nil {
			break
		}
	}
	history, err := ReadSegment(segmentPath(run, last))
	return err == nil && !goesOn(history)
}
