package testreport

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
	"hydranet/internal/text/shell"
)

const (
	// The console is read whole for parsing, and only a little of it is kept.
	maxConsole = 16 << 20
	maxResults = 256 << 20
	maxOutput  = 32 << 10
	maxMessage = 4 << 10

	// skippedMark is made by a hook that has skipped a lint step, or hidden a type checker's failure.
	skippedMark = lang.ResultsDir + "/skipped"
)

// Run runs a test command. Whatever the command does is told in the Report; an error is the sandbox's own.
// Lint steps are skipped, unless the command then reports no test: they may be all that it checks.
func Run(ctx context.Context, box sandbox.Sandbox, o Options) (Report, error) {
	report, skipped, err := run(ctx, box, o, skippedMark)
	if err == nil && skipped && report.Source == SourceExitCode && !report.Lost && !report.TimedOut {
		report, _, err = run(ctx, box, o, "")
	}
	return report, err
}

func run(ctx context.Context, box sandbox.Sandbox, o Options, mark string) (_ Report, skipped bool, _ error) {
	installed, err := box.Exec(ctx, sandbox.Command{Script: installScript()})
	if err != nil || installed.Lost {
		return assess(o.Command, installed, leftovers{}), false, err
	}
	timeout := cmp.Or(o.Timeout, DefaultTimeout)
	before, err := box.Exec(ctx, sandbox.Command{Script: `eval "${` + lang.BeforeVariable + `:-}" 2>&1`, Timeout: timeout, MaxOutput: maxOutput})
	if err != nil || before.ExitCode != 0 {
		return unprepared(before), false, err
	}
	// Where the hooks cannot be written, as in an image with nothing but a shell, the console must do.
	script := o.Command
	if installed.ExitCode == 0 {
		script = hooked(o, mark)
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: script, Timeout: timeout, MaxOutput: maxConsole})
	var left leftovers
	if err == nil && !result.Lost {
		var collected sandbox.Result
		collected, err = box.Exec(ctx, sandbox.Command{Script: collectScript(), MaxOutput: maxResults})
		result.Lost, left = collected.Lost, readLeftovers(collected.Stdout)
	}
	return assess(o.Command, result, left), left.skipped, err
}

// hooked returns the command with the reporters in its environment. It stays on line 1, for the shell's errors.
func hooked(o Options, mark string) string {
	command := o.Command
	exports := []string{
		"HYDRA_REPORT=" + lang.ResultsDir,
		"HYDRA_JUNIT=" + lang.ResultsDir + "/junit.xml",
		"HYDRA_SKIPPED=" + mark,
		fmt.Sprintf("HYDRA_TEST_TIMEOUT=%g", o.PerTest.Seconds()),
		`PATH="` + lang.LaunchersDir + `:$PATH"`,
	}
	if o.Only.Names != "" {
		exports = append(exports, lang.OnlyVariable+"="+shell.Quote(`(?:^| )(?:`+o.Only.Pattern+`)$`), lang.NamesVariable+"="+shell.Quote(o.Only.Names))
	}
	for _, language := range languages.All {
		runners := language.Runners()
		if exports = append(exports, runners.Exports...); runners.Rewrite != nil {
			command = runners.Rewrite(command)
		}
	}
	return "export " + strings.Join(exports, " ") + "; " + command
}

// leftovers are what a run left behind, beside its output.
type leftovers struct {
	skipped                          bool
	ran                              []int
	failedChecks, events, tap, junit string
	// native holds what each language collected in a runner's own format.
	native []string
}

// collectScript prints the leftovers, apart by NULs. JUnit XML counts only if this run wrote it, and is looked for
// only when no reporter has spoken.
func collectScript() string {
	parts := []string{
		// Most of these files are missing, and a process for each would cost a short run a tenth of its time.
		`cat() { [ -e "$1" ] && command cat "$@"; }; ls() { [ -e "$1" ] && command ls "$@"; }` +
			"; cd " + lang.ResultsDir + " || exit; ls " + skippedMark, "ls " + lang.RanDir, "cat failed-checks",
		"cat *.jsonl && reported=1", "cat *.tap && reported=1",
	}
	for _, language := range languages.All {
		parts = append(parts, "("+cmp.Or(language.Runners().Collect, "false")+") && reported=1")
	}
	return strings.Join(append(parts, `[ -n "$reported" ] || find . `+sandbox.Workspace+` \( -name .git -o -name node_modules \) -prune -o -type f -name '*.xml' \
	-newer ../started -exec grep -q '<testsuite' {} \; -exec cat {} \; -exec printf '\0' \;`), "\nprintf '\\0'\n")
}

func readLeftovers(rest string) (left leftovers) {
	next := func() (part string) {
		part, rest, _ = strings.Cut(rest, "\x00")
		return part
	}
	left.skipped = next() != ""
	for name := range strings.FieldsSeq(next()) {
		if probe, err := strconv.Atoi(name); err == nil {
			left.ran = append(left.ran, probe)
		}
	}
	left.failedChecks = next()
	left.events = next()
	left.tap = next()
	for range languages.All {
		left.native = append(left.native, next())
	}
	left.junit = rest
	return left
}
