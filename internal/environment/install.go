package environment

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"hydranet/internal/sandbox"
)

const (
	venvDir = depsDir + "/python"
	// What the user's Python already has is kept, in the versions that the user chose.
	makeVenv = "python3 -m venv --system-site-packages " + venvDir
	// A pytest command from outside the virtual environment would not see its packages.
	ensurePytest = `python3 -c 'import pytest' 2>/dev/null || pip install --retries 1 pytest || true
[ -e ` + venvDir + `/bin/pytest ] || { printf '#!/bin/sh\nexec python3 -m pytest "$@"\n' >` + venvDir + `/bin/pytest; chmod +x ` + venvDir + `/bin/pytest; }`
)

// pythonTool installs a package manager apart from the project, whose versions it must not disturb.
// It stays, for test commands such as `uv run pytest`.
func pythonTool(name string) string {
	return fmt.Sprintf("python3 -m venv %[1]s/tool; %[1]s/tool/bin/pip install -q %[2]s; mkdir -p %[1]s/bin; ln -s ../tool/bin/%[2]s %[1]s/bin; %[2]s", depsDir, name)
}

// forTests picks the names that are meant for testing, or failing that for development.
func forTests(names []string) []string {
	for _, purpose := range []string{"test", "dev"} {
		chosen := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(name, purpose) })
		if len(chosen) > 0 {
			slices.Sort(chosen)
			return slices.Compact(chosen)
		}
	}
	return nil
}

// pythonInstall returns the commands that install a Python project for testing.
func (t tree) pythonInstall() []string {
	switch {
	case t.has("uv.lock"):
		return []string{pythonTool("uv") + " sync --frozen --active --inexact --all-packages --link-mode copy --python " + venvDir + t.uvSelection()}
	case t.has("poetry.lock") || strings.Contains(t.read("pyproject.toml"), "[tool.poetry]"):
		return []string{pythonTool("poetry") + " install --no-interaction"}
	}
	var args []string
	requirements := t.requirementFiles()
	for _, file := range slices.Concat([]string{"requirements.txt", "requirements/base.txt"}, forTests(requirements)) {
		if slices.Contains(requirements, file) {
			args = append(args, "-r", sandbox.Word(file))
		}
	}
	nested := t.nestedRequirements()
	for _, file := range nested {
		args = append(args, "-r", sandbox.Word(file))
	}
	for _, dir := range t.dirsWith("pyproject.toml", "setup.py") {
		if t.has(path.Join(dir, "setup.py")) || regexp.MustCompile(`(?m)^\[(project|build-system)\]`).MatchString(t.read(path.Join(dir, "pyproject.toml"))) {
			target := strings.TrimSuffix("./"+dir, "/.")
			if extras := forTests(t.extras(dir)); len(extras) > 0 {
				target += "[" + strings.Join(extras, ",") + "]"
			}
			args = append(args, "-e", sandbox.Word(target))
		}
	}
	groups := t.pyproject(".").Groups
	for _, group := range forTests(keys(groups)) {
		for _, entry := range groups[group] {
			if text, ok := entry.(string); ok {
				args = append(args, sandbox.Word(text))
			}
		}
	}
	if len(args) == 0 || !t.needsInstalling() && len(nested) == 0 {
		return nil
	}
	return []string{"pip install " + strings.Join(args, " ")}
}

// nestedRequirements are those of folders such as backend/, in a repository whose root declares none.
func (t tree) nestedRequirements() (files []string) {
	if len(t.requirementFiles()) > 0 || t.has("pyproject.toml", "setup.py") {
		return nil
	}
	for _, dir := range t.dirsWith("requirements.txt") {
		fsys, _ := fs.Sub(t.fsys, dir) // the name came from the tree
		for _, file := range append([]string{"requirements.txt"}, forTests(scan(fsys).requirementFiles())...) {
			files = append(files, path.Join(dir, file))
		}
	}
	return files
}

var (
	declaresNeeds = regexp.MustCompile(`(?m)^\s*dependencies\s*=\s*\[\s*[^\]\s]|^\s*dynamic\s*=|optional-dependencies|dependency-groups|` +
		`(install|extras|tests|setup)_require|entry.points|\[project\.scripts|ext.modules|Extension|_scm|maturin|meson|scikit.build|pbr`)
	readsMetadata = regexp.MustCompile(`importlib[._]metadata|importlib import metadata|pkg_resources`)
	requirement   = regexp.MustCompile(`(?m)^\s*[^#\s]`)
)

// needsInstalling is false for pure Python without dependencies, for which PYTHONPATH does as well, offline.
func (t tree) needsInstalling() bool {
	return slices.ContainsFunc(t.files, func(name string) bool {
		switch path.Base(name) {
		case "pyproject.toml", "setup.py", "setup.cfg":
			return declaresNeeds.MatchString(t.read(name))
		case "__init__.py":
			return readsMetadata.MatchString(t.read(name))
		default:
			return requirementsFile.MatchString(name) && requirement.MatchString(t.read(name))
		}
	})
}

type pyproject struct {
	Project struct {
		Extras map[string][]any `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
}

func (t tree) pyproject(dir string) pyproject {
	var manifest pyproject
	_ = toml.Unmarshal([]byte(t.read(path.Join(dir, "pyproject.toml"))), &manifest) // pip will name the mistake
	return manifest
}

func keys(table map[string][]any) []string {
	var names []string
	for name := range table {
		names = append(names, name)
	}
	return names
}

// extras names a package's optional dependencies. Those of setup.py are a guess, which pip forgives.
func (t tree) extras(dir string) []string {
	names := keys(t.pyproject(dir).Project.Extras)
	_, declared, _ := strings.Cut(t.read(path.Join(dir, "setup.cfg"))+t.read(path.Join(dir, "setup.py")), "extras_require")
	for _, match := range regexp.MustCompile(`(?m)(?:^|["'])(tests?|testing|dev)["']?\s*[:=]`).FindAllStringSubmatch(declared, -1) {
		names = append(names, match[1])
	}
	return names
}

func (t tree) uvSelection() (options string) {
	manifest := t.pyproject(".")
	for _, extra := range forTests(keys(manifest.Project.Extras)) {
		options += " --extra " + sandbox.Word(extra)
	}
	for _, group := range forTests(keys(manifest.Groups)) {
		options += " --group " + sandbox.Word(group)
	}
	// A slice of a workspace lacks some of the members that the lock file lists.
	for _, member := range uvMember.FindAllStringSubmatch(t.read("uv.lock"), -1) {
		if _, err := fs.Stat(t.fsys, path.Join(member[2], "pyproject.toml")); err != nil {
			options += " --no-install-package " + sandbox.Word(member[1])
		}
	}
	return options
}

var uvMember = regexp.MustCompile(`(?m)^name = "(.*)"\n(?:version = .*\n)?source = { editable = "(.*)" }`)

// nodeInstall returns the commands that install a Node project with its own package manager.
func (t tree) nodeInstall() []string {
	root := t.packageJSON(".")
	manager, pinned, _ := strings.Cut(root.PackageManager, "@")
	pinned = submatch(`^(\d+\.\d+\.\d+(?:-[\w.]+)?)`, pinned)
	switch {
	case manager == "pnpm" || t.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		// Each major version reads only its own format of lock file.
		byLock := map[string]string{"5": "7", "6": "8"}[submatch(`lockfileVersion: '?(\d+)`, t.read("pnpm-lock.yaml"))]
		return []string{
			"npm install --global pnpm@" + cmp.Or(pinned, byLock, "9"),
			"pnpm install --store-dir " + downloadsDir + "/pnpm --package-import-method copy",
		}
	case t.has(".yarnrc.yml") || (manager == "yarn" && !strings.HasPrefix(pinned, "1.")):
		return []string{"npm install --global @yarnpkg/cli-dist@~" + cmp.Or(pinned, "4"), "YARN_ENABLE_GLOBAL_CACHE=false YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"}
	case manager == "yarn" || t.has("yarn.lock"):
		return []string{"npm install --global yarn@" + cmp.Or(pinned, "1"), "yarn install --frozen-lockfile"}
	case len(root.Dependencies)+len(root.DevDependencies)+len(root.Workspaces) == 0:
		return nil
	case t.has("package-lock.json", "npm-shrinkwrap.json"):
		return []string{"npm ci"}
	default:
		return []string{"npm install --no-package-lock"}
	}
}

func (t tree) goInstall() []string {
	if t.has("vendor/modules.txt") || !t.has("go.sum", "go.work") {
		return nil
	}
	return []string{"go mod download"}
}
