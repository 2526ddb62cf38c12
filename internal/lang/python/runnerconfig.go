package python

import (
	_ "embed"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

//go:embed stdlib.txt
var standardModules string

// runnerModules are what test runners and their usual plugins import, beside the standard library.
const runnerModules = ` pytest _pytest py pluggy iniconfig packaging pygments exceptiongroup tomli attr attrs colorama
	coverage pytest_cov xdist execnet hypothesis mock nose tblib typing_extensions importlib_metadata`

var (
	// loadedUnasked is loaded by a runner or an interpreter without any test asking for it.
	loadedUnasked = regexp.MustCompile(`(^|/)((site|user)customize(\.py$|/)|[^/]*\.pth$|\.?pytest\.(ini|toml)$|noxfile\.py$|tox\.toml$|hydra_(pytest|report|unittest)\b)|\.(dist|egg)-info/`)
	pytestPlugin  = regexp.MustCompile(`pytest11`)
	// actsUnasked is a definition in conftest.py that applies to tests which do not name it.
	actsUnasked = regexp.MustCompile(`def pytest_|autouse|^(pytest_plugins|collect_ignore)`)
)

// SteersRunner implements lang.Testing.
func (Language) SteersRunner(c lang.Change, base fs.FS) bool {
	switch path.Base(c.Path) {
	case "conftest.py":
		return !onlyOffersFixtures(c)
	case "pyproject.toml":
		return !reflect.DeepEqual(tomlTestSettings(c.Before), tomlTestSettings(c.After)) || registersPlugin(c)
	case "setup.cfg", "tox.ini":
		return iniTestSettings(c.Before) != iniTestSettings(c.After) || registersPlugin(c)
	default:
		return loadedUnasked.MatchString(c.Path) || c.Before == nil && shadowsModule(c.Path, base)
	}
}

func registersPlugin(c lang.Change) bool {
	return pytestPlugin.Match(c.After) && !pytestPlugin.Match(c.Before)
}

// onlyOffersFixtures is true if a conftest.py keeps all that it had, and gains nothing that an old test would use.
func onlyOffersFixtures(c lang.Change) bool {
	statements := func(content []byte) (code []*syntax.Node) {
		return slices.DeleteFunc(grammar.Parse(content).Root.Children, func(n *syntax.Node) bool { return n.Is("comment") || isDocstring(n) })
	}
	old := statements(c.Before)
	return c.After != nil && grammar.Extends(c.Before, c.After) && !slices.ContainsFunc(statements(c.After), func(n *syntax.Node) bool {
		isOld := slices.ContainsFunc(old, func(o *syntax.Node) bool { return o.Text() == n.Text() })
		return !isOld && (len(declares(n)) == 0 || actsUnasked.MatchString(n.Text()))
	})
}

// shadowsModule is true of a new module that would be imported in place of one that the runner needs.
func shadowsModule(name string, base fs.FS) bool {
	exists := func(name string) bool {
		_, err := fs.Stat(base, name)
		return err == nil
	}
	module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(name, ".py"), "/__init__"), "/__main__")
	// Inside a package, old or new, a module of that name shadows nothing.
	dir := path.Dir(module)
	atRoot := dir == "." || exists(dir) && !exists(dir+"/__init__.py")
	return path.Ext(name) == ".py" && atRoot && !exists(module+"/__init__.py") &&
		slices.Contains(strings.Fields(standardModules+runnerModules), path.Base(module))
}

func tomlTestSettings(content []byte) any {
	var project struct {
		Tool struct{ Pytest, Tox any }
	}
	if toml.Unmarshal(content, &project) != nil {
		return string(content)
	}
	return project.Tool
}

func iniTestSettings(content []byte) string {
	var kept strings.Builder
	inside := false
	for line := range strings.Lines(string(content)) {
		if strings.HasPrefix(line, "[") {
			inside = strings.Contains(line, "test") || strings.Contains(line, "tox")
		}
		if inside && strings.TrimSpace(line) != "" {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
