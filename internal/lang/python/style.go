package python

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

// styleTools are in the order in which they run. Each counts if used matches the project's settings or chores.
var styleTools = []struct {
	lang.StyleTool
	used *regexp.Regexp
}{
	{lang.StyleTool{Name: "ruff check", Mend: `ruff check --no-cache --force-exclude --fix-only --quiet "$@"`, Check: `ruff check --no-cache --force-exclude --no-fix --quiet "$@"`},
		regexp.MustCompile(`(?m)^\[tool\.ruff(\.lint.*)?\]|id: *ruff(-check)?\s*$|\bruff check\b`)},
	{lang.StyleTool{Name: "isort", Mend: `isort --quiet --filter-files "$@"`}, regexp.MustCompile(`(?m)^\[(tool[.:])?isort\]|id: *isort\b|\bisort +[-.]`)},
	{lang.StyleTool{Name: "ruff format", Mend: `ruff format --no-cache --force-exclude --quiet "$@"`}, regexp.MustCompile(`(?m)^\[(tool\.ruff\.)?format\]|\bruff[ -]format\b`)},
	{lang.StyleTool{Name: "black", Mend: `black --quiet "$@"`}, regexp.MustCompile(`(?m)^\[tool\.black\]|id: *black(-jupyter)?\s*$|\bblack +[-.]`)},
	{lang.StyleTool{Name: "flake8", Check: `flake8 "$@"`}, regexp.MustCompile(`(?m)^\[flake8\]|id: *flake8\b|\bflake8 +[-.]`)},
}

// StyleTools implements lang.Toolchain.
func (Language) StyleTools(t lang.Tree, dir string) (tools []lang.StyleTool) {
	declared := t.Chores(dir)
	for _, name := range []string{"pyproject.toml", "setup.cfg", ".flake8", "ruff.toml", ".ruff.toml"} {
		declared += "\n" + t.Read(path.Join(dir, name))
	}
	for name, table := range map[string]string{"*ruff.toml": "[tool.ruff]", ".isort.cfg": "[isort]"} {
		if t.Holds(dir, name) {
			declared += "\n" + table
		}
	}
	for _, tool := range styleTools {
		if tool.used.MatchString(declared) {
			tools = append(tools, tool.StyleTool)
		}
	}
	return tools
}

// styleInstall installs the style tools that the projects' own dependencies have not brought. The tests do without them.
func (l Language) styleInstall(s lang.Site) (steps []lang.Step) {
	var programs []string
	for _, p := range s.Projects {
		for _, dir := range lang.Upwards(p.Dir) {
			for _, tool := range l.StyleTools(s.Tree, dir) {
				program, _, _ := strings.Cut(tool.Name, " ")
				if slices.Contains(programs, program) {
					continue
				}
				programs = append(programs, program)
				requirement := strings.TrimSuffix(program+"=="+pinnedVersion(s.Tree, dir, program), "==")
				steps = append(steps, lang.Step{
					Summary: "pip install " + shell.Word(requirement) + ", unless the project has brought its own",
					Script:  fmt.Sprintf("[ -e %s/bin/%s ] || %s || true", venvDir, program, installRequirement(program, requirement)),
				})
			}
		}
	}
	return steps
}

// pinnedVersion returns the version of a tool that a folder's hooks, lock file or requirements name, or "".
func pinnedVersion(t lang.Tree, dir, program string) string {
	read := func(names ...string) (text string) {
		for _, name := range names {
			text += t.Read(path.Join(dir, name)) + "\n"
		}
		return text
	}
	const version = `(\d+(?:\.\d+)+(?:[ab]\d+)?)`
	return cmp.Or(
		lang.FirstGroup(`(?i)repo: *\S+/(?:mirrors-)?`+program+`(?:-pre-commit(?:-mirror)?|\.git)?["']?\s+(?:#.*\s+)*rev: *(?:["']?[0-9a-f]{40}["']? +# *frozen: *)?["']?v?`+version, read(".pre-commit-config.yaml")),
		lang.FirstGroup(`(?m)^name = "`+program+`"\nversion = "`+version, read("uv.lock", "poetry.lock", "pdm.lock")),
		lang.FirstGroup(`(?m)(?:^|["'\s])`+program+` *== *`+version, read(append(t.Sub(dir).Matching(requirementsFile), "pyproject.toml", "setup.cfg", "tox.ini")...)),
	)
}
