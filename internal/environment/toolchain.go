package environment

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/sandbox"
)

// installed is what the user has already installed in the checkout, as paths relative to it.
type installed struct {
	venv        string
	nodeModules []string
}

func findInstalled(repo string, project Project) installed {
	var found installed
	for _, name := range []string{".venv", "venv", "env", ".env"} {
		if found.venv == "" && isRealDir(repo, name) && exists(filepath.Join(repo, name, "pyvenv.cfg")) {
			found.venv = name
		}
	}
	for _, dir := range project.nodePackages {
		if name := path.Join(dir, "node_modules"); isRealDir(repo, name) {
			found.nodeModules = append(found.nodeModules, name)
		}
	}
	return found
}

// isRealDir is false for a path through a link, which a repository could aim at any folder of the host.
func isRealDir(repo, name string) bool {
	resolved, err := filepath.EvalSymlinks(filepath.Join(repo, name))
	if err != nil || resolved != filepath.Join(resolve(repo), name) {
		return false
	}
	info, err := os.Stat(resolved)
	return err == nil && info.IsDir()
}

// toolchains is the part of the host that a bubblewrap sandbox sees besides the system.
type toolchains struct {
	mounts []sandbox.Mount
	path   []string
	env    []string

	home, repo string
	// private folders are never shown, not even as part of a larger one.
	private []string
}

// programs mark a folder on PATH as a toolchain. Other folders, such as one of personal scripts, stay hidden.
var programs = []string{
	"python3", "python", "pytest", "uv", "poetry", "tox", "node", "npm", "pnpm", "yarn", "jest", "vitest",
	"go", "java", "mvn", "ruby", "make", "gcc", "git", "postgres", "redis-server",
}

// findToolchains reads the user's PATH. It runs nothing, since a repository can steer pyenv and its like.
func findToolchains(repo, venv string, project Project, private []string) toolchains {
	home, _ := os.UserHomeDir()
	t := toolchains{home: resolve(home), repo: repo}
	for _, dir := range append(private, home) {
		if dir != "" {
			t.private = append(t.private, resolve(dir))
		}
	}
	if venv != "" {
		inside := path.Join(sandbox.Workspace, venv)
		t.mounts = append(t.mounts, sandbox.Mount{Source: filepath.Join(repo, venv), Target: inside})
		t.path = append(t.path, inside+"/bin")
		t.env = append(t.env, "VIRTUAL_ENV="+inside)
		// The repository may have written this link, so it is followed only to what is plainly a Python.
		for _, hop := range linkChain(filepath.Join(repo, venv, "bin", "python")) {
			if prefix := filepath.Dir(filepath.Dir(hop)); matches(prefix, "lib/python3*/os.py") {
				t.show(prefix)
			}
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			t.addPathEntry(filepath.Clean(dir), project)
		}
	}
	return t
}

func (t *toolchains) addPathEntry(dir string, project Project) {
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
	if root := filepath.Dir(dir); filepath.Base(dir) == "shims" {
		// A shim costs a tenth of a second on every call, so the interpreter that it would pick goes first.
		if bin := pyenvChoice(root, project.Runtime, project.Language); bin != "" {
			t.path = append(t.path, bin)
		}
	}
	t.path = append(t.path, dir)
	for _, program := range found {
		for _, hop := range linkChain(program) {
			t.show(t.installation(filepath.Dir(hop)))
		}
	}
	if base := filepath.Join(t.home, ".local"); dir == filepath.Join(base, "bin") {
		sites, _ := filepath.Glob(filepath.Join(base, "lib", "python3*"))
		for _, site := range sites {
			t.show(site)
		}
		t.env = append(t.env, "PYTHONUSERBASE="+base)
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

// pyenvChoice returns the bin folder of the Python that pyenv would pick, or "".
func pyenvChoice(root, pinned string, language Language) string {
	if language != Python {
		pinned = ""
	}
	global, _ := os.ReadFile(filepath.Join(root, "version"))
	for _, wanted := range []string{os.Getenv("PYENV_VERSION"), pinned, string(global)} {
		names := strings.FieldsFunc(wanted, func(r rune) bool { return r == ':' || r <= ' ' })
		if len(names) == 0 || strings.ContainsAny(names[0], "/*?[") {
			continue
		}
		exact, _ := filepath.Glob(filepath.Join(root, "versions", names[0], "bin", "python"))
		patches, _ := filepath.Glob(filepath.Join(root, "versions", names[0]+".*", "bin", "python"))
		slices.SortFunc(patches, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(b, a)) })
		if found := append(exact, patches...); len(found) > 0 {
			return filepath.Dir(found[0])
		}
	}
	return ""
}

// linkChain returns every path that a link passes through, without the link itself.
func linkChain(name string) []string {
	var hops []string
	for range 16 {
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(name), target)
		}
		name = filepath.Clean(target)
		hops = append(hops, name)
	}
	return hops
}

// packageStamps changes when a package is installed into, or removed from, anything that the sandbox sees.
func packageStamps(env Environment) []string {
	var roots []string
	for _, mount := range env.Mounts {
		if mount.Source != "" {
			roots = append(roots, mount.Source)
		}
	}
	if env.Backend == sandbox.BackendBubblewrap {
		roots = append(roots, "/usr", "/usr/local")
	}
	var stamps []string
	for _, root := range roots {
		for _, pattern := range []string{
			".", "bin", "site-packages", "lib/python3*/*-packages", "versions/*/lib/python3*/site-packages",
			"lib/node_modules", ".package-lock.json", ".modules.yaml", ".yarn-integrity",
		} {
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

func matches(dir, pattern string) bool {
	names, _ := filepath.Glob(filepath.Join(dir, pattern))
	return len(names) > 0
}

// resolve follows links where it can.
func resolve(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
