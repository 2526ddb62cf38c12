package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

// maxCheckpoints is how many of an attempt's checkpoints a page lists; the JSON has them all.
const maxCheckpoints = 30

// PostMortem prints how a run went: the attempt tree, each hypothesis and score, and the result.
func PostMortem(out io.Writer, r *runs.Report) {
	p := paletteFor(out)
	fmt.Fprintln(out, p.bold.Render(Safe(r.Title)))
	for _, fact := range setting(r) {
		fmt.Fprintf(out, "  %s %s\n", p.faint.Render(fmt.Sprintf("%-9s", fact[0])), Safe(fact[1]))
	}
	for _, a := range attempts(r) {
		fmt.Fprintf(out, "\n%s  %s  %s\n", p.bold.Render(contract.AttemptBranch(a.Number)), p.state(a.State).Render(a.State), p.faint.Render("from "+parent(r, a)))
		for _, fact := range attemptFacts(a) {
			fmt.Fprintf(out, "  %s %s\n", p.faint.Render(fmt.Sprintf("%-10s", fact[0])), Safe(fact[1]))
		}
		shown, hidden := listed(a)
		if hidden > 0 {
			fmt.Fprintf(out, "  │ %s\n", count(hidden, "earlier checkpoint"))
		}
		for i, c := range shown {
			twig := "├─"
			if i == len(shown)-1 {
				twig = "└─"
			}
			fmt.Fprintf(out, "  %s %s %s %s\n", twig, p.warn.Render(short(c.Commit)), Safe(c.Action), p.faint.Render(Safe(metadata(c))))
		}
	}
	if len(attempts(r)) > 0 && !slices.Contains(next(r), GraphCommand(r)) {
		fmt.Fprintln(out, "\n"+GraphCommand(r))
	}
	Result(out, r, "")
}

// attempts leaves out the one that only stands for the change that `hydra verify` was given.
func attempts(r *runs.Report) []*runs.Attempt {
	if r.Verifies != nil {
		return nil
	}
	return r.Tree
}

func setting(r *runs.Report) sheet {
	all := sheet{{"repo", r.Repo}, {"model", r.Model}, {"sandbox", r.Sandbox}, {"nodes", strings.Join(r.Nodes, ", ")}, {"fork of", r.ForkOf}, {"baseline", r.Baseline}}
	for _, input := range r.Inputs {
		if sender := "claimed"; input.Applied {
			if input.Authenticated {
				sender = "authenticated"
			}
			all = append(all, [2]string{input.Signal, strings.TrimSpace(fmt.Sprintf("from %s (%s) %s", input.Sender, sender, input.Text))})
		}
	}
	return slices.DeleteFunc(all, func(fact [2]string) bool { return fact[1] == "" })
}

func attemptFacts(a *runs.Attempt) sheet {
	all := sheet{{"hypothesis", a.Hypothesis}}
	if a.Agent != "" {
		all = sheet{{"agent", a.Agent}}
	}
	for _, other := range a.Weighed[min(1, len(a.Weighed)):] {
		all = append(all, [2]string{"set aside", fmt.Sprintf("%s (weight %.2f against %.2f)", other.Text, other.Weight, a.Weighed[0].Weight)})
	}
	all = append(all, [2]string{"score", fmt.Sprintf("%s at try %d", parts(a.Score), a.Score.Tries)})
	if a.State == runs.Reaped {
		all = append(all, [2]string{"reaped", a.Score.Why})
	}
	return append(all, [2]string{"cost", fmt.Sprintf("%d tokens of %s%s", a.Tokens, a.Model, andCost(a.Cost, a.CostUnknown, 4))})
}

// parent says which attempt's checkpoint an attempt grew from.
func parent(r *runs.Report, a *runs.Attempt) string {
	for _, earlier := range r.Tree {
		if slices.ContainsFunc(earlier.Checkpoints, func(c contract.Saved) bool { return c.Commit == a.From }) {
			return fmt.Sprintf("%s of attempt %d", short(a.From), earlier.Number)
		}
	}
	return "the start"
}

func listed(a *runs.Attempt) ([]contract.Saved, int) {
	hidden := max(0, len(a.Checkpoints)-maxCheckpoints)
	return a.Checkpoints[hidden:], hidden
}

func metadata(c contract.Saved) string {
	var parts []string
	if len(c.Files) > 0 {
		parts = append(parts, "changed "+strings.Join(c.Files, ", "))
	}
	if c.Tests != "" {
		parts = append(parts, "tested")
	}
	if c.Tests != "" || c.ExitCode != 0 {
		parts = append(parts, fmt.Sprintf("exit code %d", c.ExitCode))
	}
	if len(parts) == 0 {
		return ""
	}
	return "[" + strings.Join(parts, "; ") + "]"
}
