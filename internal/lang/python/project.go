package python

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

var (
	discoveredFile = regexp.MustCompile(`(^|/)(test[^/]*|[^/]*_test)\.py$`)
	definesTests   = regexp.MustCompile(`\bdef test|TestCase\b`)
	// collectedFile matches the files that pytest finds by itself.
	collectedFile = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
)

// projectDirs returns the root and the folders with a manifest. A list of requirements marks a project only where no
// project is above it, since one may keep such lists anywhere.
func projectDirs(t lang.Tree) []string {
	dirs := []string{"."}
	for _, dir := range t.DirsWith(toolchainTraits.Manifests...) {
		own := t.Sub(dir)
		alone := !slices.ContainsFunc(dirs, func(above string) bool {
			return lang.Below(dir, above) && t.Sub(above).Has("pyproject.toml", "setup.py", "manage.py")
		})
		if dir != "." && own.Count(".py") > 0 && (own.Has("pyproject.toml", "setup.py") && !own.Has("__init__.py") || alone) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// FindProjects implements lang.Toolchain.
func (l Language) FindProjects(t lang.Tree) (projects []lang.Project) {
	if t.Count(".py") == 0 && !t.Has(toolchainTraits.Manifests...) {
		return nil
	}
	dirs := projectDirs(t)
	for _, dir := range dirs {
		project := lang.Project{Language: l.Name(), Dir: dir}
		if name := distributionName(t.Sub(dir)); name != "" {
			project.Names = []string{name}
		}
		above := slices.IndexFunc(projects, func(p lang.Project) bool {
			return lang.Below(dir, p.Dir) && collects(t.Sub(p.Dir), lang.Relative(dir, p.Dir))
		})
		if above >= 0 {
			projects[above].Names = append(projects[above].Names, project.Names...)
		}
		var inner []string
		for _, other := range dirs {
			if other != dir && lang.Below(other, dir) {
				inner = append(inner, lang.Relative(other, dir))
			}
		}
		own := t.Sub(dir)
		project.Suite = lang.InDir(dir, suiteOf(own, inner))
		bare := len(inner) > 0 && project.Suite == "" && !own.Has(toolchainTraits.Manifests...)
		if !bare && (above < 0 || dir == t.Main && project.Suite != "") {
			projects = append(projects, project)
		}
	}
	return projects
}

var pytestSection = regexp.MustCompile(`(?m)^\[(tool[.:])?pytest\b`)

// pytestSettings returns the text of a folder's settings for pytest, from their heading on, or "".
func pytestSettings(t lang.Tree) string {
	for _, name := range []string{"pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"} {
		text := t.Read(name)
		if at := pytestSection.FindStringIndex(text); at != nil {
			return text[at[0]:]
		}
		if strings.Contains(name, "pytest") && t.Has(name) {
			return "[pytest]"
		}
	}
	return ""
}

// testPaths returns the folders to which a project's settings limit pytest.
func testPaths(settings string) []string {
	return regexp.MustCompile(`[\w./*-]+`).FindAllString(lang.FirstGroup(`(?m)^testpaths\s*=[ \t]*(\[[^\]]*|.*(?:\n[ \t]+.*)*)`, settings), -1)
}

// collects reports whether a project's settings make its pytest run the tests of a package inside it.
func collects(t lang.Tree, inside string) bool {
	settings := pytestSettings(t)
	paths := testPaths(settings)
	if len(paths) == 0 {
		// A package with settings of its own is meant to be tested from its own folder.
		return settings != "" && pytestSettings(t.Sub(inside)) == "" && !regexp.MustCompile(`(ignore|norecursedirs).*\b`+regexp.QuoteMeta(path.Base(inside))).MatchString(settings)
	}
	return slices.ContainsFunc(paths, func(pattern string) bool {
		return slices.ContainsFunc(slices.Concat(lang.Upwards(inside), []string{inside + "/tests", inside + "/test"}), func(dir string) bool {
			matched, _ := path.Match(path.Clean(pattern), dir)
			return matched
		})
	})
}

// suiteOf returns the command that runs a project's tests in its own folder, or "". Inner are the folders of the
// projects within it.
func suiteOf(t lang.Tree, inner []string) string {
	separate := slices.DeleteFunc(slices.Clone(inner), func(dir string) bool { return collects(t, dir) })
	// Without a manifest, these may be the helper scripts of a project in another language.
	declared := t.Has(toolchainTraits.Manifests...)
	tests := slices.DeleteFunc(t.Matching(discoveredFile), func(name string) bool {
		return t.IsSample(path.Dir(name)) || !declared && !definesTests.MatchString(t.Read(name)) ||
			slices.ContainsFunc(separate, func(dir string) bool { return lang.Below(name, dir) })
	})
	pytest, settings := "python3 -m pytest", pytestSettings(t)
	if len(testPaths(settings)) == 0 {
		for _, dir := range separate {
			pytest += " --ignore=" + shell.Word(dir)
		}
		if !strings.Contains(settings, "python_files") && !slices.ContainsFunc(tests, collectedFile.MatchString) {
			for _, name := range tests {
				if !strings.HasPrefix(path.Base(name), "testing") {
					pytest += " " + shell.Word(name)
				}
			}
		}
	}
	switch {
	case t.Has("tests/runtests.py") && t.Has("django/__init__.py"):
		return "python3 tests/runtests.py"
	case len(tests) == 0 && len(separate) > 0:
		return ""
	case settings != "" || usesPytest(t):
		return pytest
	}
	if command := djangoSuite(t); command != "" {
		return command
	}
	if len(tests) == 0 {
		return ""
	}
	return cmp.Or(unittestSuite(t, tests), pytest)
}

var mentionsPytest = regexp.MustCompile(`(?m)(^|["'\s])py\.?test(-\w+)?\s*($|["'<>=~\[{-])`)

func usesPytest(t lang.Tree) bool {
	return t.Has("conftest.py", "tests/conftest.py", "test/conftest.py") || slices.ContainsFunc(
		slices.Concat([]string{"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile"}, t.Matching(requirementsFile)),
		func(name string) bool { return mentionsPytest.MatchString(t.Read(name)) })
}

// djangoSuite returns the command of a Django site, or of an app that brings a runner or settings for its tests.
func djangoSuite(t lang.Tree) string {
	if t.Has("manage.py") {
		return "python3 manage.py test"
	}
	for _, name := range []string{"runtests.py", "run_tests.py", "tests/runtests.py"} {
		if strings.Contains(t.Read(name), "django") {
			return "python3 " + name
		}
	}
	if module := djangoSettings(t); module != "" {
		return "python3 -m django test --settings=" + module
	}
	return ""
}

// djangoSettings returns the module of settings that a Django app's tests run with, or "".
func djangoSettings(t lang.Tree) string {
	if module := lang.FirstGroup(`(?:DJANGO_SETTINGS_MODULE\s*=\s*|--settings[= ])(\w[\w.]*)\s`, t.Read("tox.ini")+t.Read("Makefile")); module != "" {
		return module
	}
	for _, name := range []string{"tests/settings.py", "tests/test_settings.py", "test_settings.py"} {
		if strings.Contains(t.Read(name), "INSTALLED_APPS") {
			return strings.ReplaceAll(strings.TrimSuffix(name, ".py"), "/", ".")
		}
	}
	return ""
}

var pytestStyle = regexp.MustCompile(`(?m)^(async )?def test|^class Test\w*(\(object\))?:|^\s*(import|from) pytest\b`)

// unittestSuite returns a command only if unittest's discovery would find every test, so that such a project
// needs nothing installed.
func unittestSuite(t lang.Tree, tests []string) string {
	var starts []string
	for _, name := range tests {
		if !strings.HasPrefix(path.Base(name), "test") || pytestStyle.MatchString(t.Read(name)) {
			return ""
		}
		// Discovery descends only through packages, so it must start just above them.
		start := path.Dir(name)
		for start != "." && t.Has(start+"/__init__.py") {
			start = path.Dir(start)
		}
		if !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	switch {
	case len(starts) > 1:
		return ""
	case starts[0] == ".":
		return "python3 -m unittest discover"
	default:
		return "python3 -m unittest discover -s " + shell.Word(starts[0])
	}
}
