package lang

import (
	"regexp"
	"slices"
	"time"

	"hydranet/internal/text/shell"
)

// Toolchain is how a language's projects are found, installed and built. No method runs a program: each reads
// files, and answers with data or with shell scripts that a sandbox runs from the repository's root.
//
// A language also has an image, in the folder of deploy/images that Slug names. The image keeps
// the toolchain under /usr/local, from where it is copied for a repository in several languages.
type Toolchain interface {
	// Traits are the same for every repository.
	Traits() Traits
	// FindProjects lists the language's projects, the root's first. It leaves out samples, and each package whose
	// tests the suite of a project above it runs, unless that package is the tree's Main.
	FindProjects(t Tree) []Project
	// RateVersions returns a judge of the runtime's versions, which may be partial, as "3.12" is. A higher rating
	// suits the project better, and zero means that the project rules the version out.
	RateVersions(t Tree, p Project) func(version string) int
	// SurveyMachine reads what the user's machine offers. The checkout is "" where there is none. Since a command may
	// use any language, this is asked with no projects too.
	SurveyMachine(checkout string, t Tree, projects []Project) Machine
	// Downloads reads how the user's package managers are set up.
	Downloads() Downloads
	// ExposeSources returns the folders for PATH, and the variables, that make every sandbox run the workspace's code
	// and never an installed copy of it. This is asked with no projects too.
	ExposeSources(t Tree, projects []Project) (path, env []string)
	// PlanInstall says how to get all that the tests and the builds need, since only set-up has a network.
	PlanInstall(s Site) Install
	// PlanBuilds lists what is made from tracked sources and read by tests, each after what it needs. Generated are
	// the paths that set-up added to the workspace.
	PlanBuilds(s Site, generated []string) []Build
	// StyleTools lists the formatters and linters that one folder declares, for all the code below it.
	StyleTools(t Tree, dir string) []StyleTool
	// FollowImports returns a function that calls keep with each file or folder of the repository that a file needs.
	// Paths that do not exist are harmless. The function is given files of every language.
	FollowImports(t Tree, keep func(name string)) func(file string)
}

// Project is one part of a repository that is installed and tested as a whole.
type Project struct {
	// Language is empty for a project that only a Makefile describes.
	Language string `json:"language,omitempty"`
	// Dir is its folder, from the repository's root. The root itself is ".".
	Dir string `json:"dir"`
	// Names are those by which other projects depend on it.
	Names []string `json:"names,omitempty"`
	// Suite runs all its tests, from the repository's root: "cd DIR && COMMAND" unless Dir is the root.
	// It is empty if there are none.
	Suite string `json:"suite,omitempty"`
	// Embedded is set if a project in another language builds this one, and so needs its toolchain.
	Embedded bool `json:"embedded,omitempty"`
}

// InDir returns a command that runs another in a folder, from the repository's root. No command stays none.
func InDir(dir, command string) string {
	if dir == "." || command == "" {
		return command
	}
	return "cd " + shell.Word(dir) + " && " + command
}

// Traits are the plain facts of a language.
type Traits struct {
	// Sources are the extensions of its source files, and Manifests the names of the files that mark a project.
	Sources, Manifests []string
	// Declarations matches the paths of files that have a say in what is installed.
	Declarations *regexp.Regexp
	// Inherited matches the names of files and folders that apply to all the code below their own folder.
	Inherited *regexp.Regexp
	// PackageFolders are the names of the folders in the workspace that dependencies are installed into.
	PackageFolders []string

	// TestsInSource is set if tests usually stand in the files of the code that they test.
	TestsInSource bool

	// Probe is a script whose first line of output is the language's name and version, as in "Python 3.11.7".
	// Further lines reach PlanInstall as Site.Probed.
	Probe string
	// Releases are those that an image can be built for, the preferred first. The first is the Dockerfile's default.
	Releases []string
	// BaseImage names the public image of a release, with %s in the release's place.
	BaseImage string
	// SystemPackages are the Debian packages that hold the toolchain, where it cannot be kept under /usr/local.
	SystemPackages []string

	// Programs mark a folder on the user's PATH as one that a sandbox may see.
	Programs []string
	// Stamps are patterns, within an installation, of the paths that change when a package is added to it.
	Stamps []string
	// Steering matches the names of variables that change what an installer does.
	Steering *regexp.Regexp
}

// Machine is what the user's machine offers for one language.
type Machine struct {
	// Reason says why this machine would run the tests better than an image: the user has installed the
	// dependencies on it. It is empty if they have not.
	Reason string
	// Packages are folders of the checkout with installed dependencies. Each sandbox gets a copy that it may write to.
	Packages []string
	// Environments are folders of the checkout that work only with this machine's runtime. They are shown read-only.
	Environments []string
	// Folders are further parts of the machine that the runtime needs, and Path and Env what leads to them.
	// Those under /etc may be files.
	Folders, Path, Env []string
	// Runtimes are the versions that are installed beside the one on PATH, the newest first.
	Runtimes []Runtime
}

// Runtime is an installed version of a language.
type Runtime struct {
	Version string
	// Bin is the folder of its programs.
	Bin string
}

// Folders of a sandbox that plans may name.
const (
	// DepsDir holds what set-up installs outside the workspace. Only set-up may write there.
	DepsDir = "/opt/project"
	// ToolsDir is first on PATH.
	ToolsDir = DepsDir + "/bin"
	// DownloadsDir is set-up's scratch. It is on disk, since /tmp counts as memory.
	DownloadsDir = "/opt/downloads"
)

// BeforeVariable names the variable of a sandbox that holds a script to run before each test run, such as a build.
const BeforeVariable = "HYDRA_BEFORE_TESTS"

// Site is what a plan is made for.
type Site struct {
	Tree Tree
	// Projects are those of the language that must work, the most important first. There is at least one.
	Projects []Project
	// Commands are the user's own test commands. The tools that they call must work without a network.
	Commands []string
	// Version is that of the sandbox's runtime, or "" if it has none. Probed is the rest of the probe's output.
	Version, Probed string
	// Machine is the part of the survey that the sandbox sees.
	Machine Machine
	// Custom is set if the user's own set-up command takes the place of Install.Steps.
	Custom bool
	// Committed is when the base was committed, in seconds since 1970, or 0.
	Committed int64
}

// AsOf returns the date after which no release of a dependency should be chosen, or "" for a recent commit. An old
// commit's tests passed with the releases of its day, and a later one within the same range often breaks them.
// The date is late enough for packages to support a runtime that came out at the given time, and it moves by the
// month, so that neighbouring commits share what is installed.
func (s Site) AsOf(runtimeReleased time.Time) string {
	year, month, _ := time.Unix(max(s.Committed, runtimeReleased.AddDate(0, 6, 0).Unix()), 0).UTC().Date()
	date := time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
	if s.Committed == 0 || date.AddDate(0, 6, 0).After(time.Now()) {
		return ""
	}
	return date.Format(time.DateOnly)
}

// Install is a language's part of set-up. With no step of any kind, nothing is installed.
type Install struct {
	// Steps install the projects. First and Last run around them, and around a user's own set-up command.
	// A step that fails is reported, and stops no other.
	First, Steps, Last []Step
	// Path and Env lead to the results, during set-up and after it.
	Path, Env []string
	// BeforeTests is a script that runs ahead of each test run.
	BeforeTests string
	// GoesByTime is set if the build tool keeps its output in the workspace, and tells by the times of files what to
	// make again. A sandbox then finds a file older than that output only if set-up built the very same content.
	GoesByTime bool
	// Caches are folders of the workspace that set-up fills, and that are too large to copy for each sandbox.
	Caches []string
}

// Step is one script of set-up. It stops at the first command that fails.
type Step struct {
	// Summary is the step as the user is told of it. It is empty for one that is not worth a mention.
	Summary, Script string
	// Offline is set if the step does its job without a network.
	Offline bool
	// Warms is set if the step only fills a cache that can never be stale, so what it reads does not make
	// set-up run again, unless it fails.
	Warms bool
}

// ReadDeclarations is the step that opens a project's declarations. A step that warms a cache is not watched, so this
// makes set-up run again when what that step fetches may have changed.
func ReadDeclarations(t Tree, dir string, traits Traits) Step {
	names := slices.DeleteFunc(slices.Clone(t.Under(dir)), func(name string) bool { return !traits.Declarations.MatchString(name) })
	return Step{Offline: true, Script: "cat" + shell.Paths(names) + " >/dev/null"}
}

// Build makes files that tests read from tracked sources. It runs without a network: once on the base, and again
// before the tests of any tree in which its inputs differ.
type Build struct {
	// Summary is the build as the user is told of it.
	Summary, Script string
	// Only holds patterns for the names of its inputs. Without any, every file is an input. With some, a change to
	// an input must compile even if the base does not.
	Only []string
	// Skip holds patterns for paths, from the root, that are no inputs. A * in them also matches a slash.
	Skip []string
	// Remakes are those of the paths that set-up generated which this build makes too.
	Remakes []string
	// Required holds patterns for the names of outputs that a build has failed without, whatever its exit code.
	Required []string
}
