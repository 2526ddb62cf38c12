package node

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

// addonInputs are the files that a native add-on is compiled from.
var addonInputs = []string{"*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.gyp", "*.gypi"}

// buildPlanner holds the packages of a repository.
type buildPlanner struct {
	lang.Tree
	dirs      []string
	manifests map[string]packageManifest
	// byName leads from a package's name to its folder.
	byName map[string]string
}

// PlanBuilds implements lang.Toolchain. A package is built if tests, or other packages, import files of it that are
// not committed, or if installing it made files.
func (Language) PlanBuilds(s lang.Site, generated []string) (builds []lang.Build) {
	b := buildPlanner{Tree: s.Tree, dirs: s.Tree.DirsWith("package.json"), manifests: map[string]packageManifest{}, byName: map[string]string{}}
	for _, dir := range b.dirs {
		b.manifests[dir] = readManifest(s.Tree, dir)
		b.byName[b.manifests[dir].Name] = dir
	}
	var tested, imported []string
	for _, dir := range b.dirs {
		if slices.ContainsFunc(s.Projects, func(p lang.Project) bool { return p.Dir == dir || p.Dir == workspaceRoot(s.Tree, dir) }) {
			tested = append(tested, dir)
			imported = append(imported, b.withNeeds(dir)...)
			imported = imported[:len(imported)-1]
		}
	}
	for _, dir := range b.withNeeds(tested...) {
		made := slices.DeleteFunc(slices.Clone(generated), func(name string) bool {
			return owningPackage(b.dirs, name) != dir || notBuilt.MatchString(lang.Relative(name, dir))
		})
		if b.Has(path.Join(dir, "binding.gyp")) {
			addon := path.Join(dir, "build")
			builds = append(builds, lang.Build{
				Summary: lang.InDir(dir, "node-gyp rebuild"), Only: addonInputs,
				// Node's headers are beside the program, and need no download.
				Script:  lang.InDir(dir, `npm_config_nodedir=$(node -p 'path.join(process.execPath, "../..")') npm exec --call 'node-gyp rebuild'`),
				Remakes: slices.DeleteFunc(slices.Clone(made), func(name string) bool { return name != addon }),
			})
			made = slices.DeleteFunc(made, func(name string) bool { return name == addon })
		}
		if scripts := b.buildScripts(dir, slices.Contains(imported, dir), made); len(scripts) > 0 {
			var commands []string
			for _, script := range scripts {
				commands = append(commands, scriptRunner(b.Tree, dir)+" run "+shell.Word(script))
			}
			command := lang.InDir(dir, strings.Join(commands, " && "))
			builds = append(builds, lang.Build{Summary: command, Script: command, Skip: b.unread(dir), Remakes: made})
		}
	}
	return builds
}

// withNeeds returns packages with all those of the repository that they depend on, each after what it needs.
func (b buildPlanner) withNeeds(dirs ...string) (ordered []string) {
	seen := map[string]bool{}
	var visit func(dir string)
	visit = func(dir string) {
		if dir == "" || seen[dir] {
			return
		}
		seen[dir] = true
		for _, name := range b.manifests[dir].needs() {
			visit(b.byName[name])
		}
		ordered = append(ordered, dir)
	}
	for _, dir := range dirs {
		visit(dir)
	}
	return ordered
}

var (
	// notBuilt matches what installers leave in a package's folder, be they Node's or Python's.
	notBuilt = regexp.MustCompile(`(^|/)\.|(lock\.json|\.lock|lock\.yaml|\.log|\.egg-info|\.so|\.py|\.go|go\.sum)$`)
	// housekeeping matches an install script that makes nothing which tests could read.
	housekeeping = regexp.MustCompile(`^\s*$|\b(husky|simple-git-hooks|lefthook|patch-package|only-allow|opencollective|node-gyp|not-in-publish|safe-publish-latest)\b[^&]*$`)
	// productFile matches where a package keeps its own code, as opposed to its tools and benchmarks.
	productFile = regexp.MustCompile(`^((src|source|lib|bin|app|server|client)/|[^/]*$)`)
	upwardPath  = regexp.MustCompile(`\.\.(?:/|['"], *['"])([\w-]+)`)
	scriptPath  = regexp.MustCompile(`"(?:\./)?(\w[^"*]*\.[cm]?js|\w[\w/-]*)"`)
)

// buildScripts returns the names of the scripts that make what a package lacks in the repository.
func (b buildPlanner) buildScripts(dir string, imported bool, made []string) (scripts []string) {
	manifest := b.manifests[dir]
	missing := b.missingImports(dir, imported)
	remade := func(name string) bool {
		return slices.ContainsFunc(made, func(output string) bool { return lang.Below(name, output) || strings.HasPrefix(output, name+".") })
	}
	declared := func(names ...string) []string {
		at := slices.IndexFunc(names, func(name string) bool { return manifest.Scripts[name] != "" })
		return names[max(at, 0) : at+1]
	}
	if slices.ContainsFunc(missing, func(name string) bool { return !remade(name) }) {
		scripts = slices.Concat(declared("generate", "codegen", "gen"), declared("build", "compile", "bundle"))
	}
	if len(made) == 0 && (len(missing) == 0 || len(scripts) > 0) {
		return scripts
	}
	hooks := slices.DeleteFunc(slices.Clone(installHooks), func(hook string) bool {
		script := manifest.Scripts[hook]
		return housekeeping.MatchString(script) && !strings.Contains(script, "&&")
	})
	return append(hooks, scripts...)
}

// missingImports returns the paths in a package that are not committed, though its code or its tests import them.
// Its entry points count if something imports the package as a whole.
func (b buildPlanner) missingImports(dir string, imported bool) (missing []string) {
	manifest := b.manifests[dir]
	absent := func(name string) bool { return lang.Below(name, dir) && len(importedPaths(b.Tree, name)) == 0 }
	byOwnName := regexp.MustCompile(`(?:\bfrom|\brequire\(|\bimport\(?)\s*['"]` + regexp.QuoteMeta(manifest.Name) + `['"/]`)
	// named holds the folders that tests name in any way, as they do to start a program.
	named := map[string]bool{}
	for _, file := range b.Under(dir) {
		inside := lang.Relative(file, dir)
		isTest := specFile.MatchString(inside)
		if !slices.Contains(toolchainTraits.Sources, path.Ext(file)) || owningPackage(b.dirs, file) != dir ||
			b.IsSample(path.Dir(file)) || !isTest && !productFile.MatchString(inside) {
			continue
		}
		text := b.Read(file)
		if isTest {
			for _, match := range upwardPath.FindAllStringSubmatch(text, -1) {
				named[match[1]] = true
			}
		}
		imported = imported || isTest && manifest.Name != "" && byOwnName.MatchString(text)
		for _, match := range relativeImport.FindAllStringSubmatch(text, -1) {
			target := path.Join(path.Dir(file), match[1])
			imported = imported || target == dir && isTest
			if absent(target) && !strings.Contains(target, "node_modules") && (b.Ignores(target) || b.Ignores(target+".js") || b.Ignores(target+".ts")) {
				missing = append(missing, target)
			}
		}
	}
	tests := manifest.Scripts[manifest.testScript()]
	for _, match := range scriptPath.FindAllStringSubmatch(entryPaths(manifest), -1) {
		entry := path.Join(dir, match[1])
		folder, _, _ := strings.Cut(match[1], "/")
		if absent(entry) && (imported || named[folder] || strings.Contains(tests, " "+folder+"/")) {
			missing = append(missing, entry)
		}
	}
	return missing
}

// entryPaths returns a package's entry points in quotes, without the names and conditions that lead to them.
func entryPaths(manifest packageManifest) string {
	return regexp.MustCompile(`"[^"]*"\s*:`).ReplaceAllString(fmt.Sprintf("%q %s %s", manifest.Main, manifest.Exports, manifest.Bin), "")
}

var runsCompiledTests = regexp.MustCompile(`\s['"]?(\./)?(dist|build|lib|out)/`)

// unread returns patterns for what a package's build does not read: its tests, unless they are compiled too, and the
// packages that it does not depend on.
func (b buildPlanner) unread(dir string) []string {
	skip := []string{"*.md", path.Join(dir, "coverage")}
	if manifest := b.manifests[dir]; !runsCompiledTests.MatchString(manifest.expanded(manifest.testScript())) {
		skip = append(skip, path.Join(dir, "test"), path.Join(dir, "tests"), "*/__tests__", "*.test.*", "*.spec.*")
	}
	needed := b.withNeeds(dir)
	for _, other := range b.dirs {
		if !lang.Below(other, dir) && !slices.ContainsFunc(needed, func(kept string) bool { return lang.Below(kept, other) }) {
			skip = append(skip, other)
		}
	}
	return skip
}
