package python

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

// testNeeds is what a project declares for its tests, gathered from all the places where projects do that.
type testNeeds struct {
	tree lang.Tree
	// files list requirements, and constraints limit their versions. Both are relative to the project's folder.
	files, constraints []string
	// extras are the project's own, and groups are those of PEP 735.
	extras, groups []string
	packages       []string
}

var (
	requirementsFile = regexp.MustCompile(`^((tests?|ci|dev|tools|config|etc)/)?((requirements|reqs)(\.d)?/[^/]+|[^/]*(requirements|reqs)[^/]*)\.(txt|pip)$`)
	testName         = regexp.MustCompile(`^(unit-?)?test(s|ing)?$`)
	devName          = regexp.MustCompile(`^(dev|devel|develop|development|local|ci)$`)
	// otherPurpose matches names such as "test-docs" and "tests-min", which are for some other job than the plain suite.
	otherPurpose = regexp.MustCompile(`doc|lint|typ|mypy|min|old|latest|random|bench|perf|fuzz|integration|e2e|downstream|gpu`)
)

// forTests picks the names that are meant for the plain suite. A name is judged by its purpose.
func forTests(names []string, purpose func(string) string) []string {
	chosen := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !testName.MatchString(purpose(name)) })
	if len(chosen) > 0 {
		return chosen
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.Contains(purpose(name), "test") || otherPurpose.MatchString(purpose(name))
	})
}

func forDevelopment(names []string, purpose func(string) string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !devName.MatchString(purpose(name)) })
}

// filePurpose returns what is left of a path without the words that only say that it lists requirements.
func filePurpose(name string) string {
	words := strings.FieldsFunc(strings.TrimSuffix(name, path.Ext(name)), func(r rune) bool { return strings.ContainsRune("/-_.", r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "requirements" || word == "reqs" || word == "d" }), "-")
}

// findTestNeeds reads the project in a folder of a repository.
func findTestNeeds(whole lang.Tree, dir string) testNeeds {
	n := testNeeds{tree: whole.Sub(dir)}
	n.readNamed(forTests)
	n.readTox()
	n.readNox()
	n.readHatch()
	n.addLines(setupList(n.tree, "tests_require"))
	// What is declared for development holds much that tests do not need, so it is the last resort.
	if len(n.files)+len(n.extras)+len(n.groups)+len(n.packages) == 0 {
		n.readNamed(forDevelopment)
	}
	if dir == "." {
		n.readCI()
	}
	n.readPipfile()
	base := slices.DeleteFunc(n.tree.Matching(requirementsFile), func(name string) bool {
		return !slices.Contains([]string{"", "base", "common", "main", "runtime", "default"}, filePurpose(name))
	})
	n.files, n.extras, n.groups = distinct(append(base, n.files...)), distinct(n.extras), distinct(n.groups)
	slices.Sort(n.extras)
	n.packages = distinct(append(n.packages, groupPackages(readTOML(n.tree, "pyproject.toml").table("dependency-groups"), n.groups)...))
	for i, requirement := range n.packages {
		n.packages[i] = ancientPytest.ReplaceAllString(requirement, "pytest")
	}
	return n
}

// ancientPytest matches a pin below version 3, which lacks the options that results are read through.
var ancientPytest = regexp.MustCompile(`^pytest\s*((==|~=|<=?)\s*[12]\.[\d.*]+|<\s*3(\.0)*)$`)

// readNamed adds the files, extras and groups whose names a function picks.
func (n *testNeeds) readNamed(pick func(names []string, purpose func(string) string) []string) {
	manifest := readTOML(n.tree, "pyproject.toml")
	n.files = append(n.files, pick(n.tree.Matching(requirementsFile), filePurpose)...)
	n.extras = append(n.extras, pick(extraNames(n.tree), strings.ToLower)...)
	n.groups = append(n.groups, pick(manifest.table("dependency-groups").keys(), strings.ToLower)...)
	pdm := manifest.table("tool", "pdm", "dev-dependencies")
	for _, group := range pick(pdm.keys(), strings.ToLower) {
		n.addLines(pdm.texts(group))
	}
	// Poetry installs these in its own versions. Their names are enough for when it cannot.
	poetry := manifest.table("tool", "poetry")
	for _, group := range pick(poetry.table("group").keys(), strings.ToLower) {
		n.packages = append(n.packages, unconditional(poetry.table("group", group, "dependencies"))...)
	}
	if len(pick([]string{"dev"}, strings.ToLower)) > 0 {
		n.packages = slices.Concat(n.packages, unconditional(poetry.table("dev-dependencies")), manifest.table("tool", "uv").texts("dev-dependencies"))
	}
}

// unconditional names those of Poetry's dependencies that come from a registry, on any Python.
func unconditional(dependencies tomlTable) []string {
	return slices.DeleteFunc(dependencies.keys(), func(name string) bool { return name == "python" || dependencies.text(name) == "" })
}

// extraNames names a package's optional dependencies. Those of setup.py are a guess, which pip forgives.
func extraNames(t lang.Tree) []string {
	manifest := readTOML(t, "pyproject.toml")
	names := slices.Concat(manifest.table("project", "optional-dependencies").keys(), manifest.table("tool", "poetry", "extras").keys(),
		manifest.table("tool", "setuptools", "dynamic", "optional-dependencies").keys(),
		manifest.table("tool", "flit", "metadata", "requires-extra").keys(), parseINI(t.Read("setup.cfg")).Section("options.extras_require").KeyStrings())
	if script := t.Read("setup.py"); strings.Contains(script, "extras_require") {
		for _, match := range regexp.MustCompile(`\b(tests?|testing|dev|develop)(["']\]?\s*[:=]|=\[)`).FindAllStringSubmatch(script, -1) {
			names = append(names, match[1])
		}
	}
	return distinct(names)
}

// groupPackages returns the requirements of some dependency groups, and of those that they include.
func groupPackages(groups tomlTable, names []string) (packages []string) {
	normal := func(name string) string { return nameSpelling.Replace(strings.ToLower(name)) }
	names = slices.Clone(names)
	for i := 0; i < len(names); i++ {
		for _, key := range groups.keys() {
			entries, _ := groups[key].([]any)
			if normal(key) != normal(names[i]) {
				continue
			}
			packages = append(packages, groups.texts(key)...)
			for _, entry := range entries {
				table, _ := entry.(map[string]any)
				if included := tomlTable(table).text("include-group"); included != "" && !slices.Contains(names, included) {
					names = append(names, included)
				}
			}
		}
	}
	return packages
}

var (
	requirementLine = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*(\[[\w, .-]*\])?\s*($|[<>=!~;@])`)
	ownExtras       = regexp.MustCompile(`^\./?\[([\w, .-]+)\]$`)
	optionLine      = regexp.MustCompile(`^(-[rce]|--requirement|--constraint|--editable|--group)[=\s]*(.*)`)
)

// addLines adds requirements in the form that pip reads from a file. It leaves out what it cannot be sure of.
func (n *testNeeds) addLines(lines []string) {
	for _, line := range lines {
		option, value := "", strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".", "{/}", "/").Replace(strings.TrimSpace(line))
		if match := optionLine.FindStringSubmatch(value); match != nil {
			option, value = match[1], match[2]
		}
		switch extras := ownExtras.FindStringSubmatch(value); {
		case strings.ContainsAny(value, "${"):
		case extras != nil:
			n.extras = append(n.extras, splitNames(extras[1])...)
		case option == "--group":
			n.groups = append(n.groups, value)
		case (option == "-r" || option == "--requirement") && n.tree.Read(path.Clean(value)) != "":
			n.files = append(n.files, path.Clean(value))
		case (option == "-c" || option == "--constraint") && n.tree.Read(path.Clean(value)) != "":
			n.constraints = append(n.constraints, path.Clean(value))
		case option == "" && requirementLine.MatchString(value) && !n.tree.Has(value) && len(n.tree.Under(value)) == 0:
			n.packages = append(n.packages, value)
		}
	}
}

func splitNames(lists ...string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' || r <= ' ' })
}

// addArguments adds what the arguments of `pip install` name.
func (n *testNeeds) addArguments(args []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case i+1 < len(args) && lang.FirstGroup(`^(-[rce]|--(requirement|constraint|editable|group))$`, arg) != "":
			i++
			n.addLines([]string{arg + " " + args[i]})
		case lang.FirstGroup(`^(-[ifpt]|--([\w-]*(url|links|binary|strategy|dir|python|target|resolution|timeout|retries|host)))$`, arg) != "":
			i++
		case !ciTool.MatchString(arg):
			n.addLines([]string{arg})
		}
	}
}

// ciTool matches the packages that CI installs for its own sake, and that no test imports.
var ciTool = regexp.MustCompile(`(?i)^(pip|wheel|setuptools|build|twine|uv|poetry|pipenv|pdm|hatch|flit|virtualenv|[tn]ox([-_][\w-]+)?|codecov|(python-)?coveralls|` +
	`codacy-coverage|flake8[\w-]*|black|isort|ruff|pylint|mypy|pyright|pre[-_]commit|cibuildwheel|pytest-github-actions[\w-]*)($|[\[<>=~!])`)

var ciRunsTests = regexp.MustCompile(`(?m)\b(pytest|py\.test|unittest|tox|nox|nosetests|runtests|trial|coverage run|(make|hatch|setup\.py|manage\.py|run) (\S*:)?(test|cov))`)

// readCI adds what the plainest of the CI jobs that run tests installs. The others try other versions or other parts.
func (n *testNeeds) readCI() {
	jobs := slices.DeleteFunc(n.tree.CIJobs(ciRunsTests), func(job lang.CIJob) bool {
		return len(job.Settings["working-directory"]) > 0 || otherPurpose.MatchString(strings.ToLower(strings.Join(job.Settings["name"][:min(1, len(job.Settings["name"]))], "")))
	})
	if len(jobs) == 0 {
		return
	}
	// Steps that depend on the matrix may pin one package in several ways, so a name counts without its version.
	before := len(n.packages)
	for _, words := range lang.ShellCalls(jobs[0].Script) {
		at := slices.IndexFunc(words, func(word string) bool { return word == "install" || word == "sync" || word == "run" })
		switch {
		case at < 1:
		case strings.HasPrefix(path.Base(words[at-1]), "pip") && words[at] == "install" && words[at-1] != "pipx":
			n.addArguments(words[at+1:])
		case slices.Contains([]string{"uv", "poetry", "pdm"}, words[0]):
			n.addSelection(words[at+1:])
		}
	}
	added := slices.Clone(n.packages[before:])
	for i, requirement := range added {
		if slices.ContainsFunc(added, func(other string) bool { return other != requirement && packageName(other) == packageName(requirement) }) {
			n.packages[before+i] = packageName(requirement)
		}
	}
}

func packageName(requirement string) string {
	return strings.ToLower(lang.FirstGroup(`^([\w.-]+)`, requirement))
}

// addSelection adds the extras and groups that the options of uv, Poetry or PDM select.
func (n *testNeeds) addSelection(args []string) {
	args = strings.Fields(strings.ReplaceAll(strings.Join(args, " "), "=", " "))
	for i, arg := range args {
		switch {
		case arg == "--all-extras":
			n.extras = append(n.extras, extraNames(n.tree)...)
		case i+1 == len(args) || strings.Contains(args[i+1], "$"):
		case arg == "--extra" || arg == "--extras" || arg == "-E":
			n.extras = append(n.extras, splitNames(args[i+1])...)
		case arg == "--group" || arg == "-G":
			n.groups = append(n.groups, splitNames(args[i+1])...)
		}
	}
}

// readTox adds what tox installs in its environment for tests.
func (n *testNeeds) readTox() {
	settings := readTOML(n.tree, "pyproject.toml").table("tool", "tox")
	for _, table := range []tomlTable{settings, readTOML(n.tree, "tox.toml")} {
		for _, env := range []tomlTable{table.table("env_run_base"), table.table("env", "test"), table.table("env", "tests")} {
			n.addLines(env.texts("deps"))
			n.extras, n.groups = append(n.extras, env.texts("extras")...), append(n.groups, env.texts("dependency_groups")...)
		}
	}
	file := parseINI(cmp.Or(n.tree.Read("tox.ini"), settings.text("legacy_tox_ini"), n.tree.Read("setup.cfg")))
	for _, section := range []string{"testenv", "testenv:test", "testenv:tests", "testenv:py", "testenv:unit"} {
		n.addLines(toxValue(file, section, "deps", 3))
		n.extras = append(n.extras, splitNames(toxValue(file, section, "extras", 3)...)...)
		n.groups = append(n.groups, splitNames(toxValue(file, section, "dependency_groups", 3)...)...)
	}
	n.extras = slices.DeleteFunc(n.extras, func(name string) bool { return strings.Contains(name, "{") })
}

var (
	toxReference = regexp.MustCompile(`^\{\[([^\]]+)\](\w+)\}$`)
	toxCondition = regexp.MustCompile(`^([\w!{},.-]+(?:, +[\w!{},.-]+)*):\s+(.*)`)
	plainFactors = regexp.MustCompile(`(^|[, ])(py|py3|tests?|unit|(![\w.]+-?)+)($|,)|^py3?\{`)
)

// toxValue returns the lines of a setting that hold in tox's plainest environment.
func toxValue(file iniFile, section, key string, depth int) (lines []string) {
	for _, line := range file.lines(section, key) {
		if match := toxCondition.FindStringSubmatch(line); match != nil {
			if line = match[2]; !plainFactors.MatchString(match[1]) {
				continue
			}
		}
		if match := toxReference.FindStringSubmatch(line); match == nil {
			lines = append(lines, line)
		} else if depth > 0 {
			lines = append(lines, toxValue(file, match[1], match[2], depth-1)...)
		}
	}
	return lines
}

var (
	noxSession = regexp.MustCompile(`(?m)^def (\w+)\(.*\n((?:[ \t)].*\n|\n)*)`)
	noxInstall = regexp.MustCompile(`(?s)\.install\(((?:"[^"]*"|'[^']*'|[^)])*)\)`)
)

// readNox adds what the sessions of nox for tests install.
func (n *testNeeds) readNox() {
	bodies, names := map[string]string{}, []string{}
	for _, match := range noxSession.FindAllStringSubmatch(n.tree.Read("noxfile.py")+"\n", -1) {
		bodies[match[1]], names = match[2], append(names, match[1])
	}
	for _, name := range forTests(names, strings.ToLower) {
		for _, call := range noxInstall.FindAllStringSubmatch(bodies[name], -1) {
			n.addArguments(stringLiterals(call[1]))
		}
		n.groups = append(n.groups, stringLiterals(lang.FirstGroup(`dependency_groups\(([^)]*)`, bodies[name]))...)
	}
}

// readHatch adds what Hatch installs in its environment for tests, or else in its default one.
func (n *testNeeds) readHatch() {
	for _, envs := range []tomlTable{readTOML(n.tree, "pyproject.toml").table("tool", "hatch", "envs"), readTOML(n.tree, "hatch.toml").table("envs")} {
		for _, name := range []string{"hatch-test", "test", "tests", "default"} {
			if name == "default" && envs["hatch-test"] != nil {
				break // every other environment inherits from the default one
			}
			env := envs.table(name)
			n.addLines(append(env.texts("dependencies"), env.texts("extra-dependencies")...))
			n.extras, n.groups = append(n.extras, env.texts("features")...), append(n.groups, env.texts("dependency-groups")...)
		}
	}
}

// readPipfile adds Pipenv's packages: all those of its lock file, and those that the lock file lacks.
func (n *testNeeds) readPipfile() {
	var lock map[string]any
	_ = json.Unmarshal([]byte(n.tree.Read("Pipfile.lock")), &lock) // without one, the Pipfile will do
	pipfile, seen := readTOML(n.tree, "Pipfile"), map[string]bool{}
	for _, section := range []tomlTable{tomlTable(lock).table("default"), tomlTable(lock).table("develop"), pipfile.table("packages"), pipfile.table("dev-packages")} {
		for _, name := range section.keys() {
			options, normal := section.table(name), nameSpelling.Replace(strings.ToLower(name))
			if seen[normal] || options["path"] != nil || options["git"] != nil || options["file"] != nil {
				continue
			}
			seen[normal] = true
			if extras := options.texts("extras"); len(extras) > 0 {
				name += "[" + strings.Join(extras, ",") + "]"
			}
			line := name + strings.TrimPrefix(cmp.Or(section.text(name), options.text("version")), "*")
			if markers := options.text("markers"); markers != "" {
				line += "; " + markers
			}
			n.addLines([]string{line})
		}
	}
}
