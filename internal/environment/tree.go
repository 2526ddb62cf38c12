package environment

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tree is the upper levels of a project's files.
type tree struct {
	fsys  fs.FS
	files []string
}

const (
	scanDepth   = 5
	maxManifest = 1 << 20
)

func scan(fsys fs.FS) tree {
	t := tree{fsys: fsys}
	_ = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case !entry.IsDir():
			t.files = append(t.files, name)
		case isThirdParty(entry.Name()) || strings.Count(name, "/") >= scanDepth-1:
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(t.files)
	return t
}

// isThirdParty is true for the folders of tools and of installed packages.
func isThirdParty(dir string) bool {
	return dir[0] == '.' || dir == "node_modules" || dir == "site-packages"
}

func (t tree) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(t.files, name)
		return found
	})
}

// read returns a file's text, even if it was saved on Windows, or "".
func (t tree) read(name string) string {
	file, err := t.fsys.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(transform.NewReader(io.LimitReader(file, maxManifest), unicode.BOMOverride(transform.Nop)))
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func (t tree) count(suffixes ...string) int {
	n := 0
	for _, name := range t.files {
		if slices.Contains(suffixes, path.Ext(name)) {
			n++
		}
	}
	return n
}

// notPackages are folders whose manifests describe samples, not parts of the project.
var notPackages = regexp.MustCompile(`(^|/)(tests?|testing|testdata|__tests__|(__)?fixtures(__)?|examples?|docs?|vendor|benchmarks?)(/|$)`)

// dirsWith returns the folders of the project's own packages that hold one of the named files.
func (t tree) dirsWith(names ...string) []string {
	var dirs []string
	for _, name := range t.files {
		dir := path.Dir(name)
		if slices.Contains(names, path.Base(name)) && !notPackages.MatchString(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}
