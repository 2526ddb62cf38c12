package lang

import (
	"io/fs"
	"regexp"

	"hydranet/internal/lang/syntax"
)

// Testing is how a language's tests are recognised, run, read and protected. Paths start at the repository's root.
type Testing interface {
	// Grammar returns the grammar of a source file, and nil for a file that is not this language's.
	Grammar(name string) *syntax.Grammar
	// HoldsTests reports whether a runner would collect tests from a file of this name.
	HoldsTests(name string) bool
	// InlineTests returns the tests that stand inside a source file, before and after a change to it, each in
	// the order of the source. It is asked of every changed file, in any language.
	InlineTests(change Change) (before, after []Region)
	// SteersRunner reports whether a change alters how existing tests are found, run or judged. It is asked of
	// every changed file, in any language.
	SteersRunner(change Change, base fs.FS) bool
	// Runners says how the language's test runners are reached and read.
	Runners() Runners
	// TestName returns the name under which the test of a Case's id is written, and by which OnlyVariable selects it.
	TestName(id string) string

	// Probe returns a source file in which each site, when it runs, makes the file RanDir/N. N counts from first.
	Probe(name string, content []byte, sites []syntax.Site, first int) []byte
	// Plant adds tests that must fail to a test file: one for each way in which the file asserts. Each one's name
	// holds label. It returns nil for a file whose way of declaring tests it does not know.
	Plant(name string, content []byte, label string) []byte
	// Scaffold returns the file as it was before a change, with only the names that the change adds.
	Scaffold(change Change) []byte
}

// Change is one file of a patch. Before is nil for a new file, and After for a deleted one.
type Change struct {
	Path          string
	Before, After []byte
}

// Region is a part of a source file that may hold tests.
type Region struct {
	// Key finds the same region in another version of the file.
	Key        string
	Start, End int
	// Tests are the lines in it that are tests, without their indents. If there are none, it is only a place where some could be.
	Tests string
	Kind  RegionKind
}

// RegionKind says how a region is protected.
type RegionKind int

// The kinds of Region.
const (
	// Examples are lines of documentation. They are protected only if a runner collects their file.
	Examples RegionKind = iota
	// Code is compared by the grammar of its file.
	Code
	// Registration is a part of a manifest that adds tests to a build.
	Registration
)

// What hydra provides inside a sandbox during a test run.
const (
	// RunDir is emptied before each run, so no run sees another's bytecode, results or tampering.
	RunDir = "/tmp/.hydra/run"
	// HooksDir holds every language's Hooks, and LaunchersDir is first on PATH.
	HooksDir     = RunDir + "/hooks"
	LaunchersDir = HooksDir + "/bin"
	// ResultsDir is also in the variable HYDRA_REPORT. The outermost runner removes that variable, so that runners
	// and linters which a test starts are left alone. A reporter writes *.jsonl there: see package testreport.
	ResultsDir = RunDir + "/results"
	RanDir     = RunDir + "/ran"
	// OnlyVariable may hold a regular expression. Runners then skip the tests whose names it does not match.
	OnlyVariable = "HYDRA_ONLY"
	// NamesVariable holds the same selection as whole names, one on each line, for runners that take no expression.
	NamesVariable = "HYDRA_NAMES"
	// LeaveLaunchers is a shell command after which the programs that a runner starts are left alone.
	LeaveLaunchers = `unset HYDRA_REPORT; case $PATH in *` + LaunchersDir + `:*) PATH=${PATH%%` + LaunchersDir + `:*}${PATH#*` + LaunchersDir + `:} ;; esac`
	// SkipLinter is a shell command that ends a launcher if it was started as a lint step of the test command.
	SkipLinter = `if [ -n "$HYDRA_REPORT" ] && [ -n "$HYDRA_SKIPPED" ]; then : >"$HYDRA_SKIPPED"; exit 0; fi`
)

// Runners is a language's part in running a test command. The command itself is the user's, and may hide the runner
// behind a script, so reporters reach it through the environment.
type Runners struct {
	// Hooks are files whose paths start with "hooks/".
	Hooks fs.FS
	// Exports are shell assignments that make runners load the hooks.
	Exports []string
	// Prepare is a script that puts hooks where a runner looks for them by itself. It may be empty.
	Prepare string
	// Rewrite may mend a command that would undo the Exports.
	Rewrite func(command string) string
	// Launchers map a program to shell commands that run ahead of it, and may change its arguments.
	Launchers map[string]string
	// Linters map a program to a shell pattern. With arguments that match, it only checks style, and is skipped.
	Linters map[string]string

	// Collect is a script that prints results which are in a runner's own format, and Read reads them, given
	// what the command has shown. It also returns what the runner would have shown besides. Both may be absent.
	Collect string
	Read    func(collected, shown string) (results Results, console string)
	// ReadConsole reads the colour-free output of a runner that the hooks did not reach. It may be nil.
	ReadConsole func(console string) (Results, bool)
	// Failed matches a line in which another runner names a failing test, in a log that was made without the hooks.
	// The groups that are not empty are the parts of its id, of which one called "name" comes last. It may be nil.
	Failed *regexp.Regexp
	// Narrow limits a command to some test files, given from the command's own folder. known is false if the
	// command is not this language's. A known command that cannot be narrowed has no words.
	Narrow func(command Command, files []string) (narrowed Command, known bool)

	// Call is the pattern of a program, with its first arguments, that runs tests. Wrapper is that of the words that
	// only start another program, and may be empty.
	Call, Wrapper string
	// Shorten drops what its runners add to a failure, and returns any other as it is. It may be nil.
	Shorten func(failure string, to Detail) string
	// Named matches a command that plainly starts a runner, and CannotStart a line that says it was used wrongly.
	Named, CannotStart *regexp.Regexp
	// Headline matches the line of a failure that says most. It is nil where that is the last one to name an exception.
	Headline *regexp.Regexp
	// MissingModule matches a failure for want of an installed package, and MissingName one for want of any name.
	// The first group that is not empty is that name.
	MissingModule, MissingName *regexp.Regexp
}

// Detail is how much of a failure is kept.
type Detail int

// The levels of Detail.
const (
	// Condensed keeps all that bears on the cause.
	Condensed Detail = iota
	// Brief keeps what was given, what was expected, and what came.
	Brief
	// Gist keeps only the error.
	Gist
)
