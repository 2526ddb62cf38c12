package action

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/forge/github"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/text"
)

// maxNamed is how many failing tests an issue names.
const maxNamed = 20

var reportLimit = text.Limit{Megabytes: 256, Remedy: "have the runner leave the output of passing tests out of its report"}

// build spends nothing on a failure that is no test's, or that does not happen here.
func (f fixing) build(ctx context.Context) (*runs.Report, error) {
	note := github.Note{Cause: "branch " + f.Branch}
	origin, err := f.begin(ctx, note.Cause)
	if err != nil {
		return nil, err
	} else if origin.Head != f.Commit {
		return nil, Ignored("the branch has moved on, and its newer build will tell")
	}
	if message, err := origin.Message(ctx, origin.Head); err != nil {
		return nil, err
	} else if strings.Contains(message, contract.RunTrailer) || strings.Contains(message, contract.FixBranchPrefix) {
		return nil, Ignored("the commit that fails is a fix of hydra's own, so a person should look")
	}
	failed, err := f.failedTests(ctx)
	if err != nil {
		return nil, err
	} else if len(failed) == 0 {
		return nil, Ignored("the build names no failing test; if one has failed, give `junit` its report")
	}
	settings, err := f.Service.Intake.Settings(origin, f.Flags, f.Runner.Say)
	if err != nil {
		return nil, err
	}
	if !f.Flags.Has("test") {
		files := os.DirFS(origin.Root)
		projects := []lang.Project{{Dir: ".", Suite: settings.Suite}}
		if settings.Suite == "" {
			projects = environment.Projects(files, origin.Package)
		}
		if settings.Test = cmp.Or(testreport.CommandFor(failed, files, projects), settings.Test); settings.Test == "" {
			return nil, fault.New("no command that runs the tests was found").Remedy("name one with `test`, or as `suite` in hydra.config.json")
		}
		note.Test = settings.Test
	}
	f.Runner.Say(fmt.Sprintf("the build names %d failing tests, which `%s` runs", len(failed), settings.Test))
	result, err := f.Service.Sandboxes.Run(ctx, "", origin, settings, sandbox.Command{Script: settings.Test, Timeout: settings.SuiteTimeout}, f.Runner.Say)
	if err != nil {
		return nil, err
	} else if result.ExitCode == 0 {
		return nil, Ignored("`" + settings.Test + "` passes in the sandbox, so the failure is flaky or belongs to the build's machine")
	}
	// The failures' messages stay out of the note: more people may read a pull request than a report.
	note.Issue = describe(failed, false)
	return f.propose(ctx, runs.Request{Origin: origin, Settings: settings, Issue: describe(failed, true)}, note, "")
}

// failedTests reads the files that the job names, and the build's own logs if those name no test.
func (f fixing) failedTests(ctx context.Context) (failed []lang.Case, err error) {
	inLog := func(log string) ([]lang.Case, error) { return testreport.FailedInLog(log), nil }
	if f.JUnit+f.Log == "" && f.Build == 0 {
		return nil, fault.New("a step cannot read the log of its own job").Remedy("give `junit` the tests' report, or `log` a file with their output")
	}
	inReports, unreadReport := f.readEach(f.JUnit, testreport.FailedInReport)
	inLogs, unreadLog := f.readEach(f.Log, inLog)
	if failed, err = append(inReports, inLogs...), cmp.Or(unreadReport, unreadLog); len(failed) == 0 && err == nil && f.Build != 0 {
		var logs []string
		logs, err = f.project.FailedLogs(ctx, f.Build)
		for _, log := range logs {
			failed = append(failed, testreport.FailedInLog(log)...)
		}
	}
	slices.SortStableFunc(failed, func(a, b lang.Case) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(failed, func(a, b lang.Case) bool { return a.ID == b.ID }), err
}

// readEach only warns of a pattern without a file, since a build that breaks before its tests writes none.
func (f fixing) readEach(patterns string, read func(string) ([]lang.Case, error)) (failed []lang.Case, _ error) {
	for line := range strings.Lines(patterns) {
		pattern := strings.TrimSpace(line)
		names, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly())
		if err != nil {
			return nil, fault.New("%s is no pattern: %w", pattern, err).Remedy("give one such as **/TEST-*.xml on each line")
		} else if len(names) == 0 && pattern != "" {
			f.Runner.annotate("warning", nil, "no file matches "+pattern)
		}
		for _, name := range names {
			var cases []lang.Case
			raw, err := reportLimit.ReadFile(name, "make it readable")
			if err == nil {
				content, _ := text.Decode(raw) // tests print any bytes
				cases, err = read(content)
			}
			if err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", name, err)
			}
			failed = append(failed, cases...)
		}
	}
	return failed, nil
}

func describe(failed []lang.Case, withMessages bool) string {
	issue := text.Brief(failed[0].ID) + " fails in CI\n\nThese tests fail there:\n"
	for _, c := range failed[:min(len(failed), maxNamed)] {
		if issue += "\n" + sandbox.Clip(c.ID, 250); withMessages && c.Message != "" {
			issue += "\n    " + strings.ReplaceAll(sandbox.Clip(strings.TrimSpace(c.Message), 600), "\n", "\n    ")
		}
	}
	return strings.ToValidUTF8(issue, "")
}
