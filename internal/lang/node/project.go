package node

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"hydranet/internal/lang"
)

// packageManifest is the part of a package.json that detection reads.
type packageManifest struct {
	Name, PackageManager, Main             string
	Scripts, Engines, Volta                map[string]string
	Dependencies, DevDependencies          map[string]string
	PeerDependencies, OptionalDependencies map[string]string
	Workspaces, Exports, Bin, DevEngines   json.RawMessage
}

func readManifest(t lang.Tree, dir string) packageManifest {
	var manifest packageManifest
	_ = json.Unmarshal([]byte(t.Read(path.Join(dir, "package.json"))), &manifest) // npm will name the mistake
	return manifest
}

var placeholderScript = regexp.MustCompile(`no test specified|^\s*(echo\b[^&;|]*(&&\s*exit \d)?|exit \d|true)\s*$`)

// testScript returns the name of the script that runs the package's tests, or "".
func (m packageManifest) testScript() string {
	for _, name := range []string{"test", "test:unit", "tests", "unit", "test:ci"} {
		if script := m.Scripts[name]; script != "" && !placeholderScript.MatchString(script) {
			return name
		}
	}
	return ""
}

// expanded returns the text of a script, with that of its hooks and of the scripts that it names.
func (m packageManifest) expanded(script string) (text string) {
	names := []string{script}
	for i := 0; i < len(names); i++ {
		for _, name := range []string{"pre" + names[i], names[i], "post" + names[i]} {
			text += m.Scripts[name] + "\n"
			for _, word := range strings.Fields(m.Scripts[name]) {
				if word = strings.Trim(word, `"';`); m.Scripts[word] != "" && !slices.Contains(names, word) {
					names = append(names, word)
				}
			}
		}
	}
	return text
}

func (m packageManifest) uses(name string) bool {
	return m.DevDependencies[name] != "" || m.Dependencies[name] != ""
}

// needs lists the names of all the packages that this one depends on.
func (m packageManifest) needs() (names []string) {
	for _, group := range []map[string]string{m.Dependencies, m.DevDependencies, m.PeerDependencies, m.OptionalDependencies} {
		names = append(names, slices.Sorted(maps.Keys(group))...)
	}
	return names
}

// workspacePatterns returns the patterns by which the package in a folder names the members of its workspace.
func workspacePatterns(t lang.Tree, dir string) []string {
	var listed struct{ Packages []string }
	if workspaces := readManifest(t, dir).Workspaces; json.Unmarshal(workspaces, &listed.Packages) != nil {
		_ = json.Unmarshal(workspaces, &listed) // yarn's longer form, or none
	}
	_ = yaml.Unmarshal([]byte(t.Read(path.Join(dir, "pnpm-workspace.yaml"))), &listed)
	return listed.Packages
}

// workspaceRoot returns the folder from which the package in dir is installed: its workspace's, or else its own.
func workspaceRoot(t lang.Tree, dir string) string {
	wildcards := strings.NewReplacer(`/\*\*`, `(/.*)?`, `\*\*`, `.*`, `\*`, `[^/]*`)
	for _, root := range lang.Upwards(dir)[1:] {
		member := false
		for _, pattern := range workspacePatterns(t, root) {
			pattern, excluded := strings.CutPrefix(pattern, "!")
			if matched, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(path.Clean(pattern)))+"$", lang.Relative(dir, root)); matched {
				member = !excluded
			}
		}
		if member {
			return root
		}
	}
	return dir
}

// FindProjects implements lang.Toolchain.
func (l Language) FindProjects(t lang.Tree) []lang.Project {
	dirs := t.DirsWith("package.json")
	if len(dirs) == 0 && t.Count(toolchainTraits.Sources...) > 0 {
		dirs = []string{"."}
	}
	var projects []lang.Project
	for _, dir := range dirs {
		project := lang.Project{Language: l.Name(), Dir: dir, Suite: lang.InDir(dir, packageSuite(t, dir, dirs))}
		if name := readManifest(t, dir).Name; name != "" {
			project.Names = []string{name}
		}
		above := slices.IndexFunc(projects, func(p lang.Project) bool { return runsTestsOf(t, p, project) })
		if above >= 0 {
			projects[above].Names = append(projects[above].Names, project.Names...)
		}
		if above < 0 || dir == t.Main && project.Suite != "" {
			projects = append(projects, project)
		}
	}
	return projects
}

var (
	// runsMembers matches a script that runs a script of each package of a workspace.
	runsMembers = regexp.MustCompile(`--workspaces\b|\s-ws\b|\bpnpm\b.*\s(-r|--recursive)\b|\bworkspaces (run|foreach)\b|\b(turbo|lerna|nx|wsrun)\s`)
	// searchesEverywhere matches a runner that is given no path, and so finds the tests of all folders.
	searchesEverywhere = regexp.MustCompile(`(?m)\b(jest|vitest( run)?|node --test)( +--?[\w.=-]+)* *($|&&|;)`)
	narrowsSearch      = regexp.MustCompile(`\b(roots|rootDir|testMatch|testRegex|testPathIgnorePatterns|include|dir)"?\s*:`)
	listsProjects      = regexp.MustCompile(`\b(projects|workspace)"?\s*:`)
	runnerSettings     = regexp.MustCompile(`^(jest|vitest|vite)\.(config|workspace)\.\w+$`)
)

// runsTestsOf reports whether a project's suite runs the tests of a package below it. In doubt it says no, since
// running tests twice only costs time.
func runsTestsOf(t lang.Tree, above, below lang.Project) bool {
	if above.Suite == "" || !lang.Below(below.Dir, above.Dir) {
		return false
	}
	manifest, inside := readManifest(t, above.Dir), lang.Relative(below.Dir, above.Dir)
	script := manifest.expanded(manifest.testScript()) + above.Suite
	member := workspaceRoot(t, below.Dir) == above.Dir
	if below.Suite == "" || member && runsMembers.MatchString(script) {
		return true
	}
	if !member {
		return false // its dependencies are its own, so the runner above cannot be trusted with it
	}
	own := t.Sub(above.Dir)
	settings := lang.FirstGroup(`(?s)"jest"\s*:\s*(\{.*)`, own.Read("package.json"))
	for _, name := range own.Matching(runnerSettings) {
		if settings += own.Read(name); strings.Contains(name, ".workspace.") {
			settings += "projects:"
		}
	}
	if regexp.MustCompile(`[\s"'/](` + regexp.QuoteMeta(path.Dir(inside)) + `/\*|` + regexp.QuoteMeta(inside) + `\b)`).MatchString(script) {
		return true
	}
	return searchesEverywhere.MatchString(script) && (listsProjects.MatchString(settings) || !narrowsSearch.MatchString(settings))
}

var specFile = regexp.MustCompile(`(^|/)(tests?|__tests__|spec)/.*\.[cm]?[jt]sx?$|(^|[/._-])(test|spec)\.[cm]?[jt]sx?$`)

// packageSuite returns the command that runs a package's tests in its own folder, or "".
func packageSuite(t lang.Tree, dir string, packages []string) string {
	manifest := readManifest(t, dir)
	if script := manifest.testScript(); script == "test" {
		return scriptRunner(t, dir) + " test"
	} else if script != "" {
		return scriptRunner(t, dir) + " run " + script
	}
	if command := t.MakeSuite(dir); command != "" && t.Has(path.Join(dir, "package.json")) {
		return command
	}
	// Packages that can test themselves are not the business of a runner that the root only provides for them.
	if slices.ContainsFunc(packages, func(other string) bool {
		return other != dir && lang.Below(other, dir) && readManifest(t, other).testScript() != ""
	}) && len(workspacePatterns(t, dir)) > 0 {
		return ""
	}
	for _, runner := range [][2]string{
		{"vitest", "vitest run"}, {"jest", "jest"}, {"mocha", "mocha --recursive"}, {"ava", "ava"}, {"tap", "tap"},
		{"tape", "tape 'test/**/*.js'"}, {"jasmine", "jasmine"},
	} {
		if manifest.uses(runner[0]) {
			return "npx " + runner[1]
		}
	}
	for _, name := range t.Under(dir) {
		if specFile.MatchString(lang.Relative(name, dir)) && !t.IsSample(path.Dir(name)) && owningPackage(packages, name) == dir &&
			strings.Contains(t.Read(name), "node:test") {
			return "node --test"
		}
	}
	return ""
}

// owningPackage returns the innermost of the packages that holds a path, or "". Each is listed after those above it.
func owningPackage(packages []string, name string) string {
	for _, dir := range slices.Backward(packages) {
		if lang.Below(name, dir) {
			return dir
		}
	}
	return ""
}

var relativeImport = regexp.MustCompile(`(?:\bfrom|\brequire\(|\bimport\(?)\s*['"](\.\.?(?:/[^'"]*)?)['"]`)

// FollowImports implements lang.Toolchain.
func (Language) FollowImports(t lang.Tree, keep func(string)) func(string) {
	packages := map[string]string{}
	own := t.DirsWith("package.json")
	for _, name := range t.Files {
		if dir := path.Dir(name); path.Base(name) == "package.json" {
			if known := readManifest(t, dir).Name; packages[known] == "" || slices.Contains(own, dir) {
				packages[known] = dir
			}
		}
	}
	return func(file string) {
		if path.Base(file) == "package.json" {
			for _, name := range readManifest(t, path.Dir(file)).needs() {
				keep(packages[name])
			}
		}
		if !slices.Contains(toolchainTraits.Sources, path.Ext(file)) {
			return
		}
		for _, match := range relativeImport.FindAllStringSubmatch(t.Read(file), -1) {
			for _, name := range importedPaths(t, path.Join(path.Dir(file), match[1])) {
				keep(name)
			}
		}
	}
}

// importedPaths returns the files and the folder that an import of a path may mean. An import may leave the
// extension out, or name the compiled file in place of its source.
func importedPaths(t lang.Tree, target string) (found []string) {
	stem := strings.TrimSuffix(target, path.Ext(target))
	if len(t.Under(target)) > 0 {
		found = append(found, target)
	}
	at, _ := slices.BinarySearch(t.Files, stem)
	for ; at < len(t.Files) && strings.HasPrefix(t.Files[at], stem); at++ {
		if rest := t.Files[at][len(stem):]; rest == "" || rest[0] == '.' && !strings.Contains(rest, "/") {
			found = append(found, t.Files[at])
		}
	}
	return found
}
