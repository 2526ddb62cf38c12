package lang

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// Pinned returns the version in the first of the files that has one, or else in asdf's list. It looks in a folder,
// and then in those above it.
func (t Tree) Pinned(dir, tool string, files ...string) string {
	const number = `v?(\d+(?:\.\d+){0,2})\s*$`
	for _, dir := range Upwards(dir) {
		for _, name := range files {
			if found := FirstGroup(`(?m)^`+number, t.Read(path.Join(dir, name))); found != "" {
				return found
			}
		}
		if found := FirstGroup(`(?m)^`+tool+`\s+`+number, t.Read(path.Join(dir, ".tool-versions"))); found != "" {
			return found
		}
	}
	return ""
}

// InstalledRuntimes finds the versions that version managers keep, the newest first. Each pattern matches the
// folders of installations, with one * where the version stands. The program must be in their bin.
func InstalledRuntimes(program string, patterns ...string) []Runtime {
	var found []Runtime
	for _, pattern := range patterns {
		before, _, _ := strings.Cut(pattern, "*")
		names, _ := filepath.Glob(filepath.Join(pattern, "bin", program))
		for _, name := range names {
			version := FirstGroup(`^v?(\d+\.\d+\.\d+)(/|-linux)`, strings.TrimPrefix(name, before))
			if version != "" && filepath.IsAbs(name) {
				found = append(found, Runtime{version, filepath.Dir(name)})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Runtime) int { return semver.Compare("v"+b.Version, "v"+a.Version) })
	return found
}

// InHome returns the path of something in the user's home folder.
func InHome(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, name)
}

// UserSetting returns the first value of a key in files of "key = value" lines.
func UserSetting(key string, files ...string) string {
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if value := FirstGroup(`(?m)^`+key+`\s*=[ \t]*(\S+)`, string(text)); value != "" {
			return value
		}
	}
	return ""
}

// SetVariables returns NAME=value for each of the names that lookup has a value for.
func SetVariables(lookup func(name string) string, names ...string) (env []string) {
	for _, name := range names {
		if value := lookup(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// IsRealDir is false for a path through a link, which a repository could aim at any folder of the host.
func IsRealDir(checkout, name string) bool {
	root, err := filepath.EvalSymlinks(checkout)
	if err != nil || checkout == "" {
		return false
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil || resolved != filepath.Join(root, name) {
		return false
	}
	info, err := os.Stat(resolved)
	return err == nil && info.IsDir()
}

// LinkChain returns every path that a link passes through, without the link itself.
func LinkChain(name string) []string {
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
