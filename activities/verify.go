package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"hydranet/internal/contract"
	"hydranet/internal/proof"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/propose/conversation"
)

// proofSteps run tests, and give verdicts.
type proofSteps struct {
	*files
	apps *appSteps
	// doubted holds the decisions on unverified trees.
	doubted sync.Map
}

func (s *proofSteps) verify(ctx context.Context, _ string, in contract.VerifyInput) (contract.VerifyResult, error) {
	var b proof.Baseline
	if err := cmp.Or(s.run.GetJSON(in.Baseline, &b), s.fetch(in.Tree)); err != nil {
		return contract.VerifyResult{}, err
	}
	// A model that stands by an unverified patch has it judged again, and the tests would only say the same.
	question := fmt.Sprint(in.Tree, in.Approved)
	var decision tidiedDecision
	var err error
	if known, asked := s.doubted.Load(question); asked {
		decision = known.(tidiedDecision)
	} else if decision, err = s.decideOnTidiest(ctx, in, b); err == nil && decision.Verdict == contract.Unverified {
		s.doubted.Store(question, decision)
	}
	if err != nil {
		return contract.VerifyResult{}, err
	}
	result := contract.VerifyResult{Curable: decision.Curable, Failing: len(decision.Failing), Tidied: decision.tidied}
	claim, err := s.run.Text(in.Claim)
	if err != nil {
		return result, err
	}
	if decision.Account = conversation.ReadAccount(claim); len(decision.TestChanges) > 0 {
		decision.TestChangeReason = conversation.Clip(strings.TrimSpace(claim), 400)
	}
	encoded, _ := json.Marshal(decision.Proof)
	if err := json.Unmarshal([]byte(s.redact(string(encoded))), &result.Proof); err != nil {
		return result, err
	}
	if result.Proof.Facts, err = s.keepFacts(decision.Runs); err != nil {
		return result, err
	}
	if decision.Verdict == contract.Verified {
		result.Summary = fmt.Sprintf("verified in a fresh sandbox: %d fixed, %d still pass", len(decision.Fixed)+decision.MoreFixed, decision.StillPass)
		if decision.findings != "" {
			result.Summary += "; " + strings.Join(decision.Style.Failed, " and ") + " objects"
			result.Output, err = s.keep(conversation.Linted(decision.findings))
		}
		return result, err
	}
	first := result.Proof.CodedDoubts()[0]
	result.Summary = conversation.OneLine(fmt.Sprintf("%s: %s", decision.Verdict, cmp.Or(first.Fault.Cause, first.Detail)))
	result.Output, err = s.keep(conversation.Rejected(decision.Reasons, verdict.Explain(decision.Failing, decision.Output), decision.Curable))
	return result, err
}

func (s *proofSteps) decide(ctx context.Context, in contract.VerifyInput, b proof.Baseline) (verdict.Decision, error) {
	damage := s.watchDamage()
	decision, err := s.prover.Verify(ctx, in.Tree, b, in.Approved)
	if err == nil {
		err = s.leaveOutUntracked(ctx, in.Tree, &decision)
	}
	return decision, cmp.Or(damage(), err)
}
