package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// settled is how old a file must be before its stamp is trusted to show the next edit.
const settled = 2 * time.Second

// Follower copies the user's checkout again and again, as Copy did once. It reads only the files that have changed.
type Follower struct {
	Repo   *Repository
	Origin Origin

	known map[string]followed
}

type followed struct {
	Entry
	stamp stamp
}

// Await returns the checkout's tree once it differs from another and has stayed the same for a moment, or at the deadline.
func (f *Follower) Await(ctx context.Context, other string, deadline time.Time) (string, error) {
	for last := other; ; {
		began := time.Now()
		tree, err := f.look(ctx)
		if err != nil || tree != other && tree == last || time.Now().After(deadline) {
			return tree, err
		}
		last = tree
		// A large checkout is looked at less often, so that watching takes a tenth of a core at most.
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(min(max(200*time.Millisecond, 9*time.Since(began)), time.Until(deadline))):
		}
	}
}

// look stores the checkout as it is now, and returns its tree.
func (f *Follower) look(ctx context.Context) (string, error) {
	root, err := os.OpenRoot(f.Origin.Root)
	if err != nil {
		return "", err
	}
	defer root.Close()
	var names []string
	for _, prefix := range append([]string{""}, f.Origin.Submodules...) {
		listed, err := git{dir: filepath.Join(f.Origin.Root, prefix)}.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		if err != nil {
			return "", err
		}
		for _, name := range listed {
			names = append(names, path.Join(prefix, name))
		}
	}
	slices.Sort(names)
	known, c := map[string]followed{}, copier{root: root, folders: map[string]bool{".": true}}
	tree, err := f.Repo.edit("", func(to sink) (files []File, _ error) {
		for _, name := range slices.Compact(names) {
			if f.Origin.OutsideSlice(name) || !c.isFolder(path.Dir(name)) {
				continue
			}
			// An unreadable file is left out, since the checkout is never written.
			info, err := root.Lstat(name)
			if err != nil || modeOf(info) == filemode.Dir || modeOf(info) == filemode.Empty || info.Mode()&0o400 == 0 {
				continue
			}
			file, seen := f.known[name]
			if !seen || file.stamp != stampOf(info) {
				content, err := readEntry(root, name, info)
				if err != nil {
					continue // an editor is replacing it; the next look will see the new one
				}
				file = followed{Entry{Mode: modeOf(info)}, stampOf(info)}
				if holds := f.Origin.HoldsSecret; holds != nil && (holds(content) || holds([]byte(name))) {
					file.Entry, err = f.Repo.Lookup(f.Origin.Base.Tree, name)
					file.Entry = file.file()
				} else {
					file.Hash, err = to.put(plumbing.BlobObject, content)
				}
				if err != nil {
					return nil, err
				}
			}
			if files = append(files, File{name, file.Entry}); time.Since(info.ModTime()).Abs() > settled {
				known[name] = file
			}
		}
		return files, nil
	})
	if err == nil {
		f.known = known
	}
	return tree, err
}
