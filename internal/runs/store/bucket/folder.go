package bucket

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"hydranet/internal/disk"
)

// The files in which a folder records what its log holds.
const (
	ledgerFile = ".bucket.json"
	lockFile   = ".bucket.lock"
)

// removed is the type of an archive's entry for a name that has gone.
const removed = tar.TypeChar

// Folder is a folder on this machine, and the name of its log.
type Folder struct {
	Dir, Log string
	// Keeps picks the files and folders, by their path in it. Names with a dot in front, and locks, are never kept.
	Keeps func(name string) bool
}

// stamp tells a file from its earlier versions. That of a folder is zero.
type stamp struct {
	Size, Time int64 `json:",omitempty"`
}

// ledger is what the objects before Next add up to, if Writer is still this machine's.
type ledger struct {
	Writer string           `json:"writer"`
	Next   int              `json:"next"`
	Files  map[string]stamp `json:"files"`
}

// WasSaved reports whether any Save of the folder has succeeded.
func (f Folder) WasSaved() bool {
	_, err := os.Stat(filepath.Join(f.Dir, ledgerFile))
	return err == nil
}

// readLedger takes one that is lost for empty. The log then gets everything again, after its last object.
func (f Folder) readLedger(writer string) ledger {
	var l ledger
	if data, _ := os.ReadFile(filepath.Join(f.Dir, ledgerFile)); json.Unmarshal(data, &l) != nil || l.Writer != writer {
		return ledger{Writer: writer}
	}
	return l
}

func (f Folder) writeLedger(l ledger) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return disk.Write(filepath.Join(f.Dir, ledgerFile), data)
}

func (f Folder) scan() (map[string]stamp, error) {
	found := map[string]stamp{}
	return found, fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil:
		case entry.Name()[0] == '.' || entry.Name() == "lock" || path.Ext(name) == ".lock" || !f.Keeps(name):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			found[name] = stamp{}
		case entry.Type().IsRegular():
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				found[name] = stamp{info.Size(), info.ModTime().UnixNano()}
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// errMoved means that a file was replaced between the scan and the archive.
var errMoved = errors.New("a file has changed meanwhile")

// snapshot scans until two scans agree, so that no file is seen without those that were written before it.
func (f Folder) snapshot(first map[string]stamp) (map[string]stamp, error) {
	for {
		second, err := f.scan()
		if err != nil || maps.Equal(first, second) {
			return second, err
		}
		first = second
	}
}

// archive writes what leads from one snapshot to another.
func (f Folder) archive(to io.Writer, before, now map[string]stamp) error {
	out := tar.NewWriter(to)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, stays := now[name]; !stays {
			if err := out.WriteHeader(&tar.Header{Name: name, Typeflag: removed}); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if was, known := before[name]; !known || was != now[name] {
			if err := f.add(out, name, now[name]); errors.Is(err, fs.ErrNotExist) {
				return errMoved
			} else if err != nil {
				return err
			}
		}
	}
	return out.Close()
}

func (f Folder) add(out *tar.Writer, name string, seen stamp) error {
	if seen == (stamp{}) {
		return out.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: 0o700})
	}
	file, err := os.Open(filepath.Join(f.Dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || (stamp{info.Size(), info.ModTime().UnixNano()}) != seen {
		return errors.Join(err, errMoved)
	}
	if err := out.WriteHeader(&tar.Header{Name: name, Size: seen.Size, ModTime: time.Unix(0, seen.Time), Mode: 0o600, Format: tar.FormatPAX}); err != nil {
		return err
	}
	_, err = io.CopyN(out, file, seen.Size)
	return err
}

// extract applies an archive. No name in it can lead out of the folder.
func (f Folder) extract(from io.Reader) error {
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for in := tar.NewReader(from); err == nil; {
		var header *tar.Header
		if header, err = in.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch header.Typeflag {
		case removed:
			err = root.RemoveAll(header.Name)
		case tar.TypeDir:
			err = root.MkdirAll(header.Name, 0o700)
		default:
			err = writeFile(root, header, in)
		}
	}
	return err
}

func writeFile(root *os.Root, header *tar.Header, content io.Reader) error {
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close(), root.Chtimes(header.Name, time.Time{}, header.ModTime))
}
