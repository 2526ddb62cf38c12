package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"hydranet/internal/fault"
)

// Within reports whether name is dir or lies below it. Both are clean, absolute paths.
func Within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// prepared checks a spec, fills in its defaults, and makes the mount points that lie in the working folder.
func (s Spec) prepared() (Spec, error) {
	s.Limits = s.Limits.withDefaults()
	dir, err := filepath.Abs(s.Dir)
	if err != nil || s.Dir == "" {
		return s, fault.New("a sandbox has no working folder").Remedy("give it the path of one")
	}
	s.Dir = dir
	root, err := os.OpenRoot(dir)
	if err != nil {
		return s, fault.New("cannot open the working folder: %w", err).Remedy("check that it exists")
	}
	defer root.Close()
	if err := checkSource(dir); err != nil {
		return s, err
	}
	var mounts []Mount
	for _, mount := range s.Mounts {
		if mount.Source != "" {
			if err := checkSource(mount.Source); err != nil {
				return s, err
			}
		}
		name, inside := strings.CutPrefix(mount.Target, Workspace+"/")
		if !inside || makeMountPoint(root, name) {
			mounts = append(mounts, mount)
		}
	}
	s.Mounts = mounts
	return s, nil
}

// checkSource refuses what would undo the sandbox: a folder that holds the user's home, or a socket.
func checkSource(source string) error {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return fault.New("cannot mount %s: %w", source, err).Remedy("restore it, or start a new run")
	}
	home, _ := os.UserHomeDir()
	if real, err := filepath.EvalSymlinks(home); err == nil {
		home = real
	}
	if resolved == "/" || resolved == "/run" || resolved == "/var" || Within(home, resolved) {
		return fault.New("refusing to mount %s, which would expose the host", source).Remedy("name a narrower folder")
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return fault.New("refusing to mount %s, which is a socket or a device", source).Remedy("name a file or a folder")
	}
	return nil
}

// makeMountPoint makes a folder for the sandbox's user, since the back ends would make it as root and follow
// links on the way. It fails where the tree has put a link or a file there, and then the tree wins.
func makeMountPoint(root *os.Root, name string) bool {
	at := ""
	for part := range strings.SplitSeq(name, "/") {
		at = path.Join(at, part)
		info, err := root.Lstat(at)
		if errors.Is(err, fs.ErrNotExist) {
			uid, gid := HostUser()
			if root.Mkdir(at, 0o755) != nil || (os.Geteuid() == 0 && root.Lchown(at, uid, gid) != nil) {
				return false
			}
		} else if err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

// Adopt hands a tree to the user that commands run as. It has nothing to do unless hydra is root.
func Adopt(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	uid, gid := HostUser()
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error { return cmp.Or(err, os.Lchown(name, uid, gid)) })
	if err != nil {
		return fault.New("cannot hand the working folder to the sandbox's user: %w", err).
			Remedy("put HYDRA_HOME on a local file system, or run hydra as an ordinary user")
	}
	return nil
}
