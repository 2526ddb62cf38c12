package activities

import (
	"cmp"
	"context"
	"errors"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/edit"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/sample"
)

// sample makes one short model call with no history.
func (s *modelSteps) sample(ctx context.Context, key string, in contract.SampleInput) (result contract.SampleResult, err error) {
	var brief sample.Brief
	if err := s.run.GetJSON(in.Brief, &brief); err != nil {
		return result, err
	}
	facts, request := s.manifest.Models[in.Model], brief.Request(s.manifest.Issue, in.Line)
	request.Window, request.MaxOutput = facts.Window, cmp.Or(s.settings.MaxReplyTokens, request.MaxOutput)
	var reply model.Reply
	result.Call, result.OverBudget, err = s.metered(ctx, key, in.Model, in.Allowance, func(client model.Client, meter *meter) (err error) {
		request.Meter = meter
		longest := max(request.MaxOutput, min(facts.Window-model.EstimateTokens(request), longestReply))
		if facts.Reasons && s.settings.MaxReplyTokens == 0 {
			request.MaxOutput = longest
		}
		if reply, err = client.Complete(ctx, request); err == nil && reply.NeedsRoom && !meter.lowered && s.settings.MaxReplyTokens == 0 && longest > request.MaxOutput {
			request.MaxOutput = longest
			reply, err = client.Complete(ctx, request)
		}
		if model.KindOf(err) == model.Overflow {
			return nil // only this function is too long for the window
		}
		return err
	})
	if result.Call.Prompts = sample.PromptVersion; err != nil || result.OverBudget != "" {
		return result, err
	}
	if reply.Content = s.redact(reply.Content); reply.Writing > 0 {
		result.Call.Written, result.Call.Writing = reply.Usage.Output, reply.Writing
	}
	result.Call.Conversation, err = s.run.PutJSON(conversation.Exchange(append(request.Messages, s.turnOf(reply))))
	if usable := sample.Usable(reply); err == nil && usable != "" {
		result.Reply, err = s.keep(usable)
	}
	return result, err
}

// splice puts a sample's code into a tree, and describes the change so that repeats can be dropped untested.
func (s *changeSteps) splice(ctx context.Context, _ string, in contract.SpliceInput) (contract.SpliceResult, error) {
	var brief sample.Brief
	unusable := func(why string) contract.SpliceResult {
		return contract.SpliceResult{Fate: contract.SampleUnusable, Why: conversation.OneLine(why)}
	}
	reply, err := s.run.Text(in.Reply)
	if err == nil {
		reply, err = s.withoutSecrets(reply)
	}
	if err = cmp.Or(err, s.run.GetJSON(in.Brief, &brief)); err != nil || reply == "" {
		return unusable("the reply is empty or cut off"), err
	}
	blocks, talks := brief.Blocks(ctx, in.Line, reply)
	if quit := conversation.Quits(reply, false); talks || quit != nil && quit.Sure {
		return contract.SpliceResult{Fate: contract.SampleTalks, Quits: quit != nil}, nil
	} else if len(blocks) == 0 {
		return unusable("its code defines none of the suspects"), ctx.Err()
	}
	tree, _, err := s.apply(ctx, in.Tree, blocks)
	if refusal, is := errors.AsType[*edit.Refusal](err); is && refusal.Reason == edit.NoChange {
		return contract.SpliceResult{Fate: contract.SampleUnchanged}, nil
	} else if is {
		return unusable(refusal.Error()), nil
	} else if err != nil {
		return contract.SpliceResult{}, err
	}
	var changes []lang.Change
	err = s.eachChange(in.Tree, tree, func(change workspace.Change, before, after []byte) {
		changes = append(changes, lang.Change{Path: change.Path, Before: before, After: after})
	})
	result := sample.Describe(changes)
	result.Tree = tree
	return result, err
}
