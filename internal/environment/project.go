package environment

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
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
		part, cd := scan(fsys), "cd "+sandbox.Word(dir)+" && "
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
		patterns = append(patterns, sandbox.Word(strings.TrimSuffix(match[1], "/")+"/..."))
	}
	return "go test " + cmp.Or(strings.Join(patterns, " "), "./...")
}

// Projects lists a repository's projects, the main one first.
func Projects(fsys fs.FS) []lang.Project {
	p := Detect(fsys)
	return []lang.Project{{Language: string(p.Language), Dir: ".", Suite: p.Suite}}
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
