package testreport

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"

	"hydranet/internal/sandbox"
)

//go:embed hooks/python/*.py hooks/pytest/*.py hooks/pytest/*.dist-info hooks/node/*js
var hooks embed.FS

const (
	// runDir is emptied before each run, so no run sees another's bytecode, results or tampering.
	runDir     = "/tmp/.hydra/run"
	resultsDir = runDir + "/results"
	pythonPath = runDir + "/hooks/python:" + runDir + "/hooks/pytest"
	nodeOption = "--require=" + runDir + "/hooks/node/preload.cjs"

	// The console is read whole for parsing, and only a little of it is kept.
	maxConsole = 16 << 20
	maxResults = 256 << 20
	maxOutput  = 32 << 10
	maxMessage = 4 << 10
)

// BeforeVariable names the variable of a sandbox that holds a script to run before each test run, such as a build.
const BeforeVariable = "HYDRA_BEFORE_TESTS"

// Run runs a test command. Whatever the command does is told in the Report; an error is the sandbox's own.
func Run(ctx context.Context, box sandbox.Sandbox, o Options) (Report, error) {
	installed, err := box.Exec(ctx, sandbox.Command{Script: installScript()})
	if err != nil {
		return Report{}, err
	}
	if installed.Lost {
		return assess(o.Command, installed, leftovers{}), nil
	}
	timeout := cmp.Or(o.Timeout, DefaultTimeout)
	before, err := box.Exec(ctx, sandbox.Command{Script: `eval "${` + BeforeVariable + `:-}" 2>&1`, Timeout: timeout, MaxOutput: maxOutput})
	if err != nil {
		return Report{}, err
	}
	if before.ExitCode != 0 {
		return unprepared(before), nil
	}
	// Where the hooks cannot be written, as in an image with nothing but a shell, the console must do.
	script := o.Command
	if installed.ExitCode == 0 {
		script = hooked(o)
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: script, Timeout: timeout, MaxOutput: maxConsole})
	if err != nil {
		return Report{}, err
	}
	var left leftovers
	if !result.Lost {
		collected, err := box.Exec(ctx, sandbox.Command{Script: collectScript, MaxOutput: maxResults})
		if err != nil {
			return Report{}, err
		}
		result.Lost = collected.Lost
		var rest string
		left.events, rest, _ = strings.Cut(collected.Stdout, "\x00")
		left.goTest, left.junit, _ = strings.Cut(rest, "\x00")
	}
	return assess(o.Command, result, left), nil
}

// leftovers are the structured results that a run left behind.
type leftovers struct{ events, goTest, junit string }

// collectScript prints the three kinds of results, apart by NULs. JUnit XML counts only if this run wrote it,
// and is looked for only when no reporter has spoken.
const collectScript = `cd ` + resultsDir + ` || exit
cat *.jsonl; reported=$?; printf '\0'
if cat *.go.json; then
	reported=0
	(cd ` + sandbox.Workspace + ` && find . -name '*_test.go' -exec grep -HoE '^func (Test|Example|Fuzz)[^(]*' {} +)
fi
printf '\0'
[ $reported = 0 ] || find . ` + sandbox.Workspace + ` \( -name .git -o -name node_modules \) -prune -o -type f -name '*.xml' \
	-newer ../started -exec grep -q '<testsuite' {} \; -exec cat {} \; -exec printf '\0' \;`

var setsPythonPath = regexp.MustCompile(`(^|[\s;&(])PYTHONPATH=`)

// hooked returns the command with the reporters in its environment. It stays on line 1, for the shell's errors.
func hooked(o Options) string {
	exports := []string{
		"HYDRA_REPORT=" + resultsDir,
		"HYDRA_JUNIT=" + resultsDir + "/junit.xml",
		fmt.Sprintf("HYDRA_TEST_TIMEOUT=%g", o.PerTest.Seconds()),
		"HYDRA_LIBRARY_BYTECODE=/tmp/.hydra/bytecode",
		"PYTHONPYCACHEPREFIX=" + runDir + "/bytecode",
		`PYTHONPATH="` + pythonPath + `${PYTHONPATH:+:$PYTHONPATH}"`,
		`PYTEST_ADDOPTS="-rfEsxXp --continue-on-collection-errors -o cache_dir=` + runDir + `/pytest ${PYTEST_ADDOPTS:-}"`,
		`NODE_OPTIONS="` + nodeOption + ` ${NODE_OPTIONS:-}"`,
		`PATH="` + runDir + `/hooks/bin:$PATH"`,
	}
	command := setsPythonPath.ReplaceAllString(o.Command, "${0}"+pythonPath+":")
	return "unset PYTHONDONTWRITEBYTECODE; export " + strings.Join(exports, " ") + "; " + command
}

// Makefiles and package scripts often overwrite PYTHONPATH or NODE_OPTIONS. A launcher ahead of the real
// program on PATH puts the hook back.
const (
	pythonLauncher = `case ":$PYTHONPATH:" in *:` + pythonPath + `:*) ;; *) export PYTHONPATH="` + pythonPath + `${PYTHONPATH:+:$PYTHONPATH}" ;; esac`
	nodeLauncher   = `case $NODE_OPTIONS in *` + nodeOption + `*) ;; *) export NODE_OPTIONS="` + nodeOption + ` $NODE_OPTIONS" ;; esac`
)

// goLauncher turns "go test" into "go test -json", with its output in a file.
const goLauncher = `if [ "$1" = test ] && [ -n "$HYDRA_REPORT" ]; then
	exec >>"$HYDRA_REPORT/$$.go.json"; unset HYDRA_REPORT; shift; set -- test -json "$@"
fi`

var installScript = sync.OnceValue(func() string {
	dirs := []string{resultsDir, runDir + "/hooks/bin"}
	var files strings.Builder
	_ = fs.WalkDir(hooks, ".", func(name string, entry fs.DirEntry, _ error) error { // embedded, so it cannot fail
		if target := path.Join(runDir, name); entry.IsDir() {
			dirs = append(dirs, target)
		} else {
			text, _ := hooks.ReadFile(name)
			fmt.Fprintf(&files, "printf %%s %s >%s\n", sandbox.Quote(string(text)), target)
		}
		return nil
	})
	return fmt.Sprintf(`set -e
rm -rf %[1]s
mkdir -p %[2]s
: >%[1]s/started
%[3]s
cd %[1]s/hooks/bin
launcher() {
	real=$(command -v "$1") || return 0
	printf '#!/bin/sh\n%%s\nexec "%%s" "$@"\n' "$2" "$real" >"$1"
	made="$made $1"
}
for name in python python3 pytest; do launcher $name %[4]s; done
launcher node %[5]s
launcher go %[6]s
[ -z "$made" ] || chmod +x $made
`, runDir, strings.Join(dirs, " "), files.String(), sandbox.Quote(pythonLauncher), sandbox.Quote(nodeLauncher), sandbox.Quote(goLauncher))
})
