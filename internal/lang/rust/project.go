package rust

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

// manifest is a Cargo.toml.
type manifest struct {
	Package   struct{ Name string }
	Workspace *struct{ Members, Exclude []string }
	Features  map[string][]string
}

func parseManifest(text string) (m manifest) {
	_ = toml.Unmarshal([]byte(text), &m) // cargo will name the mistake
	return m
}

func readManifest(t lang.Tree, dir string) manifest {
	return parseManifest(t.Read(path.Join(dir, "Cargo.toml")))
}

var (
	pathDependency = regexp.MustCompile(`\bpath\s*=\s*["']([^"']+)["']`)
	declaresTest   = regexp.MustCompile("#\\[(\\w+::)*(test|rstest)\\b|(?m:^\\s*//[/!] ?```)")
	// bindings match the manifest of a library that Python or Node loads.
	bindings = regexp.MustCompile(`(?m)^(\[.*\.)?(pyo3|napi|neon)\b`)
)

// FindProjects implements lang.Toolchain. A workspace is one project, and so is each package outside of one.
func (l Language) FindProjects(t lang.Tree) (projects []lang.Project) {
	var covered []string
	for _, dir := range t.DirsWith("Cargo.toml") {
		if dir != t.Main && (slices.Contains(covered, dir) || path.Base(dir) == "fuzz") {
			continue
		}
		project, hasTests := lang.Project{Language: l.Name(), Dir: dir}, false
		for _, member := range members(t, dir) {
			if name := readManifest(t, member).Package.Name; name != "" {
				project.Names = append(project.Names, name)
			}
			covered = append(covered, member)
			project.Embedded = project.Embedded || bindings.MatchString(t.Read(path.Join(member, "Cargo.toml")))
			hasTests = hasTests || slices.ContainsFunc(t.Under(member), func(name string) bool {
				return path.Ext(name) == ".rs" && declaresTest.MatchString(t.Read(name))
			})
		}
		// Such a library often cannot be linked into a program of tests, since its host provides the symbols.
		if project.Embedded = project.Embedded && !hasTests; hasTests || !project.Embedded && (dir == "." || dir == t.Main) {
			project.Suite = lang.InDir(dir, suite(t, dir))
		}
		projects = append(projects, project)
	}
	return projects
}

// members returns the folders of the packages that a manifest's suite tests, its own first.
func members(t lang.Tree, root string) []string {
	dirs, workspace := []string{root}, readManifest(t, root).Workspace
	if workspace == nil {
		return dirs
	}
	matches := func(patterns []string, dir string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(path.Join(root, pattern), dir)
			return matched
		})
	}
	for _, name := range t.Under(root) {
		if dir := path.Dir(name); path.Base(name) == "Cargo.toml" && dir != root && matches(workspace.Members, dir) && !matches(workspace.Exclude, dir) {
			dirs = append(dirs, dir)
		}
	}
	// What a member depends on by its path is a member too.
	for i := 0; i < len(dirs); i++ {
		for _, dir := range pathDependencies(t, dirs[i]) {
			if lang.Below(dir, root) && !slices.Contains(dirs, dir) && !matches(workspace.Exclude, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func pathDependencies(t lang.Tree, dir string) (dirs []string) {
	for _, match := range pathDependency.FindAllStringSubmatch(t.Read(path.Join(dir, "Cargo.toml")), -1) {
		if other := path.Join(dir, match[1]); t.Has(path.Join(other, "Cargo.toml")) {
			dirs = append(dirs, other)
		}
	}
	return dirs
}

func suite(t lang.Tree, dir string) string {
	command := "cargo test"
	if readManifest(t, dir).Workspace != nil {
		command += " --workspace"
	}
	if features := testedFeatures(t, dir); len(features) > 0 {
		command += " --features " + shell.Word(strings.Join(features, ","))
	}
	return command
}

var (
	testsInCI = regexp.MustCompile(`cargo( \+\S+)? (test|nextest)`)
	// unusable matches the lines that tie a feature to a nightly compiler, or that refuse it beside another.
	unusable       = regexp.MustCompile(`#!\[cfg_attr\([^\]]*\bfeature\(|#\[cfg\([^\]]*\)\]\s*compile_error!`)
	namedFeature   = regexp.MustCompile(`feature\s*=\s*"([^"]+)"`)
	negatedFeature = regexp.MustCompile(`(?:not|cfg!)\(\s*feature\s*=\s*"([^"]+)"`)
	special        = regexp.MustCompile(`^default$|nightly|unstable|rustc-dep-of-std|no.?std`)
)

// testedFeatures returns the features that the project's CI tests with, as far as one stable build can have them all.
func testedFeatures(t lang.Tree, dir string) (tested []string) {
	declared := readManifest(t, dir).Features
	for _, job := range t.CIJobs(testsInCI) {
		for _, words := range lang.ShellCalls(job.Script) {
			if !testsInCI.MatchString(strings.Join(words, " ")) {
				continue
			}
			named := featuresOf(words)
			if slices.Contains(words, "--all-features") {
				named = slices.Sorted(maps.Keys(declared))
			}
			if named = usable(t, dir, declared, named); len(named) > len(tested) && !slices.Contains(words, "--no-default-features") {
				tested = named
			}
		}
	}
	return tested
}

func featuresOf(words []string) (features []string) {
	for i, word := range words {
		list, joined := strings.CutPrefix(word, "--features=")
		if joined || i > 0 && (words[i-1] == "--features" || words[i-1] == "-F") {
			features = append(features, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
		}
	}
	return features
}

func usable(t lang.Tree, dir string, declared map[string][]string, features []string) []string {
	var barred []string
	for _, gate := range unusable.FindAllString(t.Read(path.Join(dir, "src/lib.rs"))+t.Read(path.Join(dir, "src/main.rs")), -1) {
		for _, match := range namedFeature.FindAllStringSubmatch(gate, -1) {
			barred = append(barred, match[1])
		}
	}
	// A feature that takes code away would keep the default build's tests from running.
	for _, name := range t.Under(dir) {
		if path.Ext(name) == ".rs" && len(features) > 0 {
			for _, match := range negatedFeature.FindAllStringSubmatch(t.Read(name), -1) {
				barred = append(barred, match[1])
			}
		}
	}
	var isBarred func(name string, depth int) bool
	isBarred = func(name string, depth int) bool {
		return special.MatchString(name) || slices.Contains(barred, name) ||
			depth < 4 && slices.ContainsFunc(declared[name], func(other string) bool { return isBarred(other, depth+1) })
	}
	return slices.DeleteFunc(features, func(name string) bool {
		_, known := declared[name]
		return !known || isBarred(name, 0)
	})
}

// FollowImports implements lang.Toolchain. Cargo reads every member of a workspace, so a file needs all of them.
func (Language) FollowImports(t lang.Tree, keep func(string)) func(string) {
	seen := map[string]bool{}
	return func(file string) {
		if path.Ext(file) != ".rs" {
			return
		}
		for _, dir := range lang.Upwards(path.Dir(file)) {
			if seen[dir] || !t.Has(path.Join(dir, "Cargo.toml")) {
				continue
			}
			seen[dir] = true
			for _, needed := range append(members(t, dir), pathDependencies(t, dir)...) {
				keep(path.Join(needed, "Cargo.toml"))
				keep(path.Join(needed, "src"))
				keep(path.Join(needed, "build.rs"))
				for _, target := range pathDependency.FindAllStringSubmatch(t.Read(path.Join(needed, "Cargo.toml")), -1) {
					keep(path.Join(needed, target[1]))
				}
				keep(path.Join(needed, "benches")) // a manifest that lists a missing one is refused
				keep(path.Join(needed, "examples"))
			}
		}
	}
}
