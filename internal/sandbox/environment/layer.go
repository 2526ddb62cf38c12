package environment

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
)

// layer is the folder that keeps what one set-up, or one build of the base, wrote. A repository's code wrote it, so
// no link in it is followed.
type layer string

// outside is what sandboxes see outside the workspace, and files what was added to the workspace.
func (l layer) outside() string { return filepath.Join(string(l), "deps") }
func (l layer) files() string   { return filepath.Join(string(l), "files") }
func (l layer) index() string   { return filepath.Join(string(l), "index.json") }

// sources is the file that says which contents set-up has built.
func (l layer) sources() string { return filepath.Join(string(l), "sources.json") }

// work is the copy of the base in which a layer is made.
func (l layer) work() string { return filepath.Join(string(l), "work") }

// contents describes a layer.
type contents struct {
	// Packages are the folders of installed packages in the workspace, and Generated the other new paths.
	Packages  []string `json:"packages"`
	Generated []string `json:"generated"`
	// Tools are the runtimes after set-up, which may have fetched one.
	Tools []string `json:"tools,omitempty"`
	// Failure says which steps failed, with their last output.
	Failure string `json:"failure,omitempty"`
	Read    reads  `json:"read,omitzero"`
}

func (p preparation) layer(name string) layer { return layer(filepath.Join(p.CacheDir, name)) }

// cachedLayer returns the layer that find names. If there is none, fill makes one from a draft that holds a copy of
// the base, and returns its name. Calls with the same key take turns.
func (p preparation) cachedLayer(ctx context.Context, key string, find func() string, fill func(draft layer) (string, error)) (_ layer, found contents, err error) {
	if p.CacheDir == "" {
		return "", found, errNoCache
	}
	if err := os.MkdirAll(p.CacheDir, 0o700); err != nil {
		return "", found, err
	}
	if err := p.Holds.Add(string(p.layer(key))); err != nil { // for its lock and its draft
		return "", found, err
	}
	// Runs that start together do the work once.
	lock := flock.New(string(p.layer(key + ".lock")))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", found, err
	}
	if name := find(); name != "" {
		if err := p.Holds.Add(string(p.layer(name))); err != nil {
			return "", found, err
		} else if exists(string(p.layer(name))) {
			return p.layer(name).read()
		}
	}
	draft := p.layer(key + ".draft")
	if err := disk.RemoveAll(string(draft)); err != nil {
		return "", found, err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(string(draft))) }()
	if err := errors.Join(mirror(p.Dir, draft.work(), 0), os.Mkdir(draft.outside(), 0o755), sandbox.Adopt(draft.outside())); err != nil {
		return "", found, fault.New("cannot copy the project for set-up: %w", err).Remedy("check the free space in HYDRA_HOME")
	}
	name, err := fill(draft)
	if err == nil {
		err = p.Holds.Add(string(p.layer(name)))
	}
	if err != nil {
		return "", found, err
	}
	// The layer gets its name last, so a crash leaves only a draft.
	if err := os.Rename(string(draft), string(p.layer(name))); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", found, err
	}
	return p.layer(name).read()
}

var errNoCache = fault.New("there is no folder to keep dependencies in").Remedy("set HYDRA_HOME")

func (l layer) read() (_ layer, found contents, err error) {
	text, err := os.ReadFile(l.index())
	if err = errors.Join(err, json.Unmarshal(text, &found)); err != nil {
		err = fault.New("the installed dependencies are damaged: %w", err).Remedy("remove %s", l)
	}
	return l, found, err
}

// added returns the topmost paths of the draft's copy that are not in base, which is a folder too. It leaves out
// the folders on which something was mounted. Caches are kept as installed packages are.
func (l layer) added(base string, mounted []string, caches ...string) (found contents, err error) {
	err = fs.WalkDir(os.DirFS(l.work()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ".git" || entry.Name() == "__pycache__" || slices.Contains(mounted, name):
		case holds(base, name):
			return nil
		case entry.IsDir() && slices.Contains(caches, name),
			entry.IsDir() && slices.ContainsFunc(languages.All, func(l lang.Language) bool { return slices.Contains(l.Traits().PackageFolders, entry.Name()) }):
			found.Packages = append(found.Packages, name)
		default:
			found.Generated = append(found.Generated, name)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return found, err
}

func holds(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// keep moves what was added to the draft's copy into the layer, and drops the rest of the copy.
func (l layer) keep(found contents) (err error) {
	for _, name := range slices.Concat(found.Packages, found.Generated) {
		target := filepath.Join(l.files(), name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o755), os.Rename(filepath.Join(l.work(), name), target))
	}
	text, _ := json.Marshal(found)
	if err = errors.Join(err, os.WriteFile(l.index(), text, 0o600), disk.RemoveAll(l.work())); err != nil {
		return fault.New("cannot keep what set-up made: %w", err).Remedy("check the free space in HYDRA_HOME")
	}
	return nil
}

// addTo gives env the layer, with its outer part at target. Where the tree in dir has a path of its own, the tree wins.
func (l layer) addTo(env Environment, found contents, target, dir string) Environment {
	inTree := func(name string) bool { return holds(dir, name) }
	env.Mounts = append(slices.Clone(env.Mounts), sandbox.Mount{Source: l.outside(), Target: target})
	env.Packages = slices.Concat(env.Packages, inWorkspace(l.files(), slices.DeleteFunc(found.Packages, inTree)))
	if env.Generated, env.GeneratedDir = slices.DeleteFunc(found.Generated, inTree), ""; len(env.Generated) > 0 {
		env.GeneratedDir = l.files()
	}
	return env
}

// inWorkspace shows folders of dir at the same paths in the workspace.
func inWorkspace(dir string, names []string) (mounts []sandbox.Mount) {
	for _, name := range names {
		mounts = append(mounts, sandbox.Mount{Source: filepath.Join(dir, name), Target: path.Join(sandbox.Workspace, name)})
	}
	return mounts
}

// restore copies the files that set-up generated into a working folder. They are copies, so that a build may
// replace them.
func (e Environment) restore(dir string) error {
	if len(e.Generated) == 0 {
		return nil
	}
	from, err := os.OpenRoot(e.GeneratedDir)
	if err != nil {
		return fault.New("the run's installed dependencies are gone: %w", err).Remedy("start a new run")
	}
	defer from.Close()
	to, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range e.Generated {
		// A patch may have removed the folder that the file belongs in, or have put a file of its own there.
		parent, gone := to.Stat(path.Dir(name))
		if _, free := to.Lstat(name); gone != nil || !parent.IsDir() || free == nil {
			continue
		}
		if err := copyEntry(from, to, name); err != nil {
			return fault.New("cannot restore %s, which set-up generated: %w", name, err).Remedy("check the free space in HYDRA_HOME")
		}
	}
	return nil
}
