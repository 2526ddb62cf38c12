package environment

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hydranet/internal/sandbox"
)

// Language is what a project is mainly written in.
type Language string

// The languages that hydra can set up.
const (
	Python Language = "Python"
	Node   Language = "Node"
	Go     Language = "Go"
)

func (l Language) versionScript() string {
	switch l {
	case Node:
		return `version=$(node --version) && echo "Node ${version#v}"`
	case Go:
		return `version=$(cd / && go env GOVERSION) && echo "Go ${version#go}"`
	case Python:
		return "python3 --version"
	default:
		return "true"
	}
}

// Project is what a tree says about itself.
type Project struct {
	// Language is empty for a project of any other kind.
	Language Language `json:"language,omitempty"`
	// Runtime is the version of the language that the project pins, if it pins one.
	Runtime string `json:"runtime,omitempty"`
	Suite   string `json:"suite,omitempty"`

	// pythonRoots are the folders that Python imports the project from, and nodePackages those with a package.json.
	pythonRoots, nodePackages []string
	// install holds the commands that install the dependencies, and lockDigest names their inputs.
	install    []string
	lockDigest string
	// build makes what the tests import, where the manifests show that they need it.
	build string
}

// Detect reads a project's manifests. It runs nothing.
func Detect(fsys fs.FS) Project { return scan(fsys).project() }

func (p Project) describe() string {
	text := "a " + strings.TrimSpace(string(p.Language)+" "+p.Runtime) + " project"
	if p.Suite != "" {
		text += ", tested with `" + p.Suite + "`"
	}
	return text
}

func (t tree) project() Project {
	p := Project{Language: t.language(), nodePackages: t.dirsWith("package.json")}
	switch p.Language {
	case Python:
		p.Runtime = t.pinned("python", ".python-version")
		p.Suite, p.install = t.pythonSuite(), t.pythonInstall()
	case Node:
		p.Runtime = t.pinned("nodejs", ".nvmrc", ".node-version")
		p.Suite, p.install = t.inPackages(tree.nodeSuite, tree.nodeInstall, "package.json")
		p.build = t.nodeBuild()
	case Go:
		p.Runtime = submatch(`(?m)^go\s+(\d+\.\d+)`, t.read("go.mod")+t.read("go.work"))
		p.Suite, p.install = t.inPackages(tree.goSuite, tree.goInstall, "go.mod", "go.work")
	}
	if p.Suite == "" && regexp.MustCompile(`(?m)^test\s*:([^=]|$)`).MatchString(t.read("Makefile")) {
		p.Suite = "make test"
	}
	if t.count(".py") > 0 {
		p.pythonRoots = t.pythonRoots()
	}
	return p
}

// inPackages returns the root's commands or, if the root has no manifest, those of the topmost folders that do.
func (t tree) inPackages(suiteOf func(tree) string, installOf func(tree) []string, manifests ...string) (suite string, install []string) {
	dirs := t.dirsWith(manifests...)
	if len(dirs) == 0 || t.has(manifests...) {
		return suiteOf(t), installOf(t)
	}
	var suites []string
	for _, dir := range dirs {
		if slices.ContainsFunc(dirs, func(above string) bool { return strings.HasPrefix(dir, above+"/") }) {
			continue
		}
		fsys, _ := fs.Sub(t.fsys, dir) // the name came from the tree
		part, cd := scan(fsys), "cd "+word(dir)+" && "
		if steps := installOf(part); len(steps) > 0 {
			install = append(install, "("+cd+strings.Join(steps, " && ")+")")
		}
		if command := suiteOf(part); command != "" {
			suites = append(suites, cd+command)
		}
	}
	if len(suites) <= 1 {
		return strings.Join(suites, ""), install
	}
	return "failed=0; (" + strings.Join(suites, ") || failed=1; (") + ") || failed=1; exit $failed", install
}

// goSuite names each module of a Go workspace, since ./... stops at a module's edge.
func (t tree) goSuite() string {
	var patterns []string
	for _, match := range localModule.FindAllStringSubmatch(t.read("go.work"), -1) {
		patterns = append(patterns, word(strings.TrimSuffix(match[1], "/")+"/..."))
	}
	return "go test " + cmp.Or(strings.Join(patterns, " "), "./...")
}

// DetectSuite returns the command that runs the project's whole test suite, or "".
func DetectSuite(fsys fs.FS) string { return Detect(fsys).Suite }

// env puts the workspace's code ahead of any installed copy.
func (p Project) env() []string {
	// Bytecode is matched to its source by the second, so a quick edit could run stale code.
	env := []string{"PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1"}
	if p.Language == Go {
		env = append(env, "GOTOOLCHAIN=auto")
	}
	var roots []string
	for _, root := range p.pythonRoots {
		roots = append(roots, path.Join(sandbox.Workspace, root))
	}
	if len(roots) > 0 {
		env = append(env, "PYTHONPATH="+strings.Join(roots, ":"))
	}
	return env
}

func (p Project) path() []string {
	if p.Language == Node {
		return []string{sandbox.Workspace + "/node_modules/.bin"}
	}
	return nil
}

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

// language prefers one that has a manifest at the root. Among several, the amount of source decides: many
// Python projects keep a package.json for their front end's tools.
func (t tree) language() Language {
	var best Language
	bestScore := 0
	for _, candidate := range []struct {
		language Language
		manifest bool
		sources  int
	}{
		{Python, t.has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "Pipfile", "tox.ini", "pytest.ini"), t.count(".py")},
		{Go, t.has("go.mod", "go.work"), t.count(".go")},
		{Node, t.has("package.json"), t.count(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx")},
	} {
		score := candidate.sources
		if candidate.manifest {
			score += len(t.files) + 1
		} else if t.has("Cargo.toml", "pom.xml", "build.gradle", "Gemfile", "CMakeLists.txt") {
			continue
		}
		if score > bestScore {
			best, bestScore = candidate.language, score
		}
	}
	return best
}

// pinned returns the version in the first of the files that has one, or else in asdf's list.
func (t tree) pinned(tool string, files ...string) string {
	const number = `v?(\d+(?:\.\d+){0,2})\s*$`
	for _, name := range files {
		if found := submatch(`(?m)^`+number, t.read(name)); found != "" {
			return found
		}
	}
	return submatch(`(?m)^`+tool+`\s+`+number, t.read(".tool-versions"))
}

func submatch(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
