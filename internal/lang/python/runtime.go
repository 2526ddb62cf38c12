package python

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
)

// lacksPytest is what the probe prints where pytest cannot be imported.
const lacksPytest = "no pytest"

var toolchainTraits = lang.Traits{
	Sources:      []string{".py"},
	Manifests:    []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "Pipfile", "tox.ini", "pytest.ini"},
	Declarations: regexp.MustCompile(`(^|/)(pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm|Pipfile)\.lock|Pipfile)$|(requirements|constraints).*\.(txt|in|pip)$`),
	Inherited: regexp.MustCompile(`^(pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm)\.lock|(tox|\.?pytest)\.(ini|toml)|(conftest|manage|noxfile|__init__)\.py|` +
		`Pipfile.*|MANIFEST\.in|\.python-version|.*(requirements|constraints).*)$`),
	PackageFolders: []string{".venv"},
	Probe: `cd / && PYTHONPATH= python3 -c 'import importlib.util as u, platform; print("Python", platform.python_version()); u.find_spec("pytest") or print("` +
		lacksPytest + `")'`,
	Releases: []string{"3.13", "3.12", "3.11", "3.10", "3.9", "3.8", "3.14", "3.15", "3.7"}, BaseImage: "python:%s-slim",
	Programs: []string{"python3", "python", "pytest", "uv", "poetry", "tox"},
	Stamps:   []string{"site-packages", "lib/python3*/*-packages", "versions/*/lib/python3*/site-packages"},
	Steering: regexp.MustCompile(`(?i)^(PIP|UV|POETRY|PDM|SETUPTOOLS)_`),
}

// Traits implements lang.Toolchain.
func (Language) Traits() lang.Traits { return toolchainTraits }

const (
	// oldestMinor is that of the oldest Python 3 in which results can be read test by test.
	oldestMinor = 6
	// oldestPreferred is that of the oldest that today's installers and test tools still work well in.
	oldestPreferred = 8
)

// RateVersions implements lang.Toolchain. A pinned release is best. Next is one that `requires-python` allows and
// that is no newer than the newest which the project names: an old commit's pins and code rarely work on a later one.
func (Language) RateVersions(t lang.Tree, p lang.Project) func(string) int {
	own := t.Sub(p.Dir)
	manifest := readTOML(own, "pyproject.toml")
	required := cmp.Or(manifest.table("project").text("requires-python"), manifest.table("tool", "poetry", "dependencies").text("python"),
		lang.FirstGroup(`python_requires\s*=\s*["']?([^"'\n]+)`, own.Read("setup.cfg")+own.Read("setup.py")))
	pinned := minorOf(cmp.Or(t.Pinned(p.Dir, "python", ".python-version"), readTOML(own, "Pipfile").table("requires").text("python_version")))
	newest := newestNamed(t, own)
	return func(version string) int {
		switch minor := minorOf(version); {
		case minor < oldestMinor || !allowedBy(required, version):
			return 0
		case minor == pinned:
			return 100
		case minor < oldestPreferred:
			return 1
		case newest > 0 && minor > newest:
			return max(2, 50-(minor-newest))
		default:
			return 50
		}
	}
}

// minorOf returns the second number of a version of Python 3, or 0.
func minorOf(version string) int {
	minor, _ := strconv.Atoi(lang.FirstGroup(`^3\.(\d+)`, version))
	return minor
}

// allowedBy takes a release, such as "3.12", for its latest version. A specifier that cannot be read allows anything.
func allowedBy(specifier, version string) bool {
	if strings.Count(version, ".") == 1 {
		version += ".999"
	}
	for _, rule := range [][2]string{
		{`~=\s*(\d+\.\d+\.\d+)`, "~$1"}, {`~=`, "^"}, {`==+`, "="},
		// Python fills a short version up with zeros, where semver would take it for a range.
		{`(>|<=|!=)\s*(\d+\.\d+)\s*(,|$)`, "${1}${2}.0$3"},
	} {
		specifier = regexp.MustCompile(rule[0]).ReplaceAllString(specifier, rule[1])
	}
	allowed, unreadable := semver.NewConstraint(specifier)
	parsed, err := semver.NewVersion(lang.FirstGroup(`^([\d.]+\d)`, version))
	return unreadable != nil || err != nil || allowed.Check(parsed)
}

var (
	classifier = regexp.MustCompile(`Python :: 3\.(\d+)`)
	toxFactor  = regexp.MustCompile(`\bpy(?:3\.?\{?|\{)[\d,. ]+`)
)

// newestNamed returns the second number of the newest Python that a project's classifiers, tox or CI name, or 0.
func newestNamed(whole, own lang.Tree) (newest int) {
	settings := own.Read("pyproject.toml") + own.Read("setup.py") + own.Read("setup.cfg") + own.Read("tox.ini")
	for _, match := range classifier.FindAllStringSubmatch(settings, -1) {
		newest = max(newest, minorOf("3."+match[1]))
	}
	for _, factor := range toxFactor.FindAllString(settings, -1) {
		for _, number := range regexp.MustCompile(`\d[\d.]*`).FindAllString(factor, -1) {
			if !strings.HasPrefix(number, "2") {
				newest = max(newest, minorOf("3."+strings.TrimLeft(strings.TrimPrefix(number, "3"), ".")))
			}
		}
	}
	for _, job := range whole.CIJobs(ciRunsTests) {
		for _, value := range slices.Concat(job.Settings["python-version"], job.Settings["python"], job.Settings["python_version"]) {
			if value == "3.x" || value == "3" {
				return 0
			}
			newest = max(newest, minorOf(value))
		}
	}
	return newest
}

// SurveyMachine implements lang.Toolchain.
func (Language) SurveyMachine(checkout string, _ lang.Tree, projects []lang.Project) lang.Machine {
	var m lang.Machine
	if base := lang.InHome(".local"); slices.Contains(filepath.SplitList(os.Getenv("PATH")), base+"/bin") {
		m.Folders, _ = filepath.Glob(filepath.Join(base, "lib", "python3*"))
		m.Env = []string{"PYTHONUSERBASE=" + base}
	}
	python, _ := exec.LookPath("python3")
	_, notActive := os.Stat(filepath.Join(filepath.Dir(python), "..", "pyvenv.cfg"))
	const reason = "the project's virtual environment works only with this machine's Python"
	if venv := findVenv(checkout, projects); venv != "" {
		inside := path.Join(contract.Workspace, venv)
		m.Reason, m.Environments, m.Path, m.Env = reason, []string{venv}, []string{inside + "/bin"}, append(m.Env, "VIRTUAL_ENV="+inside)
		// The repository may have written this link, so it is followed only to what is plainly a Python.
		for _, hop := range lang.LinkChain(filepath.Join(checkout, venv, "bin", "python")) {
			prefix := filepath.Dir(filepath.Dir(hop))
			if library, _ := filepath.Glob(filepath.Join(prefix, "lib/python3*/os.py")); len(library) > 0 {
				m.Folders = append(m.Folders, prefix)
			}
		}
		return m
	}
	if python != "" && notActive == nil {
		if len(projects) > 0 {
			m.Reason = reason
		}
		return m
	}
	pyenv := cmp.Or(os.Getenv("PYENV_ROOT"), lang.InHome(".pyenv"))
	if shims := filepath.Dir(python); filepath.Base(shims) == "shims" {
		// A shim costs a tenth of a second on every call, so the interpreter that it would pick goes first.
		pyenv = filepath.Dir(shims)
		m.Path = pyenvChoice(pyenv)
	}
	m.Runtimes = lang.InstalledRuntimes("python3", pyenv+"/versions/*", lang.InHome(".asdf/installs/python/*"),
		lang.InHome(".local/share/mise/installs/python/*"), lang.InHome(".local/share/uv/python/cpython-*"))
	return m
}

// findVenv returns the user's virtual environment in the main project's folder or above it, or "".
func findVenv(checkout string, projects []lang.Project) string {
	dirs := []string{"."}
	if len(projects) > 0 {
		dirs = lang.Upwards(projects[0].Dir)
	}
	for _, dir := range dirs {
		for _, name := range []string{".venv", "venv", "env", ".env"} {
			venv := path.Join(dir, name)
			if _, err := os.Stat(filepath.Join(checkout, venv, "pyvenv.cfg")); err == nil && lang.IsRealDir(checkout, venv) {
				return venv
			}
		}
	}
	return ""
}

// pyenvChoice returns the bin folder of the Python that pyenv would pick outside any project, if there is one.
func pyenvChoice(root string) []string {
	global, _ := os.ReadFile(filepath.Join(root, "version"))
	for _, wanted := range []string{os.Getenv("PYENV_VERSION"), string(global)} {
		names := strings.FieldsFunc(wanted, func(r rune) bool { return r == ':' || r <= ' ' })
		if len(names) == 0 || strings.ContainsAny(names[0], "/*?[") {
			continue
		}
		exact, _ := filepath.Glob(fmt.Sprintf("%s/versions/%s/bin/python", root, names[0]))
		patches, _ := filepath.Glob(fmt.Sprintf("%s/versions/%s.*/bin/python", root, names[0]))
		slices.SortFunc(patches, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(b, a)) })
		if found := append(exact, patches...); len(found) > 0 {
			return []string{filepath.Dir(found[0])}
		}
	}
	return nil
}
