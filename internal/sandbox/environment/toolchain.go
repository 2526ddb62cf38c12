package environment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
)

// toolchains is the part of the host that a bubblewrap sandbox sees besides the system.
type toolchains struct {
	mounts []sandbox.Mount
	path   []string
	env    []string

	home, repo string
	// private folders are never shown, not even as part of a larger one.
	private []string
}

// commonPrograms mark a folder on PATH as a toolchain, as each language's own do. Other folders, such as one of
// personal scripts, stay hidden.
var commonPrograms = []string{"ruby", "make", "gcc", "git", "postgres", "redis-server"}

// findToolchains reads the user's PATH, behind the folders in first. It runs nothing, since a repository can steer
// pyenv and its like.
func findToolchains(repo string, parts []part, first, private []string) toolchains {
	home, _ := os.UserHomeDir()
	t := toolchains{home: resolve(home), repo: repo}
	for _, dir := range append(private, home) {
		if dir != "" {
			t.private = append(t.private, resolve(dir))
		}
	}
	dirs, programs := slices.Clone(first), slices.Clone(commonPrograms)
	for _, each := range parts {
		t.mounts = append(t.mounts, inWorkspace(repo, each.machine.Environments)...)
		for _, folder := range each.machine.Folders {
			if !sandbox.Within(folder, "/etc") {
				t.show(folder)
			} else if exists(folder) {
				t.mounts = append(t.mounts, sandbox.Mount{Source: folder, Target: folder})
			}
		}
		dirs, programs, t.env = append(dirs, each.machine.Path...), append(programs, each.Traits().Programs...), append(t.env, each.machine.Env...)
	}
	own := len(dirs)
	for i, dir := range append(dirs, filepath.SplitList(os.Getenv("PATH"))...) {
		if i < own && sandbox.Within(dir, sandbox.Workspace) {
			t.path = append(t.path, dir)
		} else if filepath.IsAbs(dir) {
			t.addPathEntry(filepath.Clean(dir), programs)
		}
	}
	return t
}

func (t *toolchains) addPathEntry(dir string, programs []string) {
	if slices.Contains(t.path, dir) || !exists(dir) {
		return
	}
	var found []string
	for _, name := range programs {
		if exists(filepath.Join(dir, name)) {
			found = append(found, filepath.Join(dir, name))
		}
	}
	if !sandbox.InSystem(dir) && (len(found) == 0 || !t.show(t.installation(dir))) {
		return
	}
	t.path = append(t.path, dir)
	for _, program := range found {
		for _, hop := range lang.LinkChain(program) {
			t.show(t.installation(filepath.Dir(hop)))
		}
	}
}

// installation returns the folder that the programs in dir need in order to run.
func (t *toolchains) installation(dir string) string {
	if before, _, ok := strings.Cut(dir+"/", "/node_modules/"); ok {
		return before + "/node_modules"
	}
	parent := filepath.Dir(dir)
	shared := t.exposes(parent) || resolve(parent) == filepath.Join(t.home, ".local")
	for _, sign := range []string{"pyvenv.cfg", "lib", "libexec", "versions", "installs", "pkg/tool"} {
		if name := filepath.Base(dir); !shared && (name == "bin" || name == "shims") && exists(filepath.Join(parent, sign)) {
			return parent
		}
	}
	return dir
}

func (t *toolchains) exposes(dir string) bool {
	dir = resolve(dir)
	return dir == "/tmp" || slices.ContainsFunc(t.private, func(private string) bool { return sandbox.Within(private, dir) })
}

// show mounts dir where it is on the host, and reports whether the sandbox will see it there.
func (t *toolchains) show(dir string) bool {
	if sandbox.InSystem(dir) || sandbox.Within(dir, "/etc") {
		return true
	}
	if t.exposes(dir) || sandbox.Within(dir, sandbox.Workspace) {
		return false
	}
	mount := sandbox.Mount{Source: dir, Target: dir}
	if t.repo != "" && sandbox.Within(dir, t.repo) {
		// The checkout's path leads to the workspace, so that is where its folders must be. Only installed
		// packages qualify: anything else there is the workspace's own to provide.
		if !exists(filepath.Join(dir, "pyvenv.cfg")) && filepath.Base(dir) != "node_modules" {
			return true
		}
		mount.Target = sandbox.Workspace + strings.TrimPrefix(dir, t.repo)
	}
	if !slices.ContainsFunc(t.mounts, func(m sandbox.Mount) bool { return sandbox.Within(mount.Target, m.Target) }) {
		t.mounts = slices.DeleteFunc(t.mounts, func(m sandbox.Mount) bool { return sandbox.Within(m.Target, mount.Target) })
		t.mounts = append(t.mounts, mount)
	}
	return true
}

// packageStamps changes when a package is installed into, or removed from, anything that the sandbox sees.
func packageStamps(env Environment) []string {
	var roots []string
	for _, mount := range slices.Concat(env.Mounts, env.Packages) {
		if mount.Source != "" {
			roots = append(roots, mount.Source)
		}
	}
	if env.Backend == sandbox.BackendBubblewrap {
		roots = append(roots, "/usr", "/usr/local")
	}
	patterns := []string{".", "bin", "include"}
	for _, language := range languages.All {
		patterns = append(patterns, language.Traits().Stamps...)
	}
	var stamps []string
	for _, root := range roots {
		for _, pattern := range patterns {
			names, _ := filepath.Glob(filepath.Join(root, pattern))
			for _, name := range names {
				if info, err := os.Stat(name); err == nil {
					stamps = append(stamps, fmt.Sprint(name, info.ModTime().UnixNano()))
				}
			}
		}
	}
	return stamps
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// resolve follows links where it can.
func resolve(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
