package view

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/text/shell"
)

// maxDiffLines is how much of a diff ends a run; `hydra diff` has it all.
const maxDiffLines = 200

// Result ends a run with its diff, its proof and the next command to type.
func Result(out io.Writer, r *runs.Report, diff string) {
	p := paletteFor(out)
	if diff != "" {
		lines := strings.SplitAfter(testChangesFirst(diff, r.Proof), "\n")
		fmt.Fprintln(out)
		Diff(out, strings.Join(lines[:min(len(lines), maxDiffLines)], ""))
		if len(lines) > maxDiffLines+1 {
			fmt.Fprintf(out, "… and %d more lines\n", len(lines)-maxDiffLines-1)
		}
	}
	fmt.Fprintf(out, "\n%s  %s\n", p.state(Standing(r.Summary)).Bold(true).Render(strings.ToUpper(Standing(r.Summary))), headline(r))
	for _, fact := range facts(r) {
		fmt.Fprintf(out, "  %s %s\n", p.faint.Render(fmt.Sprintf("%-9s", fact[0])), strings.ReplaceAll(Safe(fact[1]), "\n", "\n          "))
	}
	fmt.Fprintln(out, "\nNext:")
	for _, command := range next(r) {
		fmt.Fprintln(out, "  "+command)
	}
}

// Signal says how a run stands after a signal that has taken effect.
func Signal(out io.Writer, r *runs.Report, input contract.InputEvent) {
	if !input.Applied {
		return
	}
	fmt.Fprintf(out, "%s took effect; run %s is %s\n", input.Signal, r.Run, Standing(r.Summary))
	if r.State == contract.Complete || r.Undelivered {
		Result(out, r, "")
	}
}

// Diff prints a diff in colour.
func Diff(out io.Writer, diff string) {
	p := paletteFor(out)
	for line := range strings.Lines(Safe(diff)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			line = p.bold.Render(line)
		case strings.HasPrefix(line, "+"):
			line = p.good.Render(line)
		case strings.HasPrefix(line, "-"):
			line = p.bad.Render(line)
		case strings.HasPrefix(line, "@@"):
			line = p.faint.Render(line)
		}
		fmt.Fprintln(out, line)
	}
}

var fileStart = regexp.MustCompile(`(?m)^diff --git `)

// testChangesFirst puts what a reviewer must judge at the top.
func testChangesFirst(diff string, proof *contract.Proof) string {
	if proof == nil {
		return diff
	}
	var tests, others string
	for _, section := range fileStart.Split(diff, -1)[1:] {
		if slices.ContainsFunc(proof.TestChanges, func(name string) bool { return strings.HasPrefix(section, "a/"+name+" ") }) {
			tests += "diff --git " + section
		} else {
			others += "diff --git " + section
		}
	}
	return tests + others
}

// Standing is the verdict of a closed run, and the state of an open one.
func Standing(s runs.Summary) string {
	if s.State == contract.Complete {
		return contract.Conclusion(s.Verdict, s.Ending)
	}
	return string(s.State)
}

func headline(r *runs.Report) string {
	if r.Verifies != nil {
		return fmt.Sprintf("run %s: the change since %s", r.Run, short(r.Verifies.Base))
	}
	ending := map[contract.Ending]string{contract.EndedNotABug: "not a bug; ", contract.EndedGaveUp: "the model gave up; "}[r.Ending]
	return fmt.Sprintf("run %s: %s%s, %s", r.Run, ending, count(r.Attempts, "attempt"), count(r.Firings, "Reaper firing"))
}

func next(r *runs.Report) []string {
	git := "git -C " + shell.Word(r.Repo)
	switch {
	case r.State == contract.Awaiting:
		return []string{"hydra diff " + r.Run, "hydra approve " + r.Run + " --commit " + short(r.Awaiting), "hydra reject " + r.Run + ` "what is wrong"`}
	case r.State == contract.Running:
		return []string{"hydra log --follow " + r.Run}
	case r.State != contract.Complete, r.Undelivered:
		return []string{"hydra resume " + r.Run}
	case r.Verifies != nil && r.Verdict == contract.Verified && r.Verifies.Head != "":
		return []string{"hydra evidence verify " + shell.Word(r.Evidence) + " --head " + r.Verifies.Head}
	case r.Verifies != nil:
		return []string{"hydra diff " + r.Run, "hydra log " + r.Run}
	case r.PullRequest != "":
		return []string{"gh pr view --web " + shell.Word(Safe(r.PullRequest))}
	case r.Applied:
		return []string{git + " diff"}
	case r.Verdict == contract.Verified:
		return []string{cmp.Or(r.MergeCommand(), "hydra diff "+r.Run)}
	case r.Branch != "":
		return []string{git + " show " + r.Branch}
	case r.Ending == contract.EndedNotABug, r.Ending == contract.EndedGaveUp:
		return []string{fmt.Sprintf(`hydra fork %s --at base --instruction "what the model has missed"`, r.Run)}
	case r.Attempts == 0 && r.Ending == contract.EndedOutOfBudget:
		return []string{"hydra fix --help"}
	case r.Attempts == 0:
		return []string{"hydra doctor"}
	default:
		return []string{GraphCommand(r), fmt.Sprintf(`hydra fork %s --at %s --instruction "what to try instead"`, r.Run, short(r.Latest()))}
	}
}

// GraphCommand draws every attempt's branch.
func GraphCommand(r *runs.Report) string {
	return "git --git-dir " + shell.Word(r.GitDir) + " log --graph --all --oneline --decorate"
}
