package python

import (
	"embed"
	"regexp"
	"strings"

	"hydranet/internal/lang"
)

//go:embed hooks/python/*.py hooks/pytest/*.py hooks/pytest/*.dist-info
var hooks embed.FS

const (
	hooksPath = lang.HooksDir + "/python:" + lang.HooksDir + "/pytest"
	// Makefiles and scripts often overwrite PYTHONPATH. A launcher ahead of the real program puts the hooks back.
	restoreHooks = `case ":$PYTHONPATH:" in *:` + hooksPath + `:*) ;; *) export PYTHONPATH="` + hooksPath + `${PYTHONPATH:+:$PYTHONPATH}" ;; esac`
	interpreter  = restoreHooks + `
case "$1 $2" in
"-m flake8" | "-m ruff" | "-m pylint" | "-m mypy" | "-m pyflakes" | "-m pycodestyle" | "-m pydocstyle") ` + lang.SkipLinter + ` ;;
"-m black" | "-m isort") case "$*" in *--check*) ` + lang.SkipLinter + ` ;; esac ;;
"lint.py "* | */"lint.py "* | *check[-_]"style.py "* | *check[-_]"format.py "* | *style[-_]"check.py "*) ` + lang.SkipLinter + ` ;;
esac`
)

var setsPythonPath = regexp.MustCompile(`(^|[\s;&(])PYTHONPATH=`)

var runners = lang.Runners{
	Hooks: hooks,
	Exports: []string{
		"PYTHONDONTWRITEBYTECODE=",
		"HYDRA_LIBRARY_BYTECODE=/tmp/.hydra/bytecode",
		"PYTHONPYCACHEPREFIX=" + lang.RunDir + "/bytecode",
		`PYTHONPATH="` + hooksPath + `${PYTHONPATH:+:$PYTHONPATH}"`,
		`PYTEST_ADDOPTS="-rfEsxXp --continue-on-collection-errors -o cache_dir=` + lang.RunDir + `/pytest ${PYTEST_ADDOPTS:-}"`,
	},
	Rewrite:   func(command string) string { return setsPythonPath.ReplaceAllString(command, "${0}"+hooksPath+":") },
	Launchers: map[string]string{"python": interpreter, "python3": interpreter, "pytest": restoreHooks, "coverage": restoreHooks},
	Linters: map[string]string{
		"flake8": "*", "ruff": "*check*|.", "pylint": "*", "mypy": "*", "pyright": "*", "pyflakes": "*", "pycodestyle": "*",
		"pydocstyle": "*", "pre-commit": "*", "black": "*--check*", "isort": "*--check*",
	},
	ReadConsole: readConsole,
	Narrow:      narrow,

	Call: strings.Join([]string{
		`pytest|py\.test|tox|nox|nose2`,
		startsPython + ` -m (pytest|unittest|doctest|tox|nox|django test)`,
		`(` + startsPython + ` )?(\S*/)?(runtests\.py|manage\.py test|test_[^/ ]*\.py|[^/ ]*_test\.py)`,
	}, "|"),
	Wrapper: `(uv|poetry|pipenv|pdm|hatch) run`,
	Shorten: shorten,

	Named: regexp.MustCompile(`(?:^|[\s/])(pytest|unittest|tests/runtests\.py|manage\.py test)(?:\s|$)`),
	CannotStart: regexp.MustCompile(`(?m)^(\S*python[\d.]*: (No module named|can't open file) |ERROR: (file or directory not found|not found|usage)|` +
		`.*: error: (unrecognized arguments|argument )|ImportError: (Start directory is not importable|Couldn't import Django)).*`),
	// A dotted name means that the package is there and the module is not, which is the code's fault.
	MissingModule: regexp.MustCompile(`(?:No module named|could not import) '(\w+)'`),
	MissingName: regexp.MustCompile(`cannot import name '(\w+)'|No module named '(?:\w+\.)*(\w+)'|name '(\w+)' is not defined|` +
		`(?:has no attribute|does not have the attribute|unexpected keyword argument) '(\w+)'`),
}

const startsPython = `(python[\d.]*( -m coverage run)?|coverage run)( -[WX] \S+| -\S+)*`

// Runners implements lang.Testing.
func (Language) Runners() lang.Runners { return runners }
