package python

import (
	"embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

//go:embed setup
var setupFiles embed.FS

func setupFile(name string) string {
	text, _ := setupFiles.ReadFile("setup/" + name) // embedded, so it is there
	return string(text)
}

const (
	venvDir = lang.DepsDir + "/python"
	// A pytest command from outside the virtual environment would not see its packages.
	ensurePytest = `python3 -c 'import pytest' 2>/dev/null || pip install --retries 1 pytest || true
[ -e ` + venvDir + `/bin/pytest ] || { printf '#!/bin/sh\nexec python3 -m pytest "$@"\n' >` + venvDir + `/bin/pytest; chmod +x ` + venvDir + `/bin/pytest; }`
	// The user's virtual environment is read-only, and --system-site-packages would skip it. So the new one names its folders.
	extendVenv = `theirs=$(python3 -c 'import site; print("import site", *("site.addsitedir(%r)" % d for d in site.getsitepackages()), sep="; ")')
python3 -m venv ` + venvDir + ` || python3 -m venv --without-pip ` + venvDir + `
printf '%s\n' "$theirs" >"$(` + venvDir + `/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/hydra-extends.pth"`
)

// PlanInstall implements lang.Toolchain. All projects share one virtual environment.
func (l Language) PlanInstall(s lang.Site) lang.Install {
	called := s.Called()
	install := wrapperInstall(called)
	ownVenv := s.Machine.Reason != ""
	if ownVenv && !s.Custom {
		return install
	}
	// The most important project is installed last, so that its versions are those that stay.
	for _, p := range slices.Backward(s.Projects) {
		if step := projectInstall(s, p, called); step.Script != "" {
			install.Steps = append(install.Steps, step)
		}
	}
	// A project that declares its needs gets only those, as in its CI: a plugin on the user's machine could break an
	// old pytest. Otherwise what the user's Python already has is kept.
	makeVenv := "python3 -m venv " + venvDir
	if ownVenv {
		makeVenv = extendVenv
	} else if len(install.Steps) == 0 || s.Custom {
		makeVenv += " --system-site-packages"
	}
	needsPytest := slices.ContainsFunc([]string{"pytest", "hatch"}, func(name string) bool { return lang.CallsProgram(called, name) })
	if len(install.Steps) == 0 && needsPytest && strings.Contains(s.Probed, lacksPytest) {
		install.Steps = []lang.Step{{Summary: "pip install pytest", Script: "pip install pytest"}}
	}
	if len(install.Steps)+len(install.Last) == 0 && !s.Custom {
		return install
	}
	// Style alone is no reason to need a network.
	if len(install.Steps) > 0 && !s.Custom {
		install.Last = append(install.Last, l.styleInstall(s)...)
	}
	install.First = []lang.Step{{Script: makeVenv, Offline: true}}
	install.Last = append(install.Last, lang.Step{Script: ensurePytest, Offline: true})
	install.Path = append(install.Path, venvDir+"/bin")
	install.Env = append(install.Env, "VIRTUAL_ENV="+venvDir, "UV_PROJECT_ENVIRONMENT="+venvDir, "UV_PYTHON="+venvDir, "UV_NO_SYNC=1")
	return install
}

// localPackages returns the folders of the repository's packages that a project's tests need: its own, those whose
// tests its suite runs, and all that these require.
func localPackages(t lang.Tree, p lang.Project) []string {
	dirs := []string{p.Dir}
	for _, dir := range projectDirs(t) {
		if dir != p.Dir && lang.Below(dir, p.Dir) && collects(t.Sub(p.Dir), lang.Relative(dir, p.Dir)) {
			dirs = append(dirs, dir)
		}
	}
	for i := 0; i < len(dirs); i++ {
		dirs = distinct(append(dirs, requiredPackages(t, dirs[i])...))
	}
	return dirs
}

// pipRequest is one thing to install: a requirement, or the value of an option such as -r.
type pipRequest struct{ option, value string }

func (r pipRequest) String() string { return strings.TrimSpace(r.option + " " + shell.Word(r.value)) }

// projectInstall returns a step without a script if the project needs nothing.
func projectInstall(s lang.Site, p lang.Project, called string) lang.Step {
	var requests []pipRequest
	// spare is what the packages themselves require, for when one of them cannot be installed.
	var spare []string
	add := func(option, dir string, values ...string) {
		for _, value := range values {
			if dir != "" {
				value = path.Join(dir, value)
			}
			requests = append(requests, pipRequest{option, value})
		}
	}
	var own testNeeds
	needed := false
	for _, dir := range localPackages(s.Tree, p) {
		t := s.Tree.Sub(dir)
		var needs testNeeds
		if lang.Below(dir, p.Dir) {
			needs = findTestNeeds(s.Tree, dir)
		}
		if dir == p.Dir {
			own = needs
		}
		add("-r", dir, slices.DeleteFunc(slices.Clone(needs.files), func(name string) bool { return !listsAnything.MatchString(t.Read(name)) })...)
		add("-c", dir, needs.constraints...)
		declared := declaredPackages(t, needs.extras)
		if installable(t) {
			needed, spare = needed || needsInstalling(t), append(spare, declared...)
			requests = append(requests, installRequest(t, dir, needs.extras))
			add("", "", buildRequirements(t)...)
		} else {
			add("", "", declared...)
		}
		// pytest is always provided.
		add("", "", slices.DeleteFunc(slices.Clone(needs.packages), func(name string) bool { return name == "pytest" })...)
	}
	add("", "", impliedPackages(s.Tree.Sub(p.Dir), called)...)
	requests = distinct(requests)
	locked := lockedInstall(s.Tree, p.Dir, own)
	if !needed && locked.Script == "" && !slices.ContainsFunc(requests, func(r pipRequest) bool { return r.option != "-e" }) {
		return lang.Step{}
	}
	// Python 3.9 came out in October 2020, and each later release a year on. Before that, pytest was too different.
	asOf := s.AsOf(time.Date(2011+max(9, minorOf(s.Version)), time.October, 1, 0, 0, 0, 0, time.UTC))
	return pipStep(locked, asOf, requests, spare)
}

// pipStep installs all requests at once, so that pip can weigh them against each other: in the versions of a date if
// there is one, and else in the newest. If that fails, it installs as many as it can, one by one.
func pipStep(locked lang.Step, asOf string, requests []pipRequest, spare []string) lang.Step {
	var all []string
	var singly strings.Builder
	list := "pytest\n"
	for _, r := range requests {
		all = append(all, r.String())
		if r.option == "-r" || r.option == "-c" {
			list += r.option + " "
		}
		list += r.value + "\n"
		if r.option != "-c" {
			fmt.Fprintf(&singly, "\tinstall_alone %s %s\n", shell.Quote(r.option), shell.Word(r.value))
		}
	}
	for _, requirement := range spare {
		fmt.Fprintf(&singly, "\t[ -z \"$failed\" ] || install_alone '' %s\n", shell.Word(requirement))
	}
	step := lang.Step{Summary: "pip install " + strings.Join(all, " ")}
	if step.Script = "true"; len(all) > 0 {
		step.Script = setupFile("fallback.sh")
		if asOf != "" && locked.Script == "" {
			// uv can choose versions by date on any Python, where pip needs a recent one.
			step.Script += fmt.Sprintf("as_of=%[3]s\n{ %[1]s && printf %%s %[2]s | uv pip compile - -q --no-annotate --exclude-newer $as_of >%[4]s.all &&\n"+
				"grep '^[^ #]*==' %[4]s.all >%[4]s && %[5]s pytest -c %[4]s; } >/dev/null 2>&1 ||\n",
				installTool("uv"), shell.Quote(list), asOf, lang.DownloadsDir+"/versions", step.Summary)
		}
		step.Script += step.Summary + " >/dev/null 2>&1 || {\n" + singly.String() + "\tconclude\n}"
	}
	if locked.Script != "" {
		// pip then finds nothing to do, unless the lock file is out of date or its tool could not read it.
		step.Summary, step.Script = locked.Summary, "("+locked.Script+") || true\n"+step.Script
	}
	return step
}

// lockedInstall installs the versions of a lock file, with the tool that wrote it. The lock file may be a workspace's.
func lockedInstall(whole lang.Tree, project string, needs testNeeds) lang.Step {
	var command string
	t := needs.tree
	manifest := readTOML(t, "pyproject.toml")
	dirs := lang.Upwards(project)
	switch at := slices.IndexFunc(dirs, func(dir string) bool { return whole.Has(path.Join(dir, "uv.lock")) }); {
	case at >= 0 && manifest != nil:
		command = "uv sync --frozen --inexact --link-mode copy" + selection("--extra", needs.extras, extraNames(t)) +
			selection("--group", needs.groups, manifest.table("dependency-groups").keys())
		// A slice of a workspace lacks some of the members that the lock file lists.
		for _, member := range uvMember.FindAllStringSubmatch(whole.Read(path.Join(dirs[at], "uv.lock")), -1) {
			if !whole.Has(path.Join(dirs[at], member[2], "pyproject.toml")) {
				command += " --no-install-package " + shell.Word(member[1])
			}
		}
	case t.Has("poetry.lock") || manifest.table("tool")["poetry"] != nil:
		groups := manifest.table("tool", "poetry", "group").keys()
		command = "poetry install --no-interaction" + selection("--extras", needs.extras, extraNames(t)) + selection("--with", forTests(groups, strings.ToLower), groups)
		command += " || { poetry lock --no-interaction && " + command + "; }"
	case t.Has("pdm.lock"):
		command = "pdm sync --dev --no-self"
	default:
		return lang.Step{}
	}
	words := strings.Fields(command)
	return lang.Step{Summary: lang.InDir(project, words[0]+" "+words[1]), Script: installTool(words[0]) + " && " + lang.InDir(project, "{ "+command+"; }")}
}

var uvMember = regexp.MustCompile(`(?m)^name = "(.*)"\n(?:version = .*\n)?source = { editable = "(.*)" }`)

// selection repeats an option for each of the names that is known.
func selection(option string, names, known []string) (options string) {
	for _, name := range names {
		if slices.Contains(known, name) {
			options += " " + option + " " + shell.Word(name)
		}
	}
	return options
}

// installRequest installs one of the repository's packages. It is editable, unless its build system would then serve
// compiled modules from outside the workspace, where no later build could replace them.
func installRequest(t lang.Tree, dir string, extras []string) pipRequest {
	request := pipRequest{"-e", strings.TrimSuffix("./"+dir, "/.")}
	if backend := buildBackend(t); backend == "mesonpy" || strings.HasPrefix(backend, "scikit_build_core") {
		request.option = "--no-compile"
	}
	if len(extras) > 0 {
		request.value += "[" + strings.Join(extras, ",") + "]"
	}
	return request
}

// declaredPackages returns what a package requires, with some of its extras, as far as reading shows it.
func declaredPackages(t lang.Tree, extras []string) []string {
	manifest := readTOML(t, "pyproject.toml")
	declared := slices.Concat(manifest.table("project").texts("dependencies"), setupList(t, "install_requires"),
		unconditional(manifest.table("tool", "poetry", "dependencies")))
	for _, extra := range extras {
		declared = slices.Concat(declared, manifest.table("project", "optional-dependencies").texts(extra),
			parseINI(t.Read("setup.cfg")).lines("options.extras_require", extra))
	}
	own := strings.ToLower(distributionName(t))
	return slices.DeleteFunc(declared, func(line string) bool { return !requirementLine.MatchString(line) || packageName(line) == own })
}

// impliedPackages returns what the test commands, pytest's settings and the code use without declaring it.
func impliedPackages(t lang.Tree, called string) (packages []string) {
	options := called + "\n" + lang.FirstGroup(`(?m)^addopts\s*=(.*(?:\n[ \t]+.*)*)`, commentLine.ReplaceAllString(pytestSettings(t), ""))
	for _, implied := range [][2]string{
		{`\bcoverage (run|erase)\b|\bhatch test .*(--cover|-c\b)`, "coverage"}, {`--cov\b`, "pytest-cov"},
		{`(\bpytest\b.*|["']|^\s*)\s?(-n ?(auto|\d)|--numprocesses)`, "pytest-xdist"},
	} {
		if regexp.MustCompile(`(?m)` + implied[0]).MatchString(options) {
			packages = append(packages, implied[1])
		}
	}
	if slices.ContainsFunc(t.Matching(regexp.MustCompile(`(^|/)(__init__|conftest)\.py$`)), func(name string) bool {
		return importsPkgResources.MatchString(t.Read(name))
	}) {
		packages = append(packages, "setuptools<81") // the last to have pkg_resources
	}
	return packages
}

var (
	importsPkgResources = regexp.MustCompile(`(?m)^(import|from) pkg_resources\b`)
	declaresNeeds       = regexp.MustCompile(`(?m)^\s*dependencies\s*=\s*\[\s*[^\]\s]|^\s*dynamic\s*=|optional-dependencies|requires-extra|^requires\s*=\s*\[\s*$|` +
		`(install|extras|tests|setup)_require|entry.points|\[project\.scripts|_scm|pbr`)
	readsMetadata = regexp.MustCompile(`importlib[._]metadata|importlib import metadata|pkg_resources`)
	listsAnything = regexp.MustCompile(`(?m)^\s*[^#\s]`)
)

// needsInstalling is false for pure Python without dependencies, for which PYTHONPATH does as well, offline.
func needsInstalling(t lang.Tree) bool {
	return declaresNeeds.MatchString(t.Read("pyproject.toml")+t.Read("setup.py")+t.Read("setup.cfg")) ||
		slices.ContainsFunc(t.Files, func(name string) bool {
			return path.Base(name) == "__init__.py" && readsMetadata.MatchString(t.Read(name))
		})
}
