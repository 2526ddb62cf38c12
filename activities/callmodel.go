package activities

import (
	"cmp"
	"context"
	"slices"

	"hydranet/internal/agent"
	"hydranet/internal/contract"
	"hydranet/internal/model"
)

const (
	// minOutput is the shortest reply that is worth a call.
	minOutput = 256
	// maxShrinks bounds the retries when a server's window turns out smaller than it said.
	maxShrinks = 6
)

func (s *Session) callModel(ctx context.Context, _ string, in contract.CallModelInput) (contract.CallModelResult, error) {
	var result contract.CallModelResult
	client, err := agent.Connect(in.Model, s.getenv)
	if err != nil {
		return result, err
	}
	messages, stored, err := s.conversation(in)
	if err != nil {
		return result, err
	}
	facts, price := s.manifest.Models[in.Model], s.settings.Prices[in.Model]
	request := model.Request{Messages: messages, Window: facts.Window}
	if facts.Protocol == contract.ProtocolTools {
		request.Tools = agent.Tools
	}
	var reply model.Reply
	for room, shrinks := s.room(in.Model), 0; ; shrinks++ {
		if model.EstimateTokens(request) > int(room) {
			diff, err := s.code.Diff(in.Tree)
			if err != nil {
				return result, err
			}
			room -= agent.Room(model.EstimateTokens(model.Request{Tools: request.Tools}))
			request.Messages = agent.Compact(request.Messages, room, agent.Standing{Protocol: facts.Protocol, Diff: s.redact(diff), Instructions: in.Instructions})
			stored, in.Conversation = 0, ""
		}
		prompt := model.EstimateTokens(request)
		if request.MaxOutput, result.OverBudget = affordable(in, price, prompt, facts.MaxOutput); result.OverBudget != "" {
			return result, nil
		}
		if reply, err = client.Complete(ctx, request); err == nil {
			break
		} else if model.KindOf(err) != model.Overflow || shrinks == maxShrinks {
			return result, err
		}
		room = agent.Room(prompt * 2 / 3)
	}
	reply.Content = s.redact(reply.Content)
	said := model.Message{Role: model.RoleAssistant, Content: reply.Content, ToolCalls: reply.ToolCalls}
	if reply.Flaw != "" {
		said.Content = agent.Beginning(reply.Content)
	}
	result.Call = contract.Call{
		Model: in.Model, Prompts: agent.PromptVersion, Instructions: in.Instructions[in.Heard:],
		Tokens: reply.Usage.Prompt() + reply.Usage.Output, Estimated: reply.Usage.Estimated, Cost: agent.Cost(price, reply.Usage),
	}
	if result.Call.Conversation, err = s.transcripts.Save(in.Conversation, stored, append(request.Messages, said)); err != nil {
		return result, err
	}
	err = s.readReply(in, reply, &result)
	return result, err
}

// affordable caps a reply so that the call cannot break a budget, or names the budget that has no room for one.
func affordable(in contract.CallModelInput, price contract.Price, prompt, wanted int) (int, string) {
	least := min(minOutput, wanted)
	if wanted = min(wanted, in.TokensLeft-prompt); wanted < least {
		return 0, "tokens"
	}
	if in.CostLeft == nil {
		return wanted, ""
	}
	left := *in.CostLeft - max(agent.Cost(price, model.Usage{Input: prompt}), agent.Cost(price, model.Usage{CacheWrite: prompt}))
	if price.Output > 0 {
		wanted = int(min(float64(wanted), left/price.Output*1e6))
	}
	if left < 0 || wanted < least {
		return 0, "cost"
	}
	return wanted, ""
}

func (s *Session) readReply(in contract.CallModelInput, reply model.Reply, result *contract.CallModelResult) (err error) {
	keep := func(text string) contract.Text {
		kept, failed := s.keep(text)
		err = cmp.Or(err, failed)
		return kept
	}
	note := func(text string, calls ...string) {
		result.Notes = append(result.Notes, contract.Note{Calls: calls, Text: keep(text)})
	}
	if reply.Flaw != "" {
		result.Flaw, result.Summary = reply.Flaw.Hint(), "a reply that is not acted on: "+string(reply.Flaw)
		note(reply.Flaw.Correction())
		return err
	}
	prose, actions := agent.Read(s.manifest.Models[in.Model].Protocol, reply)
	result.Summary, result.Thought = agent.OneLine(prose), keep(prose)
	if len(actions) > agent.MaxActions {
		var calls []string
		for _, action := range actions[agent.MaxActions:] {
			calls = append(calls, action.Calls...)
		}
		note(agent.NotRun("a reply's later actions are dropped when it has too many"), calls...)
		actions = slices.Clip(actions[:agent.MaxActions])
	}
	for _, action := range actions {
		result.Actions = append(result.Actions, contract.Action{Kind: action.Kind, Calls: action.Calls, Summary: s.redact(action.Summary), Argument: keep(action.Argument)})
	}
	if !in.Planning {
		return err
	}
	// A model that acts at once has chosen for itself, and the Reaper will judge the choice.
	result.Hypotheses = agent.Weigh(prose, in.Avoid)
	if best := result.Hypotheses[0]; len(actions) == 0 && best.Weight == 0 {
		result.Stale = true
		note(agent.Stale())
	} else if len(actions) == 0 {
		note(agent.Pursue(best.Text))
	}
	return err
}
