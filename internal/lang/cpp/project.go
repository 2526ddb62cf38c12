package cpp

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

const manifest = "CMakeLists.txt"

var (
	comment      = regexp.MustCompile(`(?m)#.*$`)
	projectName  = regexp.MustCompile(`(?i)\bproject\s*\(\s*"?([^\s")]+)`)
	enablesTests = regexp.MustCompile(`(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)`)
	option       = regexp.MustCompile(`(?i)\b(?:cmake_dependent_)?option\s*\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)`)
	forTests     = regexp.MustCompile(`(?i)^(\w+_)?(UNIT_?)?TEST(S|ING)?$`)
	// otherTests match the options of tests that are no part of an ordinary run, and those that turn tests off.
	otherTests = regexp.MustCompile(`(?i)fuzz|valgrind|cover|sanit|perf|bench|cuda|gpu|long|slow|stress|network|online|install|disable|skip|without|(^|_)no_`)
	forDocs    = regexp.MustCompile(`(?i)(^|_)DOC(S|UMENTATION)?$`)
)

// settings returns the text of a project's CMake files, without comments.
func settings(t lang.Tree, dir string) string {
	var text strings.Builder
	for _, name := range t.Under(dir) {
		if isCMake(name) && !t.IsSample(path.Dir(name)) {
			text.WriteString(comment.ReplaceAllString(t.Read(name), "") + "\n")
		}
	}
	return text.String()
}

func isCMake(name string) bool { return path.Base(name) == manifest || path.Ext(name) == ".cmake" }

// FindProjects implements lang.Toolchain. A project is the topmost CMakeLists.txt that has tests. One without any is
// usually built by a package in another language, or tested by a Makefile.
func (l Language) FindProjects(t lang.Tree) (projects []lang.Project) {
	var tops []string
	for _, dir := range t.DirsWith(manifest) {
		name := projectName.FindStringSubmatch(comment.ReplaceAllString(t.Read(path.Join(dir, manifest)), ""))
		if name == nil || slices.ContainsFunc(tops, func(top string) bool { return lang.Below(dir, top) }) {
			continue
		}
		if tops = append(tops, dir); enablesTests.MatchString(settings(t, dir)) {
			folder := buildFolder(t, dir)
			projects = append(projects, lang.Project{
				Language: l.Name(), Dir: dir, Names: name[1:],
				Suite: lang.InDir(dir, configure(t, dir)+" && cmake --build "+folder+" && ctest --test-dir "+folder),
			})
		}
	}
	return projects
}

// buildFolder returns the usual name, unless the project keeps files of its own under it.
func buildFolder(t lang.Tree, dir string) string {
	if _, err := fs.Stat(t.FS, path.Join(dir, "build")); err == nil && !t.Ignores(path.Join(dir, "build")) {
		return "cmake-build"
	}
	return "build"
}

// configure returns the command that sets a build up with its tests, and without its documents, which need other tools.
func configure(t lang.Tree, dir string) string {
	var flags []string
	for _, match := range option.FindAllStringSubmatch(comment.ReplaceAllString(t.Read(path.Join(dir, manifest)), ""), -1) {
		on := slices.Contains([]string{"ON", "TRUE", "YES", "1"}, strings.ToUpper(match[2]))
		if !on && forTests.MatchString(match[1]) && !otherTests.MatchString(match[1]) {
			flags = append(flags, "-D"+match[1]+"=ON")
		} else if on && forDocs.MatchString(match[1]) && !otherTests.MatchString(match[1]) {
			flags = append(flags, "-D"+match[1]+"=OFF")
		}
	}
	return strings.Join(append([]string{"cmake -B", buildFolder(t, dir)}, flags...), " ")
}

// FollowImports implements lang.Toolchain. CMake refuses a project that lacks any file which it lists.
func (l Language) FollowImports(t lang.Tree, keep func(string)) func(string) {
	projects := l.FindProjects(t)
	return func(file string) {
		at := slices.IndexFunc(projects, func(p lang.Project) bool { return lang.Below(file, p.Dir) })
		if at < 0 || l.Grammar(file) == nil {
			return
		}
		dir := projects[at].Dir
		projects = slices.Delete(projects, at, at+1)
		entries, _ := fs.ReadDir(t.FS, dir)
		for _, entry := range entries {
			if entry.Name() != ".git" {
				keep(path.Join(dir, entry.Name()))
			}
		}
	}
}
