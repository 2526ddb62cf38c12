package rust

import (
	"embed"
	"regexp"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
)

//go:embed hooks
var hooks embed.FS

const launcher = `words=" $* "; case $1 in +*) words=${words#" $1"} ;; esac
case $words in
" clippy "* | " fmt "*) ` + lang.SkipLinter + ` ;;
*" --no-run "* | *" --list "* | *" --help "*) ;;
" test "* | " t "* | " nextest run "* | " nextest r "*) if [ -n "$HYDRA_REPORT" ]; then
	log=$HYDRA_REPORT/$$.cargo
	` + lang.LeaveLaunchers + `
	exec sh ` + lang.HooksDir + `/cargo/test.sh "$log" "$@"
fi ;;
esac`

// collect prints three parts: the output of cargo, the source files, and each of nextest's reports.
const collect = `cat *.cargo && printf '\036' && (cd ` + contract.Workspace + ` && find . \( -name target -o -name .git -o -name node_modules \) -prune -o -name '*.rs' -print) &&
for report in *.cargo.xml; do printf '\036'; cat "$report" || true; done`

var cannotStart = regexp.MustCompile("(?m)^error: (no such command|unexpected argument|could not find `Cargo.toml`|no \\w+ target named|package ID specification).*")

var runners = lang.Runners{
	Hooks: hooks, Launchers: map[string]string{"cargo": launcher}, Collect: collect, Read: readCargo,
	// Only Cargo knows which program a file's tests are compiled into.
	Narrow: func(command lang.Command, _ []string) (lang.Command, bool) { return command, false },

	Call:          `cargo( [+-]\S+)* (t|test|nextest)`,
	Named:         regexp.MustCompile(`(?:^|[\s/])(cargo)(?: \+\S+)? (?:test|nextest)(?:\s|$)`),
	Failed:        regexp.MustCompile(`(?m)^test (.+) \.\.\. FAILED$|^ +FAIL \[[^\]]*\] (?:\(.*?\) )?\S+ (\S+)$`),
	CannotStart:   cannotStart,
	Headline:      regexp.MustCompile(`(?m)panicked at \S+\.rs:\d.*|^error\[E\d+\]: .*|^hydra: a test ran out of time|^thread .* panicked at '.*`),
	MissingModule: regexp.MustCompile("no matching package named `([\\w-]+)` found"),
	MissingName: regexp.MustCompile("(?:cannot find [\\w, ]+|no [\\w, ]+ named|no field|has no field named|unresolved imports?|" +
		"could not find|undeclared (?:type|crate or module)) `(?:\\w+::)*(\\w+)`"),
}

// Runners implements lang.Testing.
func (Language) Runners() lang.Runners { return runners }
