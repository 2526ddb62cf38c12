package testreport

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/junit"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
)

var colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// hookFrame is a frame of hydra's own in a Node or Python traceback, which would send a model looking for it.
var hookFrame = regexp.MustCompile(`(?m)^ +at .*(/\.hydra/run/hooks/|evalmachine\.).*\n?|^  File "/tmp/\.hydra/.*\n(    .*\n)*`)

// plain removes what a terminal would not show, and the reporters' own traces.
func plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colourCode.ReplaceAllString(text, "")
	}
	if strings.Contains(text, "/.hydra/") {
		text = hookFrame.ReplaceAllString(text, "")
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\uFFFD")
}

// assess turns all that a run left behind into a report, and fails closed where the parts disagree.
func assess(command string, result sandbox.Result, left leftovers) Report {
	results, found := parseEvents(left.events)
	add := func(more lang.Results, ok bool) {
		if ok {
			results.Runner, results.Cases, found = cmp.Or(results.Runner, more.Runner), append(results.Cases, more.Cases...), true
			results.Distrust(more.Problem)
			results.Lenient = results.Lenient || more.Lenient
		}
	}
	stdout := result.Stdout
	for i, collected := range left.native {
		if collected != "" {
			native, printed := languages.All[i].Runners().Read(collected, plain(result.Stdout+result.Stderr))
			stdout = printed + stdout
			add(native, true)
		}
	}
	stdout, stderr := plain(stdout), plain(result.Stderr)
	if stdout != "" && stderr != "" && !strings.HasSuffix(stdout, "\n") {
		stdout += "\n"
	}
	console := stdout + stderr
	add(parseTAP(plain(left.tap)))
	if !found {
		add(junit.Read(strings.Split(left.junit, "\x00")))
	}
	// These two print TAP themselves, which would count their tests twice.
	if left.tap == "" && !slices.Contains([]string{"node:test", "mocha", "junit"}, results.Runner) {
		add(parseTAP(stdout))
	}
	report := Report{
		Source: SourceStructured, ExitCode: result.ExitCode, TimedOut: result.TimedOut, OutOfMemory: result.OutOfMemory, OutOfDisk: result.OutOfDisk,
		Lost: result.Lost, Background: result.Background, FailedChecks: slices.Collect(strings.FieldsSeq(left.failedChecks)), Ran: left.ran,
	}
	for _, language := range languages.All {
		if read := language.Runners().ReadConsole; !found && read != nil {
			report.Source = SourceConsole
			add(read(console))
		}
	}
	if !found {
		// A runner that the command plainly starts owes a report.
		report.Source, results.Runner = SourceExitCode, firstName(command, func(r lang.Runners) *regexp.Regexp { return r.Named })
	}
	for i, c := range results.Cases {
		if c.LacksOutput {
			results.Cases[i].Message, results.Cases[i].LacksOutput = c.Message+"\n"+stderr, false
		}
	}
	report.Runner, report.Cases, report.Output = results.Runner, normalise(results.Cases), sandbox.Clip(console, maxOutput)
	if results.Lenient && report.ExitCode == 0 && slices.ContainsFunc(report.Cases, lang.Case.Broken) {
		report.ExitCode = 1
	}
	report.CannotStart = len(report.Cases) == 0 && cannotStart(report, console)
	report.Problem = cmp.Or(interruption(report, console), results.Problem, disagreement(report))
	report.Policy = report.ExitCode != 0 && report.Problem == "" && report.Count(lang.Passed) > 0 && isPolicy(command, stdout, stderr)
	countMissing(&report, console)
	return report
}

// firstName returns the name that one of the languages' patterns finds in a text, or "".
func firstName(text string, pattern func(lang.Runners) *regexp.Regexp) string {
	for _, language := range languages.All {
		if match := pattern(language.Runners()).FindStringSubmatch(text); match != nil {
			return cmp.Or(match[1:]...)
		}
	}
	return ""
}

// NoTests is the Problem of a runner that ran no test.
const NoTests = "no test ran"

// Unprepared is the Problem of a command that never began.
const Unprepared = "the build or a service failed, so no test ran"

// unprepared is the report of a run whose build or services failed. The failure is a case, for the model to read.
func unprepared(result sandbox.Result) Report {
	output := plain(result.Stdout + result.Stderr)
	return Report{
		Source: SourceConsole, ExitCode: result.ExitCode, TimedOut: result.TimedOut, OutOfMemory: result.OutOfMemory, OutOfDisk: result.OutOfDisk,
		Lost: result.Lost, Background: result.Background, Output: output,
		Cases:   normalise([]lang.Case{{ID: "before the tests", Status: lang.Errored, Message: output}}),
		Problem: Unprepared,
	}
}

// normalise bounds the messages, and numbers tests that share a name so that a pass cannot hide a failure.
func normalise(cases []lang.Case) []lang.Case {
	taken := make(map[string]int, len(cases))
	for i, c := range cases {
		id := c.ID
		for taken[id] > 0 {
			taken[c.ID]++
			id = fmt.Sprintf("%s #%d", c.ID, taken[c.ID])
		}
		taken[id] = 1
		cases[i].ID, cases[i].Message = id, sandbox.Clip(strings.TrimSpace(plain(c.Message)), maxMessage)
	}
	return cases
}

var shellFailure = regexp.MustCompile(`(?m)^(.*: (command )?not found$|make.*: \*\*\* No (rule to make target|targets)|` +
	`/run/hydra/command: .*([Ss]yntax error|unexpected EOF|No such file or directory|can't cd)).*`)

// startFailure returns the line which says that the command was used wrongly, or "".
func startFailure(console string) string {
	line := shellFailure.FindString(console)
	for _, language := range languages.All {
		line = cmp.Or(line, language.Runners().CannotStart.FindString(console))
	}
	return line
}

func cannotStart(report Report, console string) bool {
	if report.ExitCode == 0 || report.TimedOut {
		return false
	}
	return report.ExitCode == 126 || report.ExitCode == 127 || startFailure(console) != ""
}

func interruption(report Report, console string) string {
	switch {
	case report.TimedOut:
		return "the test command ran out of time"
	case report.OutOfMemory:
		return "the test command ran out of memory"
	case report.OutOfDisk:
		return "the test command wrote more than the disk limit allows"
	case report.Lost:
		return "the test command brought down its sandbox"
	case report.CannotStart:
		lines := strings.Split(strings.TrimSpace(console), "\n")
		reason := strings.TrimPrefix(cmp.Or(startFailure(console), lines[len(lines)-1]), "/run/hydra/command: ")
		return "the test command cannot start: " + sandbox.Clip(reason, 400)
	default:
		return ""
	}
}

func disagreement(report Report) string {
	broken := report.Count(lang.Failed) + report.Count(lang.Errored)
	switch {
	case report.Source == SourceExitCode && report.Runner == "":
		return ""
	case broken+report.Count(lang.Passed) == 0:
		return NoTests
	case broken > 0 && report.ExitCode == 0:
		return fmt.Sprintf("the command exited with 0 although %d of its tests failed", broken)
	case broken == 0 && report.ExitCode != 0 && report.Source == SourceConsole:
		return fmt.Sprintf("the command exited with %d although none of its tests failed", report.ExitCode)
	default:
		return ""
	}
}

var missingService = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|could not connect to server|` +
	`failure in name resolution|name or service not known|EAI_AGAIN|ENOTFOUND|network is unreachable`)

// LacksService reports whether a failure's message says that a server or the network could not be reached.
func LacksService(message string) bool { return missingService.MatchString(message) }

func countMissing(report *Report, console string) {
	var messages []string
	for _, c := range report.Cases {
		if c.Parent == "" {
			messages = append(messages, c.Message)
		}
	}
	if len(report.Cases) == 0 && report.ExitCode != 0 && !report.CannotStart {
		messages = []string{console}
	}
	for _, message := range messages {
		module := MissingModule(message)
		if module != "" || LacksService(message) {
			report.MissingDependency++
		}
		if module != "" && !slices.Contains(report.Missing, module) {
			report.Missing = append(report.Missing, module)
		}
	}
}

// MissingModule returns the module that a failure's message says is not installed, or "".
func MissingModule(message string) string {
	return firstName(message, func(r lang.Runners) *regexp.Regexp { return r.MissingModule })
}

// MissingNames returns the functions, fields and modules that a failure's message says do not exist.
func MissingNames(message string) (names []string) {
	for _, language := range languages.All {
		for _, match := range language.Runners().MissingName.FindAllStringSubmatch(message, -1) {
			names = append(names, cmp.Or(match[1:]...))
		}
	}
	return names
}
