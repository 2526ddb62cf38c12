package sandbox

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
)

// systemDirs are visible in every bubblewrap sandbox.
var systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"}

// systemSettings is the part of /etc that toolchains need. The rest may hold proxies' and registries' passwords.
var systemSettings = []string{
	"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*", "localtime", "timezone", "os-release",
	"debian_version", "mime.types", "protocols", "services", "fonts", "terminfo", "python3*", "java*", "perl",
	"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/tls/certs", "pki/ca-trust", "crypto-policies",
	"postgresql-common",
}

// InSystem reports whether a bubblewrap sandbox sees the host path without a Mount.
func InSystem(name string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return Within(name, dir) })
}

// layout builds bwrap's arguments, in the order in which it applies them.
type layout struct {
	args []string
	made map[string]bool
	// sized is whether bwrap can limit scratch space, and scratchSize the limit for a Mount.
	sized       bool
	scratchSize int64
}

func (l *layout) add(args ...string) { l.args = append(l.args, args...) }

// parents makes the folders above target. Left to bwrap they would be closed to all but root.
func (l *layout) parents(target string) {
	dir := path.Dir(target)
	if dir == "/" || dir == "/tmp" || l.made[dir] || InSystem(dir) || Within(dir, Workspace) {
		return
	}
	l.parents(dir)
	l.made[dir] = true
	l.add("--perms", "0755", "--dir", dir)
}

func (l *layout) bind(mount Mount) {
	l.parents(mount.Target)
	switch {
	case mount.Source == "":
		l.scratch(mount.Target, l.scratchSize)
	case mount.Writable:
		l.add("--bind", mount.Source, mount.Target)
	default:
		l.add("--ro-bind", mount.Source, mount.Target)
	}
}

func (l *layout) scratch(target string, size int64) {
	l.parents(target)
	l.add("--perms", "1777")
	if l.sized {
		l.add("--size", strconv.FormatInt(size, 10))
	}
	l.add("--tmpfs", target)
}

func (l *layout) system(descriptorOf func(text string) string) {
	for _, dir := range systemDirs {
		if target, err := os.Readlink(dir); err == nil {
			l.parents(dir)
			l.add("--symlink", target, dir)
		} else if _, err := os.Stat(dir); err == nil {
			l.bind(Mount{Source: dir, Target: dir})
		}
	}
	for _, pattern := range systemSettings {
		names, _ := filepath.Glob("/etc/" + pattern)
		for _, name := range names {
			l.parents(name)
			l.add("--ro-bind-try", name, name)
		}
	}
	// These stand in for the host's own files, which name its users and neighbours.
	uid, gid := HostUser()
	for _, file := range []struct{ name, text string }{
		{"/etc/passwd", fmt.Sprintf("root:x:0:0::/root:/bin/sh\nhydra:x:%d:%d::/tmp/home:/bin/sh\n", uid, gid)},
		{"/etc/group", fmt.Sprintf("root:x:0:\nhydra:x:%d:\n", gid)},
		{"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
		{"/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"},
	} {
		l.parents(file.name)
		l.add("--perms", "0644", "--file", descriptorOf(file.text), file.name)
	}
}

// arguments returns bwrap's command line. descriptorOf gives the number of a descriptor from which bwrap can read a text.
func (b *Bubblewrap) arguments(spec Spec, descriptorOf func(text string) string) []string {
	l := layout{made: map[string]bool{}, sized: b.sizesScratch, scratchSize: spec.Limits.Scratch}
	l.add("--setenv", ownerVariable, spec.Owner.label(), "--setenv", "PATH", systemPath, "--info-fd", "3",
		"--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox",
		"--as-pid-1", "--die-with-parent")
	// Otherwise a script's "kill 0" would reach bwrap itself, which shares its process group.
	l.add("--new-session")
	if filter := keepCores(spec.Limits); filter != "" {
		l.add("--seccomp", descriptorOf(filter))
	}
	if b.setpriv == "" {
		l.add("--unshare-user")
	}
	l.system(descriptorOf)
	l.add("--proc", "/proc", "--dev", "/dev")
	l.scratch("/tmp", spec.Limits.Scratch)
	l.scratch("/dev/shm", spec.Limits.Scratch)
	l.scratch(controlDir, controlSize)
	l.bind(Mount{Source: spec.Dir, Target: Workspace, Writable: true})
	for _, mount := range spec.Mounts {
		l.bind(mount)
	}
	for _, alias := range spec.Aliases {
		l.alias(alias, spec)
	}
	l.add("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", Workspace, "--")
	if b.setpriv != "" {
		// As root, bwrap's --uid would only relabel root. So it mounts as root, and setpriv really drops it.
		id := strconv.Itoa(nobody)
		l.add(b.setpriv, "--reuid", id, "--regid", id, "--clear-groups", "--bounding-set", "-all",
			"--inh-caps", "-all", "--no-new-privs")
	}
	return append(l.args, "/bin/sh")
}

func (l *layout) alias(alias string, spec Spec) {
	switch {
	case Within(alias, Workspace) || Within(Workspace, alias) || alias == "/tmp" || l.made[alias]:
		// The path is taken by something that the sandbox needs more.
	case InSystem(alias):
		// No link can be made in a read-only folder, so cover what is there.
		l.add("--bind", spec.Dir, alias)
		for _, mount := range spec.Mounts {
			if Within(mount.Target, Workspace) {
				mount.Target = alias + mount.Target[len(Workspace):]
				l.bind(mount)
			}
		}
	default:
		l.parents(alias)
		l.add("--symlink", Workspace, alias)
	}
}
