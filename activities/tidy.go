package activities

import (
	"context"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/proof"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox"
)

// tidiedDecision is the verdict on a patch as it would be handed over.
type tidiedDecision struct {
	verdict.Decision
	// tidied is set if that is another tree than was asked about, and findings if a linter objects to it.
	tidied   *contract.Tidied
	findings string
}

// decideOnTidiest judges a patch without its scratch and in the project's format, wherever that is still verified. A
// change that was given to `hydra verify`, or that a person has approved, is always judged as it is.
func (s *proofSteps) decideOnTidiest(ctx context.Context, in contract.VerifyInput, b proof.Baseline) (d tidiedDecision, err error) {
	if s.manifest.Input.Task.Verifies != nil || len(in.Approved) > 0 {
		d.Decision, err = s.decide(ctx, in, b)
		return d, err
	}
	trees, err := s.prover.Leaner(in.Tree)
	if err != nil {
		return d, err
	}
	var tree string
	for _, tree = range append(trees, in.Tree) {
		if d.Decision, err = s.decide(ctx, contract.VerifyInput{Tree: tree}, b); err != nil || d.Verdict == contract.Verified {
			break
		}
	}
	if err != nil || d.Verdict != contract.Verified {
		return d, err
	}
	scratch, err := s.repo.Changes(in.Tree, tree)
	if err == nil {
		tree, err = s.restyle(ctx, tree, b, &d)
	}
	for i, change := range scratch {
		if change.After.Exists() {
			scratch[i].Path = "prints in " + change.Path
		}
	}
	if d.Scratch = contract.ListFiles(workspace.Paths(scratch)); err != nil || tree == in.Tree {
		return d, err
	}
	changes, err := s.repo.Changes(in.Tree, tree)
	if err != nil {
		return d, err
	}
	d.tidied = &contract.Tidied{Tree: tree, Files: contract.ListFiles(workspace.Paths(changes))}
	return d, s.publish(tree, in.Tree)
}

// restyle returns a verified tree as the formatters leave it, if that is verified too, and adds what the linters say.
func (s *proofSteps) restyle(ctx context.Context, tree string, b proof.Baseline, d *tidiedDecision) (string, error) {
	stylist, err := s.prover.Stylist(tree)
	if err != nil {
		return "", err
	}
	defer stylist.Close()
	mended, err := stylist.Mend(ctx, tree)
	if err != nil {
		return "", err
	}
	if mended != tree {
		again, err := s.decide(ctx, contract.VerifyInput{Tree: mended}, b)
		if err != nil {
			return "", err
		} else if again.Verdict == contract.Verified {
			d.Decision, tree = again, mended
		}
	}
	d.Style, d.findings, err = stylist.Check(ctx, tree, tree == mended)
	d.Style.Findings = strings.ToValidUTF8(sandbox.Clip(s.redact(d.findings), 400), "")
	return tree, err
}
