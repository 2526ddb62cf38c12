package view

import (
	"fmt"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
	"hydranet/internal/runs"
)

// sheet is labels with their texts, in the order that a reader needs them.
type sheet [][2]string

func (s *sheet) add(label, text string) {
	if text != "" {
		*s = append(*s, [2]string{label, text})
	}
}

func facts(r *runs.Report) sheet {
	var s sheet
	if r.Awaiting != "" && r.Proof != nil {
		s.add("waiting", fmt.Sprintf("the %s fix %s", r.Proof.Verdict, short(r.Awaiting)))
	} else if r.Awaiting != "" {
		s.add("waiting", "the change "+short(r.Awaiting))
	}
	if r.RejectedBefore {
		s.add("again", "exactly these files were rejected before")
	}
	if s.add("why", r.Reason); r.Proof != nil {
		s = append(s, proofFacts(*r.Proof)...)
	}
	for _, a := range r.Tree {
		if a.Agent != "" && a.State == string(r.Verdict) {
			s.add("agent", fmt.Sprintf("%s, in attempt %d", a.Agent, a.Number))
		}
	}
	s.add("branch", r.Branch)
	if r.Approved {
		s.add("approved", "the commit "+short(r.Commit))
	}
	if len(r.Untracked) > 0 {
		s.add("untracked", "the branch holds these files of yours, since the fix needs them: "+strings.Join(r.Untracked, ", "))
	}
	if r.Restored {
		s.add("restored", "the commit that the run began at is gone, so a commit below the fix puts its files back")
	}
	s.add("draft PR", r.PullRequest)
	s.add("patch", r.Patch)
	s.add("evidence", r.Evidence)
	if r.Applied {
		s.add("applied", "to the working tree")
	}
	s.add("problem", r.Problem)
	if r.Verifies != nil {
		s.add("took", r.Spent.Time.Round(100*time.Millisecond).String())
	} else if s.add("spent", spend(r.Spent, r.Budget)); r.Model == demo.Model {
		s.add("model", "scripted: this shows the machinery, not what a real model can solve")
	}
	return s
}

func proofFacts(p contract.Proof) sheet {
	var s sheet
	s.add("cause", p.Account.Cause)
	s.add("change", p.Account.Change)
	s.add("caveats", p.Account.Caveats)
	for _, doubt := range p.CodedDoubts() {
		s.add("doubt", fmt.Sprintf("`%s`: %s", doubt.Code, doubt.Detail))
	}
	s.add("its case", p.TestChangeReason)
	fixed := strings.Join(p.Fixed, ", ")
	if p.MoreFixed > 0 {
		fixed += fmt.Sprintf(" and %d more", p.MoreFixed)
	}
	s.add("proof", map[string]string{
		contract.ProofTarget:    "the target test failed on the base, and passes in a fresh sandbox: ",
		contract.ProofAddedTest: "a test that the fix adds fails on the base, and passes in a fresh sandbox: ",
		contract.ProofExitCode:  "the test command failed on the base, and exits with 0 in a fresh sandbox",
	}[p.Kind]+fixed)
	s.add("on base", p.BaseFailure)
	if len(p.NotRun) > 0 {
		s.add("not run", "no test ran these changed lines: "+strings.Join(p.NotRun, ", "))
	}
	if len(p.DebugPrints) > 0 {
		s.add("prints", "the fix still adds what look like debug prints: "+strings.Join(p.DebugPrints, ", "))
	}
	if p.Suite != "" {
		s.add("suite", fmt.Sprintf("`%s`: %d still pass, %d could not run", p.Suite, p.StillPass, p.CouldNotRun))
	} else if p.Verdict == contract.Verified {
		s.add("suite", "none was found, so nothing else was checked; --suite names one")
	}
	if len(p.StillFailing) > 0 {
		s.add("failing", strings.Join(p.StillFailing, ", ")+" (none passed without the fix either)")
	}
	if p.App != nil && p.App.Healthy {
		s.add("app", "`"+p.App.Command+"` is healthy in a fresh sandbox")
	}
	s.add("left out", scratchFact(p.Scratch))
	s.add("lint", p.Style.Findings)
	s.add("style", styleFact(p.Style))
	s.add("narrowed", strings.Join(p.NarrowedTo, ", "))
	s.add("flaky", strings.Join(p.Flaky, ", "))
	return s
}
