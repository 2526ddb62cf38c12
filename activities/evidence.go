package activities

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/proof/evidence"
	"hydranet/internal/proof/verdict"
)

// keepFacts stores what a verification ran, and where. On a cluster only the node that did it knows that.
func (s *proofSteps) keepFacts(runs []verdict.Run) (contract.Ref, error) {
	env := s.executor.Environment
	facts := evidence.Evidence{Provider: env.Backend, ImageDigest: env.Image}
	for _, run := range runs {
		command := evidence.Ran(run.Command, run.Report)
		command.After(s.settings.Setup, env.Build, s.settings.Env)
		if !run.Exact {
			command.Remark("with the tests and their hooks as they were before the fix")
		}
		facts.Commands = append(facts.Commands, command)
	}
	return s.putRedacted(facts)
}

// evidence writes a run's evidence, whatever its end. Only a verified fix that has a commit can pass.
func (s *deliverySteps) evidence(_ context.Context, _ string, in contract.DeliverInput) (string, error) {
	outcome, env := in.Outcome, s.manifest.Environment
	draft := evidence.Draft{Evidence: evidence.Evidence{Provider: cmp.Or(env.Backend, "none"), ImageDigest: env.Image}}
	reasons := []string{outcome.Reason}
	if proof := outcome.Proof; proof != nil {
		if err := s.run.GetJSON(proof.Facts, &draft.Evidence); err != nil {
			return "", err
		}
		if err := s.addApp(&draft, proof.App); err != nil {
			return "", err
		}
		reasons = append(reasons, proof.Reasons...)
	}
	commit, uncommitted := outcome.Delivery.Commit, "the fix has no commit, since its branch could not be created"
	if change := s.manifest.Input.Task.Verifies; change != nil {
		commit, uncommitted = change.Head, "the change has no commit; commit it, and verify that"
	}
	draft.Run, draft.Created, draft.HeadCommit = s.run.ID, in.Time, cmp.Or(commit, s.manifest.Origin.Head)
	for i := range draft.Commands {
		if commit == "" {
			draft.Commands[i].Remark("with a patch that is not in this commit")
		} else if s.manifest.Origin.Slice != nil {
			draft.Commands[i].Remark("on the part of the commit that --path named")
		}
	}
	if outcome.Verdict != contract.Verified {
		draft.FailureReason = fmt.Sprintf("the run's verdict is %s: %s", outcome.Verdict, strings.Trim(strings.Join(reasons, "; "), "; "))
	} else if commit == "" {
		draft.FailureReason = uncommitted
	}
	_, err := draft.Write(s.run.EvidencePath(), evidence.SecretsOf(s.settings.Env, s.settings.Secrets))
	return s.run.EvidencePath(), err
}

// addApp records an app's validation as the command that would repeat it.
func (s *deliverySteps) addApp(draft *evidence.Draft, app *contract.AppResult) error {
	if app == nil {
		return nil
	}
	log, err := s.run.Text(app.Logs)
	command := evidence.Command{Command: "hydra app run", LogSummary: log}
	if !app.Healthy {
		command.ExitStatus = 1
	}
	if draft.Commands = append(draft.Commands, command); err == nil && app.Screenshot != "" {
		draft.Files = map[string][]byte{}
		draft.Files["screenshot.png"], err = s.run.Get(app.Screenshot)
	}
	return err
}
