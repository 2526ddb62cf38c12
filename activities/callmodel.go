package activities

import (
	"cmp"
	"context"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
)

const (
	// maxShrinks bounds the retries when a server's window turns out smaller than it said.
	maxShrinks = 6
	// longestReply bounds a reply that is given more room for its reasoning.
	longestReply = 64000
)

// modelSteps calls the model.
type modelSteps struct {
	*runInfo
	code        promptFiles
	transcripts *conversation.Transcripts
}

// promptFiles is the little of a run's files that a prompt needs, so that an inference node can do without a copy.
type promptFiles interface {
	Diff(tree string) (string, error)
	BaseFile(name string) ([]byte, error)
}

func (s *modelSteps) callModel(ctx context.Context, key string, in contract.CallModelInput) (result contract.CallModelResult, err error) {
	facts := s.manifest.Models[in.Model]
	messages, stored, err := s.conversation(in)
	if err != nil {
		return result, err
	}
	request := model.Request{Messages: messages, Window: facts.Window}
	if facts.Protocol == contract.ProtocolTools {
		request.Tools = conversation.Tools
	}
	var reply model.Reply
	var compacted bool
	result.Call, result.OverBudget, err = s.metered(ctx, key, in.Model, in.Allowance, func(client model.Client, meter *meter) (err error) {
		request.Meter = meter
		reply, compacted, err = s.ask(ctx, client, in, &request, meter)
		return err
	})
	if result.Call.Prompts, result.Call.Conversation = conversation.PromptVersion, in.Conversation; err != nil || result.OverBudget != "" {
		return result, err
	}
	if compacted {
		stored, in.Conversation = 0, ""
	}
	if result.Call.Instructions = in.Instructions[in.Heard:]; reply.Writing > 0 {
		result.Call.Written, result.Call.Writing = reply.Usage.Output, reply.Writing
	}
	reply.Content = s.redact(reply.Content)
	if result.Call.Conversation, err = s.transcripts.Save(in.Conversation, stored, append(request.Messages, s.turnOf(reply))); err != nil {
		return result, err
	}
	err = s.readReply(in, reply, &result)
	return result, err
}

// ask gets a reply. It compacts the request's messages until they fit, and gives reasoning the room that it needs.
func (s *modelSteps) ask(ctx context.Context, client model.Client, in contract.CallModelInput, request *model.Request, meter *meter) (reply model.Reply, compacted bool, err error) {
	facts := s.manifest.Models[in.Model]
	for room, shrinks, reasons := s.room(in.Model), 0, facts.Reasons; ; {
		if model.EstimateTokens(*request) > int(room) {
			diff, err := s.code.Diff(in.Tree)
			if err != nil {
				return reply, compacted, err
			}
			forMessages := room - conversation.Room(model.EstimateTokens(model.Request{Tools: request.Tools}))
			request.Messages = conversation.Compact(request.Messages, forMessages, conversation.Standing{Protocol: facts.Protocol, Diff: s.redact(diff), Instructions: in.Instructions})
			compacted = true
		}
		prompt, longest := model.EstimateTokens(*request), facts.MaxOutput
		if s.settings.MaxReplyTokens == 0 && shrinks == 0 {
			longest = max(longest, min(facts.Window-prompt, longestReply))
		}
		if request.MaxOutput = facts.MaxOutput; reasons {
			request.MaxOutput = longest
		}
		switch reply, err = client.Complete(ctx, *request); {
		case err == nil && reply.NeedsRoom && !meter.lowered && longest >= request.MaxOutput*3/2:
			reasons = true
		case model.KindOf(err) == model.Overflow && shrinks < maxShrinks:
			room, shrinks = conversation.Room(prompt*2/3), shrinks+1
		default:
			return reply, compacted, err
		}
	}
}

// turnOf is what the conversation keeps of a reply. Reasoning that holds a secret is dropped, since it cannot be edited.
func (s *modelSteps) turnOf(reply model.Reply) model.Message {
	if reply.Flaw != "" {
		return model.Message{Role: model.RoleAssistant, Content: conversation.Beginning(reply.Content)}
	}
	turn := model.Message{Role: model.RoleAssistant, Content: reply.Content}
	for _, call := range reply.ToolCalls {
		call.Arguments = s.redact(call.Arguments)
		turn.ToolCalls = append(turn.ToolCalls, call)
	}
	if r := reply.Reasoning; r != nil && s.redact(r.State) == r.State {
		turn.Reasoning = r
	}
	return turn
}

func (s *modelSteps) readReply(in contract.CallModelInput, reply model.Reply, result *contract.CallModelResult) (err error) {
	keep := func(text string) contract.Text {
		kept, failed := s.keep(text)
		err = cmp.Or(err, failed)
		return kept
	}
	note := func(text string, calls ...string) {
		result.Notes = append(result.Notes, contract.Note{Calls: calls, Text: keep(text)})
	}
	if reply.Flaw != "" {
		result.Flaw, result.Remedy, result.Summary = reply.Flaw.Hint().Cause, reply.Flaw.Hint().Remedy, "a reply that is not acted on: "+string(reply.Flaw)
		note(reply.Flaw.Correction())
		return err
	}
	prose, actions := conversation.Read(s.manifest.Models[in.Model].Protocol, reply)
	result.Summary, result.Thought = conversation.OneLine(prose), keep(prose)
	if quit := conversation.Quits(prose, in.Tree != s.base()); quit != nil && (quit.Sure || len(actions) == 0) {
		// Code that a model only quotes, beside its reason to stop, is no broken edit.
		if !slices.ContainsFunc(actions, func(a conversation.Action) bool { return a.Kind != contract.ActionInvalid || len(a.Calls) > 0 }) {
			result.Quit, result.Hypotheses = quit, conversation.Weigh(prose, nil)
			note(conversation.ConfirmQuit())
			return err
		}
		result.Parting = quit
	}
	if len(actions) > conversation.MaxActions {
		var calls []string
		for _, action := range actions[conversation.MaxActions:] {
			calls = append(calls, action.Calls...)
		}
		note(conversation.NotRun("a reply's later actions are dropped when it has too many"), calls...)
		actions = slices.Clip(actions[:conversation.MaxActions])
	}
	for _, action := range actions {
		result.Actions = append(result.Actions, contract.Action{Kind: action.Kind, Calls: action.Calls, Summary: s.redact(action.Summary), Argument: keep(action.Argument)})
	}
	if !in.Planning {
		return err
	}
	// A planning reply that already has actions is not asked again, even for a dead hypothesis: the Reaper judges what it does.
	result.Hypotheses = conversation.Weigh(prose, in.Avoid)
	if best := result.Hypotheses[0]; len(actions) == 0 && best.Weight == 0 {
		result.Stale = true
		note(conversation.Stale())
	} else if len(actions) == 0 {
		note(conversation.Pursue(best.Text))
	}
	return err
}
