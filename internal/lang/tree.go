package lang

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Tree is a repository's own files, as detection reads them.
type Tree struct {
	FS fs.FS
	// Files are sorted. They leave out hidden folders and installed packages, which Read still reaches.
	Files []string
	// Main is the folder that the user named, or ".". A package there is never taken for a sample.
	Main string
}

const (
	scanDepth   = 16
	maxManifest = 4 << 20
)

// Scan lists a repository's files. Main is the folder that the user named, and may be empty.
func Scan(fsys fs.FS, main string) Tree {
	t := Tree{FS: fsys, Main: path.Clean(main)}
	_ = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case !entry.IsDir():
			t.Files = append(t.Files, name)
		case Below(t.Main, name):
		case IsThirdParty(entry.Name()) || strings.Count(name, "/") >= scanDepth-1:
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(t.Files)
	return t
}

// IsThirdParty is true for the names of tools' folders, and of those that hold installed packages.
func IsThirdParty(dir string) bool {
	return dir[0] == '.' || dir == "node_modules" || dir == "site-packages"
}

// Below reports whether a path is a folder or lies within it. Both are clean, and relative to the root.
func Below(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// Relative returns a path that is Below a folder as it is seen from there.
func Relative(name, dir string) string {
	if name == dir {
		return "."
	}
	return strings.TrimPrefix(name, dir+"/")
}

// Under returns the files below a folder. The caller must not change the list.
func (t Tree) Under(dir string) []string {
	if dir == "." {
		return t.Files
	}
	from, _ := slices.BinarySearch(t.Files, dir+"/")
	to, _ := slices.BinarySearch(t.Files, dir+"0") // the character after the slash
	return t.Files[from:to]
}

// Sub returns the tree of one folder.
func (t Tree) Sub(dir string) Tree {
	fsys, err := fs.Sub(t.FS, dir)
	if err != nil {
		return Tree{FS: t.FS, Main: "."}
	}
	sub := Tree{FS: fsys, Main: "."}
	for _, name := range t.Under(dir) {
		sub.Files = append(sub.Files, Relative(name, dir))
	}
	return sub
}

// Has reports whether the tree has any of the files.
func (t Tree) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(t.Files, name)
		return found
	})
}

// Matching returns the files whose paths match.
func (t Tree) Matching(pattern *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(t.Files), func(name string) bool { return !pattern.MatchString(name) })
}

// Read returns a file's text, even if it was saved on Windows, or "".
func (t Tree) Read(name string) string {
	file, err := t.FS.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(transform.NewReader(io.LimitReader(file, maxManifest), unicode.BOMOverride(transform.Nop)))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// Count returns the number of files that have one of the extensions.
func (t Tree) Count(extensions ...string) int {
	n := 0
	for _, name := range t.Files {
		if slices.Contains(extensions, path.Ext(name)) {
			n++
		}
	}
	return n
}

const sampleFolders = `testdata|test[-_]data|(__|test[-_])?fixtures?(__)?|_?examples?|samples?|demos?|playgrounds?|templates?|` +
	`docs?|docs[-_]site|documentation|website|vendor|third[-_]party|bench|benchmarks?`

var (
	samples = regexp.MustCompile(`(^|/)(` + sampleFolders + `)(/|$)`)
	// A manifest among tests describes a fixture.
	notPackages = regexp.MustCompile(`(^|/)(` + sampleFolders + `|tests?|testing|__tests__)(/|$)`)
)

// IsSample reports whether a folder holds examples, documents, fixtures or others' code, and so no part of the product.
func (t Tree) IsSample(dir string) bool { return t.aside(samples, dir) }

func (t Tree) aside(pattern *regexp.Regexp, dir string) bool {
	if Below(dir, t.Main) {
		dir = Relative(dir, t.Main)
	} else if Below(t.Main, dir) {
		return false
	}
	return pattern.MatchString(dir)
}

// DirsWith returns the folders of the repository's own packages that hold one of the named files, each after
// those above it.
func (t Tree) DirsWith(names ...string) []string {
	var dirs []string
	for _, name := range t.Files {
		if dir := path.Dir(name); slices.Contains(names, path.Base(name)) && !t.aside(notPackages, dir) {
			dirs = append(dirs, dir+"/")
		}
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	for i, dir := range dirs {
		dirs[i] = path.Clean(dir)
	}
	if at := slices.Index(dirs, "."); at > 0 {
		dirs = slices.Insert(slices.Delete(dirs, at, at+1), 0, ".")
	}
	return dirs
}

// Upwards returns a folder and all those above it, the root last.
func Upwards(dir string) []string {
	dirs := []string{dir}
	for dir != "." && dir != "/" {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// Ignores reports whether git would ignore a file or a folder of that path.
func (t Tree) Ignores(name string) bool {
	var patterns []gitignore.Pattern
	for _, dir := range slices.Backward(Upwards(path.Dir(name))) {
		var domain []string
		if dir != "." {
			domain = strings.Split(dir, "/")
		}
		for line := range strings.SplitSeq(t.Read(path.Join(dir, ".gitignore")), "\n") {
			if strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, domain))
			}
		}
	}
	return gitignore.NewMatcher(patterns).Match(strings.Split(name, "/"), true)
}

// FirstGroup returns what the first group of a pattern matches in a text, or "".
func FirstGroup(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
