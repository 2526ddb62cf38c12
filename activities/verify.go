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
	// doubted holds the results for unverified trees.
	doubted sync.Map
}

func (s *proofSteps) verify(ctx context.Context, _ string, in contract.VerifyInput) (result contract.VerifyResult, err error) {
	// A model that stands by an unverified patch has it judged again, and the tests would only say the same.
	question := fmt.Sprint(in.Tree, in.Approved)
	if known, asked := s.doubted.Load(question); asked {
		result = known.(contract.VerifyResult)
	} else if result, err = s.judgeForApproval(ctx, in); err == nil && result.Proof.Verdict == contract.Unverified {
		s.doubted.Store(question, result)
	}
	var expected contract.Proof
	if err = cmp.Or(err, s.run.GetJSON(in.Expected, &expected)); err != nil {
		return result, err
	}
	result.Unexpected = in.Expected != "" && (result.Proof.Verdict != expected.Verdict || result.Proof.LeftOut != expected.LeftOut)
	claim, err := s.run.Text(in.Claim)
	claim = s.redact(claim)
	if result.Proof.Account = conversation.ReadAccount(claim); len(result.Proof.TestChanges) > 0 {
		result.Proof.TestChangeReason = conversation.Clip(strings.TrimSpace(claim), 400)
	}
	return result, err
}

// judgeForApproval also judges a patch with its test changes accepted, if a person will be asked to accept them. The
// commit that they approve states that verdict, so it must be known before they answer.
func (s *proofSteps) judgeForApproval(ctx context.Context, in contract.VerifyInput) (contract.VerifyResult, error) {
	result, err := s.judge(ctx, in)
	asks := s.settings.Approve != contract.ApproveNone && len(in.Approved) == 0
	if err != nil || !asks || result.Proof.Verdict == contract.Failed || len(result.Proof.TestChanges) == 0 {
		return result, err
	}
	if in.Approved = result.Proof.TestChanges; result.Tidied != nil {
		in.Tree = result.Tidied.Tree
	}
	accepted, err := s.judge(ctx, in)
	if err == nil {
		result.Proof.IfAccepted, err = s.run.PutJSON(accepted.Proof)
	}
	return result, err
}

// judge gives the verdict on a tree, without the model's account of it.
func (s *proofSteps) judge(ctx context.Context, in contract.VerifyInput) (contract.VerifyResult, error) {
	var b proof.Baseline
	if err := cmp.Or(s.run.GetJSON(in.Baseline, &b), s.fetch(in.Tree)); err != nil {
		return contract.VerifyResult{}, err
	}
	decision, err := s.decideOnTidiest(ctx, in, b)
	if err != nil {
		return contract.VerifyResult{}, err
	}
	result := contract.VerifyResult{Curable: decision.Curable, Failing: len(decision.Failing), Tidied: decision.tidied}
	if decision.Verdict != contract.Failed && s.manifest.Input.Task.Verifies == nil {
		if result.Tidied != nil {
			in.Tree = result.Tidied.Tree
		}
		prints, err := s.prover.DebugPrints(in.Tree)
		if err != nil {
			return result, err
		}
		decision.DebugPrints = contract.ListFiles(prints)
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
