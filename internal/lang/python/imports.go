package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
)

// ExposeSources implements lang.Toolchain.
func (Language) ExposeSources(t lang.Tree, projects []lang.Project) (dirs, env []string) {
	// Bytecode is matched to its source by the second, so a quick edit could run stale code.
	env = []string{"PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1"}
	if t.Count(".py") == 0 {
		return nil, env
	}
	var first []string
	if len(projects) > 0 && projects[0].Dir != "." {
		first = sourceRoots(t, projects[0].Dir)
	}
	var roots []string
	for _, root := range distinct(append(first, importRoots(t)...)) {
		roots = append(roots, path.Join(contract.Workspace, root))
	}
	env = append(env, "PYTHONPATH="+strings.Join(roots, ":"))
	// pytest-django needs this, and tox is what usually sets it.
	if len(projects) > 0 && strings.Contains(projects[0].Suite, "pytest") {
		own := t.Sub(projects[0].Dir)
		if module := djangoSettings(own); module != "" && !regexp.MustCompile(`DJANGO_SETTINGS_MODULE|--ds\b|settings\.configure`).MatchString(
			pytestSettings(own)+own.Read("conftest.py")+own.Read("tests/conftest.py")) {
			env = append(env, "DJANGO_SETTINGS_MODULE="+module)
		}
	}
	return nil, env
}

// importRoots returns the folders that the repository's packages are imported from, most specific first.
func importRoots(t lang.Tree) (roots []string) {
	for _, dir := range append(t.DirsWith("pyproject.toml", "setup.py"), ".") {
		roots = append(roots, sourceRoots(t, dir)...)
	}
	return append(slices.DeleteFunc(distinct(roots), func(root string) bool { return root == "." }), ".")
}

// sourceRoots returns the folders that one package is imported from.
func sourceRoots(t lang.Tree, dir string) (roots []string) {
	declared := lang.FirstGroup(`(?m)(?:package[-_]dir\s*=\s*(?:\{\s*(?:""|'')\s*[:=]|\n\s*=)|^python-source\s*=|^where\s*=\s*\[?)\s*["']?([\w/-]+)`,
		t.Read(path.Join(dir, "pyproject.toml"))+t.Read(path.Join(dir, "setup.cfg"))+t.Read(path.Join(dir, "setup.py")))
	for _, layout := range []string{declared, "src", "lib", "."} {
		// The inside of a package is no root: its modules would shadow the standard library's.
		root := path.Join(dir, layout)
		if layout != "" && holdsPython(t, root) && (root == "." || !t.Has(root+"/__init__.py")) && !strings.Contains(root, ":") {
			roots = append(roots, root)
		}
	}
	return distinct(roots)
}

func holdsPython(t lang.Tree, dir string) bool {
	return slices.ContainsFunc(t.Under(dir), func(name string) bool { return strings.HasSuffix(name, ".py") })
}

// distinct drops repeats, and keeps the order.
func distinct[T comparable](values []T) (unique []T) {
	for _, value := range values {
		if !slices.Contains(unique, value) {
			unique = append(unique, value)
		}
	}
	return unique
}

var topLevelImport = regexp.MustCompile(`(?m)^\s*(?:from|import)\s+(\w+)`)

// FollowImports implements lang.Toolchain.
func (Language) FollowImports(t lang.Tree, keep func(string)) func(string) {
	roots, seen := importRoots(t), map[string]bool{}
	return func(file string) {
		// A workspace's root names all its members.
		if path.Base(file) == "pyproject.toml" && (path.Dir(file) != "." || !t.Has("uv.lock")) {
			for _, dir := range requiredPackages(t, path.Dir(file)) {
				keep(dir)
			}
		}
		if path.Ext(file) != ".py" {
			return
		}
		// Importing any part of a package runs the __init__.py of all the packages around it.
		top := path.Dir(file)
		for top != "." && t.Has(path.Join(path.Dir(top), "__init__.py")) {
			top = path.Dir(top)
		}
		if t.Has(path.Join(top, "__init__.py")) {
			keep(top)
		}
		for _, match := range topLevelImport.FindAllStringSubmatch(t.Read(file), -1) {
			if seen[match[1]] {
				continue
			}
			seen[match[1]] = true
			for _, root := range roots {
				if module := path.Join(root, match[1]); holdsPython(t, module) {
					keep(module)
				} else {
					keep(module + ".py")
				}
			}
		}
	}
}

var nameSpelling = strings.NewReplacer("_", "-", ".", "-")

// requiredPackages returns the folders of the repository's packages that one of them requires, and that pip would
// otherwise look for in a registry.
func requiredPackages(t lang.Tree, dir string) (required []string) {
	own := t.Sub(dir)
	text := nameSpelling.Replace(strings.ToLower(own.Read("pyproject.toml") + own.Read("setup.py") + own.Read("setup.cfg")))
	for _, other := range t.DirsWith("pyproject.toml", "setup.py") {
		name := nameSpelling.Replace(strings.ToLower(distributionName(t.Sub(other))))
		if name != "" && other != dir && lang.FirstGroup(`(?m)((?:^\s*|["'])`+name+`[^\w/-])`, text) != "" {
			required = append(required, other)
		}
	}
	return required
}
