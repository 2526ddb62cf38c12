package cpp

import (
	"fmt"
	"path"
	"regexp"
	"runtime"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

var toolchainTraits = lang.Traits{
	Sources: append([]string{".c"}, cppExtensions...), Manifests: []string{manifest},
	Declarations: regexp.MustCompile(`(^|/)CMakeLists\.txt$|\.cmake$`),
	Inherited:    regexp.MustCompile(`^(CMakeLists\.txt|cmake)$`),
	Probe:        `version=$(c++ -dumpfullversion -dumpversion) && command -v cmake >/dev/null && echo "C/C++ $version"`,
	Releases:     []string{"stable"}, BaseImage: "debian:%s-slim",
	SystemPackages: []string{"catch2", "cmake", "g++", "libgmock-dev", "libgtest-dev", "make", "ninja-build", "pkg-config"},
	Programs:       []string{"cmake", "ninja", "clang"},
	Steering:       regexp.MustCompile(`^PKG_CONFIG_`),
}

// Traits implements lang.Toolchain.
func (Language) Traits() lang.Traits { return toolchainTraits }

// RateVersions implements lang.Toolchain. A project does not say which compiler it needs.
func (Language) RateVersions(lang.Tree, lang.Project) func(string) int {
	return func(string) int { return 1 }
}

// SurveyMachine implements lang.Toolchain.
func (Language) SurveyMachine(string, lang.Tree, []lang.Project) lang.Machine { return lang.Machine{} }

// Downloads implements lang.Toolchain. CMake follows the usual variables for a proxy.
func (Language) Downloads() lang.Downloads {
	return lang.Downloads{CertificateVariables: []string{"CMAKE_TLS_CAINFO", "CURL_CA_BUNDLE"}}
}

// ExposeSources implements lang.Toolchain. CMake 4 would refuse a project that was written for one before 3.5.
func (Language) ExposeSources(_ lang.Tree, projects []lang.Project) (path, env []string) {
	if len(projects) == 0 {
		return nil, nil
	}
	return nil, []string{fmt.Sprint("CMAKE_BUILD_PARALLEL_LEVEL=", min(runtime.NumCPU(), 4)), "CMAKE_POLICY_VERSION_MINIMUM=3.5"}
}

var (
	fetches = regexp.MustCompile(`(?i)FetchContent|ExternalProject|CPMAddPackage|file\s*\(\s*DOWNLOAD`)
	// startsAfresh matches a command of the user's that needs the build folder to be absent, or to be no mount.
	startsAfresh = regexp.MustCompile(`\b(mkdir|rm -\w+) (\./)?build\b`)
)

// builtOnce is a file in a build folder that says that set-up could build the project.
const builtOnce = ".hydra-built"

// PlanInstall implements lang.Toolchain.
func (Language) PlanInstall(s lang.Site) lang.Install {
	install, called := lang.Install{GoesByTime: true}, strings.Join(s.Commands, "\n")
	if strings.Contains(called, "Ninja") {
		install.Env = []string{"CMAKE_GENERATOR=Ninja"}
	}
	for _, p := range s.Projects {
		if startsAfresh.MatchString(called) {
			continue
		}
		folder, offline := buildFolder(s.Tree, p.Dir), !fetches.MatchString(settings(s.Tree, p.Dir))
		build := configure(s.Tree, p.Dir) + " -DFETCHCONTENT_UPDATES_DISCONNECTED=ON && cmake --build " + folder
		install.Caches = append(install.Caches, path.Join(p.Dir, folder))
		install.Last = append(install.Last, lang.ReadDeclarations(s.Tree, p.Dir, toolchainTraits), lang.Step{
			Summary: lang.InDir(p.Dir, "cmake --build "+folder), Offline: offline, Warms: true,
			Script: "cd " + shell.Word(p.Dir) + "\n" + build + " && : >" + folder + "/" + builtOnce,
		})
		install.BeforeTests += rebuild(p.Dir, folder, build)
	}
	return install
}

// rebuild returns the script that brings a build up to date, since a test command may only start what is there.
// A build that fails leaves no old program behind. It stops the tests only if it has ever worked, since those of
// other projects may do without it.
func rebuild(dir, folder, build string) string {
	return fmt.Sprintf(`(cd %s && { %s; } >/tmp/cmake.log 2>&1 || {
	[ ! -e %[3]s/%[4]s ] || { { sed -n -E '/%[5]s/,$p' /tmp/cmake.log | grep . || tail -n 40 /tmp/cmake.log; } | head -n 60; exit 1; }
	find %[3]s -name CMakeFiles -prune -o -name _deps -prune -o -type f -perm -u+x -exec rm -f {} +
}) || exit
`, shell.Word(dir), build, folder, builtOnce, buildError)
}

// PlanBuilds implements lang.Toolchain. PlanInstall has the build, since that must keep its earlier output.
func (Language) PlanBuilds(lang.Site, []string) []lang.Build { return nil }
