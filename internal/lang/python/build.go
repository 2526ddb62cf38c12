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
	nativeSources = []string{".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f", ".f90"}
	// extensionInputs are the files that an extension is compiled from.
	extensionInputs = []string{
		"*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hh", "*.hpp", "*.inc", "*.pyx", "*.pxd", "*.pxi", "*.rs", "*.f", "*.f90", "*.i", "*.tp",
		"setup.py", "meson.build", "CMakeLists.txt", "Cargo.toml",
	}
	declaresExtension = regexp.MustCompile(`ext.modules|cffi_modules|Extension\(|cythonize|maturin|mesonpy|scikit.build|setuptools.rust`)
	// declaresGenerator matches what lets a build make files of its own.
	declaresGenerator = regexp.MustCompile(`\bbuild_py\b|\bsub_commands\b|hatch\.build\.(targets\.\w+\.)?hooks\.custom|\[tool\.(poetry\.build|pdm\.build\.hooks)|backend-path`)
	// notGenerated matches what an installer leaves that does not follow from the sources.
	notGenerated = regexp.MustCompile(`(^|/)(\.|_*version_*\.py$|build$|target$|node_modules$)|\.(egg-info|lock|log)$`)
)

func buildSettings(t lang.Tree) string { return t.Read("setup.py") + t.Read("pyproject.toml") }

func hasExtension(t lang.Tree) bool {
	return declaresExtension.MatchString(buildSettings(t)) && (t.Count(nativeSources...) > 0 || strings.Contains(buildSettings(t), "cffi_modules"))
}

func buildBackend(t lang.Tree) string {
	return cmp.Or(readTOML(t, "pyproject.toml").table("build-system").text("build-backend"), "setuptools.build_meta:__legacy__")
}

// buildRequirements returns what must be installed for a package to be built again without a network, if it has anything to build.
func buildRequirements(t lang.Tree) []string {
	if !hasExtension(t) && !declaresGenerator.MatchString(buildSettings(t)) {
		return nil
	}
	requirements := append(readTOML(t, "pyproject.toml").table("build-system").texts("requires"), setupList(t, "setup_requires")...)
	switch backend := buildBackend(t); {
	case strings.HasPrefix(backend, "setuptools"):
		requirements = append(requirements, "setuptools", "wheel")
	case backend == "mesonpy":
		requirements = append(requirements, "ninja")
	case strings.HasPrefix(backend, "scikit_build_core"):
		requirements = append(requirements, "ninja", "cmake")
	}
	if t.Count(".pyx") > 0 {
		requirements = append(requirements, "cython")
	}
	// This one pins an old NumPy, for the sake of wheels that are published.
	return slices.DeleteFunc(requirements, func(line string) bool { return packageName(line) == "oldest-supported-numpy" })
}

// PlanBuilds implements lang.Toolchain. A package is built if it has an extension, or if its build generates files.
func (Language) PlanBuilds(s lang.Site, generated []string) (builds []lang.Build) {
	var dirs []string
	for _, p := range s.Projects {
		dirs = append(dirs, localPackages(s.Tree, p)...)
	}
	for _, dir := range slices.Backward(distinct(dirs)) {
		t := s.Tree.Sub(dir)
		if !installable(t) {
			continue
		}
		root := append(sourceRoots(t, "."), ".")[0]
		var compiled, others []string
		for _, name := range generated {
			switch {
			case !lang.Below(name, dir):
			case path.Ext(name) == ".so" || slices.Contains(extensionInputs, "*"+path.Ext(name)) || name == path.Join(dir, "build") && hasExtension(t):
				compiled = append(compiled, name)
			case s.Custom && !declaresGenerator.MatchString(buildSettings(t)), s.Custom && hasExtension(t):
				// The user's own set-up may have made the file in any way.
			case !notGenerated.MatchString(name) && (path.Ext(name) == ".py" || s.Tree.Has(path.Join(path.Dir(name), "__init__.py"))):
				others = append(others, name)
			}
		}
		if !slices.ContainsFunc(compiled, func(name string) bool { return path.Ext(name) == ".so" }) && len(others) == 0 {
			compiled = nil // set-up compiled nothing, whatever it left on the way
		}
		build, kind := lang.Build{Remakes: append(compiled, others...), Required: []string{"*.so"}}, "plain"
		switch {
		case len(others) == 0 && (len(compiled) > 0 || hasExtension(t)):
			build.Summary, build.Only, kind = "compile the Python extension in "+path.Join(dir, root), extensionInputs, "compiled"
			if strings.Contains(buildSettings(t), "mypyc") || t.Count(nativeSources...) == 0 {
				build.Only = nil // it is compiled from Python
			}
		case len(others) > 0 || declaresGenerator.MatchString(buildSettings(t)):
			build.Summary = "build the Python package in " + path.Join(dir, root)
		default:
			continue
		}
		if build.Only == nil {
			build.Skip = []string{"*.md", "*.rst", path.Join(dir, "tests"), path.Join(dir, "test"), path.Join(dir, "docs")}
		}
		words := []string{"PYTHONPATH= python3 -c", shell.Quote(setupFile("rebuild.py")), shell.Word(buildBackend(t)), kind, shell.Word(root)}
		for _, folder := range readTOML(t, "pyproject.toml").table("build-system").texts("backend-path") {
			words = append(words, shell.Word(folder))
		}
		build.Script = lang.InDir(dir, strings.Join(words, " "))
		builds = append(builds, build)
	}
	return builds
}
