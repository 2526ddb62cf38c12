package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Within reports whether name is dir or lies below it. Both are clean, absolute paths.
func Within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// prepared checks a spec, fills in its defaults, and makes the mount points that lie in the working folder.
func (s Spec) prepared() (Spec, error) {
	s.Limits = s.Limits.WithDefaults()
	dir, err := filepath.Abs(s.Dir)
	if err != nil || s.Dir == "" {
		return s, errors.New("a sandbox has no working folder\n  give it the path of one")
	}
	s.Dir = dir
	root, err := os.OpenRoot(dir)
	if err != nil {
		return s, fmt.Errorf("cannot open the working folder: %w\n  check that it exists", err)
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
		return fmt.Errorf("cannot mount %s: %w\n  restore it, or start a new run", source, err)
	}
	home, _ := os.UserHomeDir()
	if real, err := filepath.EvalSymlinks(home); err == nil {
		home = real
	}
	if resolved == "/" || resolved == "/run" || resolved == "/var" || Within(home, resolved) {
		return fmt.Errorf("refusing to mount %s, which would expose the host\n  name a narrower folder", source)
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return fmt.Errorf("refusing to mount %s, which is a socket or a device\n  name a file or a folder", source)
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
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(name, uid, gid)
	})
	if err != nil {
		return fmt.Errorf("cannot hand the working folder to the sandbox's user: %w\n"+
			"  put HYDRA_HOME on a local file system, or run hydra as an ordinary user", err)
	}
	return nil
}
