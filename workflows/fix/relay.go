package fix

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// relayAhead sends an agent's call while its turn gets its checkpoint and its score, unless those may stop the call:
// by a person's answer, or by the Reaper. The reply is recorded after them, as if it had been asked for then.
func (r *run) relayAhead(ctx workflow.Context, h *head) {
	waits := h.Stint.Session.Request != "" && !h.Stint.Answered && len(h.Chat.Notes) == 0 && h.recordReply == nil
	calm := !h.Score.Warned && h.Score.Total < r.settings.Reaper.Threshold/2
	if waits && calm && h.keepsBooks() && r.settings.Approve != contract.ApproveEach {
		_ = outsider{r.Run, r.search}.relay(ctx, h) // a budget that has ended is met again, in its turn
	}
}

func (h *head) keepsBooks() bool { return h.Move.Kind == policy.Test || h.Move.Kind == policy.Score }

// relay begins to pass on the call that an agent waits for, and sets recordReply.
func (o outsider) relay(ctx workflow.Context, h *head) error {
	budget := o.run.Budget
	if err := budget.SpendStep(); err != nil {
		return err
	}
	share, release := budget.Reserve(1 + len(o.search.others(h)))
	in := contract.RelayCallInput{Attempt: h.Attempt, Model: h.Model, Tree: h.Tree, Session: h.Stint.Session, Conversation: h.Chat.Transcript, Allowance: share}
	var result contract.RelayCallResult
	var failed contract.Call
	var err error
	options := durable.Options{Summary: fmt.Sprintf("%s, attempt %d", h.Model, h.Attempt), Head: &h.Head, Wasted: &failed}
	call := workflow.NewWaitGroup(ctx)
	call.Go(ctx, func(ctx workflow.Context) {
		// An override that arrives during a pause or an outage must be in the very next prompt.
		result, err = durable.Do(ctx, o.run, step.RelayCall, in, options, func(in *contract.RelayCallInput) { in.Overtaken = o.search.unheard(h) })
	})
	h.recordReply = func() error {
		call.Wait(ctx)
		h.recordReply = nil
		release()
		if err == nil && result.OverBudget != "" {
			return unanswered(ctx, o.run, h, result.Call, overBudget(result.OverBudget, result.Call, h.Model))
		} else if result.Replies == "" {
			return unanswered(ctx, o.run, h, failed, err)
		}
		budget.Charge(result.Call)
		o.run.Log.Emit(ctx, event.Thought(h.Attempt, result.Summary, result.Thought, result.Call))
		for _, action := range result.Actions {
			o.run.Log.Emit(ctx, event.Called(h.Attempt, contract.RunAgent, action.Summary, action.Argument))
		}
		h.callRelayed(result)
		return nil
	}
	return nil
}

// callRelayed records the reply to an agent's call.
func (h *head) callRelayed(result contract.RelayCallResult) {
	st := &h.Stint
	st.Session.Replies, st.Answered, st.Quit, st.Failure, h.Chat.Transcript = result.Replies, true, result.Quit, "", result.Call.Conversation
	if st.Replied = st.Replied || !result.Failed; result.Failed {
		st.Failure = result.Summary
	} else if result.Thought != (contract.Text{}) {
		h.Chat.Claim = result.Thought
	}
}
