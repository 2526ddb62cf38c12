package activities

import (
	"cmp"
	"context"
	"io/fs"

	"hydranet/internal/code/index"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/contract"
	"hydranet/internal/proof"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/sample"
	"hydranet/internal/search/locate"
	"hydranet/internal/secret"
)

// maxSuspects is how many suspects a history holds.
const maxSuspects = 8

func (s *searchSteps) shortlist(ctx context.Context, _ string, baseline contract.Ref) (contract.Ref, error) {
	var b proof.Baseline
	engine, err := s.retriever()
	if err = cmp.Or(err, s.run.GetJSON(baseline, &b)); err != nil {
		return "", err
	}
	leads, err := locate.Shortlist(ctx, engine, s.prover, b)
	if err != nil {
		return "", err
	}
	return s.run.PutJSON(leads)
}

// revision reads one of the commits since the good one from the user's repository.
func (s *searchSteps) revision(ctx context.Context, _ string, at int) (contract.RevisionResult, error) {
	origin := s.manifest.Origin
	origin.HoldsSecret = secret.Detector(s.getenv, s.settings.Secrets...)
	tree, title, err := s.repo.AsOf(ctx, origin, s.manifest.Revisions[at], func(name string) bool { return verdict.IsCode(name) && !verdict.IsTest(name) })
	return contract.RevisionResult{Tree: tree, Title: conversation.OneLine(s.redact(title))}, err
}

func (s *proofSteps) locate(ctx context.Context, _ string, in contract.LocateInput) (result contract.LocateResult, err error) {
	var b proof.Baseline
	var leads []retrieval.Lead
	if err := cmp.Or(s.run.GetJSON(in.Baseline, &b), s.run.GetJSON(in.Shortlist, &leads), s.fetch(in.Tree)); err != nil {
		return result, err
	}
	var brief sample.Brief
	if brief.Blame, err = s.blame(in.Culprit); err != nil {
		return result, err
	}
	found, err := locate.Locate(ctx, s.prover, b, in, leads)
	if err != nil {
		return result, err
	}
	if brief.Failure = found.Output; len(found.Tests) > 0 {
		test := found.Tests[0]
		content, _ := fs.ReadFile(s.repo.FS(in.Tree), test.Place) // a test that was not found has no text either
		brief.Test, brief.Failure = sample.ShowTest(test.Text, test.Message, test.Place, content), verdict.Brief(test.Message)
	}
	for _, suspect := range found.Suspects[:min(len(found.Suspects), maxSuspects)] {
		content, err := fs.ReadFile(s.repo.FS(in.Tree), suspect.Path)
		if err != nil {
			return result, err
		}
		parsed, err := index.Parse(ctx, suspect.Path, content)
		if err != nil {
			return result, err
		}
		result.Suspects, brief.Functions = append(result.Suspects, suspect.Suspect), append(brief.Functions, sample.Read(suspect.Suspect, parsed, content))
	}
	if result.Blame, err = s.keep(brief.Blame); err == nil {
		result.Lines = brief.Lines()
		result.Brief, err = s.putRedacted(brief)
	}
	return result, err
}

func (s *proofSteps) blame(culprit contract.Culprit) (string, error) {
	if culprit.Passes == "" {
		return "", nil
	}
	if err := s.fetch(culprit.Passes, culprit.Fails); err != nil {
		return "", err
	}
	diff, err := s.repo.Diff(culprit.Passes, culprit.Fails)
	return conversation.Blame(culprit.Title, diff), err
}
