package testreport

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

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
	fromGo, printed := parseGoTest(left.goTest)
	console := plain(printed + result.Stdout)
	if console != "" && result.Stderr != "" && !strings.HasSuffix(console, "\n") {
		console += "\n"
	}
	console += plain(result.Stderr)
	report := Report{
		Source: SourceStructured, ExitCode: result.ExitCode, TimedOut: result.TimedOut, OutOfMemory: result.OutOfMemory,
		Lost: result.Lost, Background: result.Background,
	}
	p, ok := parseEvents(left.events)
	if left.goTest != "" {
		p.runner, p.cases, ok = cmp.Or(p.runner, fromGo.runner), append(p.cases, fromGo.cases...), true
		p.distrust(fromGo.problem)
	}
	if !ok {
		p, ok = parseJUnit(left.junit)
	}
	if !ok {
		report.Source = SourceConsole
		if p, ok = parseConsole(console); !ok {
			report.Source, p.runner = SourceExitCode, namedRunner(command)
		}
	}
	report.Runner, report.Cases, report.Output = p.runner, normalise(p.cases), sandbox.Clip(console, maxOutput)
	report.CannotStart = len(report.Cases) == 0 && cannotStart(report, console)
	report.Problem = cmp.Or(interruption(report, console), p.problem, disagreement(report))
	countMissing(&report, console)
	return report
}

// Unprepared is the Problem of a command that never began.
const Unprepared = "the build or a service failed, so no test ran"

// unprepared is the report of a run whose build or services failed. The failure is a case, for the model to read.
func unprepared(result sandbox.Result) Report {
	output := plain(result.Stdout + result.Stderr)
	return Report{
		Source: SourceConsole, ExitCode: result.ExitCode, TimedOut: result.TimedOut, OutOfMemory: result.OutOfMemory,
		Lost: result.Lost, Background: result.Background, Output: output,
		Cases:   normalise([]Case{{ID: "before the tests", Status: Errored, Message: output}}),
		Problem: Unprepared,
	}
}

// normalise bounds the messages, and numbers tests that share a name so that a pass cannot hide a failure.
func normalise(cases []Case) []Case {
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

var runnerInCommand = regexp.MustCompile(`(?:^|[\s/])(pytest|unittest|jest|vitest|runtests\.py|manage\.py test)(?:\s|$)`)

// namedRunner returns the runner that a command plainly starts, which therefore owes a report.
func namedRunner(command string) string {
	match := runnerInCommand.FindStringSubmatch(command)
	switch {
	case match == nil:
		return ""
	case match[1] == "runtests.py" && !strings.Contains(command, "tests/runtests.py"):
		return ""
	case strings.Contains(match[1], ".py"):
		return "django"
	default:
		return match[1]
	}
}

var startFailure = regexp.MustCompile(`(?m)` + strings.Join([]string{
	`^\S*python[\d.]*: (No module named|can't open file) .*`,
	`^ERROR: (file or directory not found|not found|usage).*`,
	`^.*: error: (unrecognized arguments|argument ).*`,
	`^.*: (command )?not found$`,
	`^/run/hydra/command: .*([Ss]yntax error|unexpected EOF|No such file or directory|can't cd).*`,
	`^make.*: \*\*\* No (rule to make target|targets).*`,
	`^npm (error|ERR!) (Missing script|enoent|code ENO|code EAI|could not determine|npx canceled).*`,
	`^ImportError: (Start directory is not importable|Couldn't import Django).*`,
	`^.*(Unrecognized CLI Parameter|Could not find a config file).*`,
	`^No (tests|test files) found, exiting.*`,
	`^(go: |flag provided but not defined).*`,
}, "|"))

func cannotStart(report Report, console string) bool {
	if report.ExitCode == 0 || report.TimedOut {
		return false
	}
	return report.ExitCode == 126 || report.ExitCode == 127 || startFailure.MatchString(console)
}

func interruption(report Report, console string) string {
	switch {
	case report.TimedOut:
		return "the test command ran out of time"
	case report.OutOfMemory:
		return "the test command ran out of memory"
	case report.Lost:
		return "the test command brought down its sandbox"
	case report.CannotStart:
		lines := strings.Split(strings.TrimSpace(console), "\n")
		reason := strings.TrimPrefix(cmp.Or(startFailure.FindString(console), lines[len(lines)-1]), "/run/hydra/command: ")
		return "the test command cannot start: " + sandbox.Clip(reason, 400)
	default:
		return ""
	}
}

func disagreement(report Report) string {
	broken := report.Count(Failed) + report.Count(Errored)
	switch {
	case report.Source == SourceExitCode && report.Runner == "":
		return ""
	case broken+report.Count(Passed) == 0:
		return "no test ran"
	case broken > 0 && report.ExitCode == 0:
		return fmt.Sprintf("the command exited with 0 although %d of its tests failed", broken)
	case broken == 0 && report.ExitCode != 0:
		return fmt.Sprintf("the command exited with %d although none of its tests failed", report.ExitCode)
	default:
		return ""
	}
}

var (
	// A dotted or relative name means that the package is there and the module is not, which is the code's fault.
	missingModule = regexp.MustCompile(`(?:No module named|could not import) '(\w+)'|` +
		`(?:Cannot find (?:module|package)|Failed to load url) '?([@\w][\w@./-]*)|no required module provides package (\S+?);`)
	missingService = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|could not connect to server|` +
		`(failure in name resolution|name or service not known|EAI_AGAIN|ENOTFOUND|network is unreachable)`)
)

func countMissing(report *Report, console string) {
	var messages []string
	for _, c := range report.Cases {
		messages = append(messages, c.Message)
	}
	if len(report.Cases) == 0 && report.ExitCode != 0 && !report.CannotStart {
		messages = []string{console}
	}
	for _, message := range messages {
		module := MissingModule(message)
		if module != "" || missingService.MatchString(message) {
			report.MissingDependency++
		}
		if module != "" && !slices.Contains(report.Missing, module) {
			report.Missing = append(report.Missing, module)
		}
	}
}

// MissingModule returns the module that a failure's message says is not installed, or "".
func MissingModule(message string) string {
	if match := missingModule.FindStringSubmatch(message); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}
