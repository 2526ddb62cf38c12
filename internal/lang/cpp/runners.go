package cpp

import (
	"embed"
	"regexp"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
)

//go:embed hooks
var hooks embed.FS

// launcher has CTest read wrap.cmake, and write a report with the whole output of each test.
const launcher = `if [ -n "$HYDRA_REPORT" ]; then
	find ` + contract.Workspace + ` -maxdepth 5 \( -name .git -o -name node_modules \) -prune -o -name CTestTestfile.cmake ! -exec grep -q hydra/run {} \; \
		-exec sed -i '1i include(` + lang.HooksDir + `/ctest/wrap.cmake OPTIONAL)' {} +
	export HYDRA_CTEST="$HYDRA_REPORT/$$.ctest"
	mkdir "$HYDRA_CTEST"
	` + lang.LeaveLaunchers + `
	[ "${HYDRA_TEST_TIMEOUT:-0}" = 0 ] || set -- --timeout "$HYDRA_TEST_TIMEOUT" "$@"
	set -- "$@" --output-junit "$HYDRA_CTEST/report" --test-output-size-passed 20000000 --test-output-size-failed 20000000
fi`

// collect prints where GoogleTest's tests are declared, and then each of CTest's reports.
const collect = `ls *.ctest/report >/dev/null && echo && (cd ` + contract.Workspace + ` &&
find . \( -name .git -o -name node_modules -o -name _deps \) -prune -o \( -name '*.cc' -o -name '*.cpp' -o -name '*.cxx' \) -exec grep -HoE '^\s*(TYPED_)?TEST(_[FP])?\s*\(\s*\w+\s*,\s*\w+' {} +
true) && for report in *.ctest/report; do printf '\036'; cat "$report"; done`

// buildError matches the first line of a failure to configure, compile or link. sed reads it too.
const buildError = `: (fatal )?error: |undefined reference to|^CMake Error`

var runners = lang.Runners{
	Hooks: hooks, Launchers: map[string]string{"ctest": launcher}, Collect: collect, Read: readCTest, ReadConsole: readConsole,
	Linters: map[string]string{"clang-format": "*--dry-run*", "clang-tidy": "*", "cpplint": "*"},
	// Only CMake knows which program a file's tests are compiled into.
	Narrow: func(command lang.Command, _ []string) (lang.Command, bool) { return command, false },

	Call:          `ctest|cmake --build( \S+)* (--target|-t) test`,
	Named:         regexp.MustCompile(`(?:^|[\s/])(ctest)(?:\s|$)`),
	Failed:        regexp.MustCompile(`(?m)^\s+\d+ - (.+?) \((?:Failed|SEGFAULT|Timeout|Subprocess aborted)\)`),
	CannotStart:   regexp.MustCompile(`(?m)^(CMake Error: (The source directory|Unknown argument)|Failed to change working directory to).*`),
	Headline:      regexp.MustCompile(`(?m)^\S+\.(c|cc|cpp|cxx|h|hh|hpp):\d+(:\d+)?: ((fatal )?error|Failure|FAILED): .*`),
	MissingModule: regexp.MustCompile(`Could NOT find (\w+)|package configuration file provided by "(\w+)"`),
	MissingName: regexp.MustCompile(`['‘](\w+)['’] (?:was not declared|undeclared|is not a member of|does not name a type|has not been declared)|` +
		"(?:no member named|implicit declaration of function|undeclared identifier|undefined reference to) ['‘`](?:\\w+::)*(\\w+)"),
}

// Runners implements lang.Testing.
func (Language) Runners() lang.Runners { return runners }
