package retrieval

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/errgroup"

	"hydranet/internal/fault"
)

// Folder is a Source on disk, as it was when scanned: the regular files that git would not ignore.
// It need not be a repository.
type Folder struct {
	// Root is absolute. Ignored lists ignored files, and ignored folders with a final slash.
	Root    string
	Ignored []string

	files []File
	// stamps are the times of change of the files whose hashes can be trusted while those stay the same.
	stamps map[string]stamp
}

type stamp struct {
	File
	changed time.Time
}

// ScanFolder lists and hashes the files under dir.
func ScanFolder(ctx context.Context, dir string) (*Folder, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() {
		return nil, fault.New("%s is not a folder", dir).Remedy("name the project's folder with {repo}")
	}
	return (&Folder{Root: root}).Rescan(ctx)
}

// Rescan returns the folder as it is now. It reads only the files that have changed.
func (f *Folder) Rescan(ctx context.Context) (*Folder, error) {
	now := &Folder{Root: f.Root, stamps: map[string]stamp{}}
	// A file written again within one tick of the clock would keep its stamp, so a recent one earns none.
	settled := time.Now().Add(-2 * time.Second)
	var found listing
	if err := found.add(ctx, f.Root, ""); err != nil {
		return nil, err
	}
	slices.Sort(found.paths)
	paths := slices.Compact(found.paths) // git lists a file in conflict once for each side
	stamps := make([]stamp, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for start := 0; start < len(paths); start += batchSize {
		group.Go(func() error {
			for i := start; i < min(start+batchSize, len(paths)) && ctx.Err() == nil; i++ {
				stamps[i] = f.stampOf(paths[i])
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, s := range stamps {
		if s.Path == "" {
			continue
		}
		if now.files = append(now.files, s.File); s.changed.Before(settled) && s.Hash != "" {
			now.stamps[s.Path] = s
		}
	}
	now.Ignored = found.ignored
	return now, nil
}

// stampOf gives no path for what is gone or no regular file, and no hash for what need not or cannot be read.
func (f *Folder) stampOf(path string) stamp {
	info, err := os.Lstat(filepath.Join(f.Root, path))
	if err != nil || !info.Mode().IsRegular() {
		return stamp{}
	}
	s := stamp{File{Path: path, Size: info.Size()}, info.ModTime()}
	if old, ok := f.stamps[path]; ok && old.Size == s.Size && old.changed.Equal(s.changed) {
		return old
	}
	if skipByPath(s.File) == "" {
		if content, err := f.read(path); err == nil {
			s.Hash = blobID(content)
		}
	}
	return s
}

// read follows no link out of the folder.
func (f *Folder) read(path string) ([]byte, error) {
	root, err := os.OpenRoot(f.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(path)
}

func blobID(content []byte) string {
	return plumbing.ComputeHash(plumbing.BlobObject, content).String()
}

// Files implements Source.
func (f *Folder) Files() []File { return f.files }

// Read implements Source. Content that no longer has its hash is refused, or it would be cached under the wrong one.
func (f *Folder) Read(file File) ([]byte, error) {
	content, err := f.read(file.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && blobID(content) != file.Hash {
		return nil, fault.New("it changed while it was being indexed").Remedy("run the command again")
	}
	return content, err
}

// Relative spells a path from the root. It also accepts an absolute path, or one from the current folder, as a shell completes them.
func (f *Folder) Relative(path string) string {
	if _, err := filepath.EvalSymlinks(filepath.Join(f.Root, path)); err != nil || filepath.IsAbs(path) {
		absolute, _ := filepath.Abs(path)
		resolved, _ := filepath.EvalSymlinks(absolute)
		if inside, err := filepath.Rel(f.Root, resolved); err == nil && filepath.IsLocal(inside) {
			path = inside
		}
	}
	return filepath.ToSlash(filepath.Clean(path))
}
