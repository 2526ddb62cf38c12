package environment

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"hydranet/internal/sandbox"
)

// layer is the folder that keeps what one set-up wrote. A repository's code wrote it, so no link in it is followed.
type layer string

func (l layer) deps() string  { return filepath.Join(string(l), "deps") }
func (l layer) files() string { return filepath.Join(string(l), "files") }
func (l layer) index() string { return filepath.Join(string(l), "index.json") }

// contents lists what set-up added to the workspace. Installed packages are mounted, and the rest is copied.
type contents struct {
	Mounted []string `json:"mounted"`
	Copied  []string `json:"copied"`
}

// toolCaches are the folders in node_modules that test tools insist on writing to.
var toolCaches = []string{".cache", ".vite", ".vite-temp", ".tmp"}

func listPaths(dir string) (map[string]bool, error) {
	paths := map[string]bool{}
	return paths, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		paths[name] = true
		return err
	})
}

// collect moves everything that is new in dir into the layer.
func (l layer) collect(dir string, before map[string]bool) error {
	var found contents
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ".git" || entry.Name() == "__pycache__":
		case before[name]:
			return nil
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".venv"):
			found.Mounted = append(found.Mounted, name)
		default:
			found.Copied = append(found.Copied, name)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(found.Mounted, found.Copied) {
		target := filepath.Join(l.files(), name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.Rename(filepath.Join(dir, name), target)); err != nil {
			return err
		}
	}
	for _, name := range found.Mounted {
		for _, cache := range toolCaches {
			_ = os.Mkdir(filepath.Join(l.files(), name, cache), 0o755) // it may exist
		}
	}
	text, _ := json.Marshal(found)
	return os.WriteFile(l.index(), text, 0o600)
}

// addTo gives env the layer. Where the tree in dir has a path of its own, the tree wins.
func (l layer) addTo(env Environment, dir string) (Environment, error) {
	var found contents
	text, err := os.ReadFile(l.index())
	if err = errors.Join(err, json.Unmarshal(text, &found)); err != nil {
		return env, fmt.Errorf("the installed dependencies are damaged: %w\n  remove %s", err, l)
	}
	inTree := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	env.Mounts = slices.Concat(env.Mounts, []sandbox.Mount{{Source: l.deps(), Target: depsDir}},
		packageMounts(l.files(), slices.DeleteFunc(found.Mounted, inTree)))
	if env.Generated = slices.DeleteFunc(found.Copied, inTree); len(env.Generated) > 0 {
		env.GeneratedDir = l.files()
	}
	return env, nil
}

// packageMounts shows folders of installed packages in the workspace, read-only but for their caches.
func packageMounts(dir string, names []string) []sandbox.Mount {
	var mounts []sandbox.Mount
	for _, name := range names {
		target := path.Join(sandbox.Workspace, name)
		mounts = append(mounts, sandbox.Mount{Source: filepath.Join(dir, name), Target: target})
		for _, cache := range toolCaches {
			if isRealDir(dir, path.Join(name, cache)) {
				mounts = append(mounts, sandbox.Mount{Target: path.Join(target, cache)})
			}
		}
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
		return fmt.Errorf("the run's installed dependencies are gone: %w\n  start a new run", err)
	}
	defer from.Close()
	to, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range e.Generated {
		// A patch may have removed the folder that the file belongs in.
		if parent, err := to.Stat(path.Dir(name)); err != nil || !parent.IsDir() {
			continue
		}
		if err := copyTree(from, to, name); err != nil {
			return fmt.Errorf("cannot restore %s, which set-up generated: %w\n  check the free space in HYDRA_HOME", name, err)
		}
	}
	return nil
}

func copyTree(from, to *os.Root, name string) error {
	if _, err := to.Lstat(name); err == nil {
		return nil
	}
	info, err := from.Lstat(name)
	if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		err = copyDir(from, to, name)
	case info.Mode().IsRegular():
		err = copyFile(from, to, name, info.Mode().Perm())
	case info.Mode()&fs.ModeSymlink != 0:
		var target string
		if target, err = from.Readlink(name); err == nil {
			err = to.Symlink(target, name)
		}
	default:
		return nil
	}
	if uid, gid := sandbox.HostUser(); err == nil && os.Geteuid() == 0 {
		return to.Lchown(name, uid, gid)
	}
	return err
}

func copyDir(from, to *os.Root, name string) error {
	entries, err := fs.ReadDir(from.FS(), name)
	if err = errors.Join(err, to.Mkdir(name, 0o755)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := copyTree(from, to, path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to *os.Root, name string, mode fs.FileMode) error {
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
