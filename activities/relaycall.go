package activities

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/external"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/proxy"
)

// relayCall sends an agent's request to the model. An agent in this process gets the reply's words as they come.
// It gets the rest, and one on another node all of it, from the store in its next step.
func (s *agentSteps) relayCall(ctx context.Context, key string, in contract.RelayCallInput) (result contract.RelayCallResult, err error) {
	if in.Overtaken {
		return result, nil
	}
	var request proxy.Request
	records := external.Records{Run: s.run}
	live, done := s.session(in.Attempt).Take(in.Session.Turn)
	defer func() { done(result.Replies) }()
	if live != nil {
		request = live.Request
	} else if err := records.Get(in.Session.Request, &request); err != nil {
		return result, err
	}
	var reply proxy.Reply
	var answer proxy.Answer
	result.Call, result.OverBudget, err = s.model.metered(ctx, key, in.Model, in.Allowance, func(client model.Client, meter *meter) (err error) {
		upstream, served := model.UpstreamOf(client)
		if !served {
			return refusal{fault.New("an agent cannot use the scripted model %s", in.Model).Remedy("name another with {model}")}
		}
		facts := s.manifest.Models[in.Model]
		if _, given := s.settings.Prices[in.Model]; !given && meter.priced() && len(upstream.Prices) > 1 {
			meter.tiers = upstream.Prices
		}
		relay := proxy.Relay{Upstream: upstream, Meter: meter, Usual: facts.MaxOutput, Longest: s.settings.MaxReplyTokens, Redact: s.redact}
		reply, answer, err = relay.Send(ctx, request, live)
		return err
	})
	if result.Call.Conversation = in.Conversation; err != nil || result.OverBudget != "" {
		return result, err
	}
	if err := s.readAnswer(in, request, answer, &result); err != nil {
		return result, err
	}
	if result.Failed = reply.Broken || reply.Status != http.StatusOK || answer.Error != ""; result.Failed {
		result.Summary = conversation.OneLine("the call failed: " + cmp.Or(answer.Error, "the reply broke off"))
	}
	result.Replies, err = records.Put(external.Exchange{Earlier: in.Session.Replies, Shape: external.ShapeOf(request), Tree: in.Tree, Reply: reply})
	return result, err
}

// readAnswer records the exchange for people: as a conversation, and as the actions that the agent will now take.
func (s *agentSteps) readAnswer(in contract.RelayCallInput, request proxy.Request, answer proxy.Answer, result *contract.RelayCallResult) error {
	// A stream may have carried a secret in pieces.
	reply := s.model.turnOf(model.Reply{Content: s.redact(answer.Content), ToolCalls: answer.ToolCalls})
	messages := append(request.Conversation(), reply)
	earlier, err := s.model.transcripts.Load(in.Conversation)
	if err != nil {
		return err
	}
	// The last reply is not compared, since an agent sends it back in its own form.
	if n := len(earlier); n == 0 || n >= len(messages) || messages[n-1].Role != model.RoleAssistant || !sameText(earlier[:n-1], messages) {
		earlier, in.Conversation = nil, ""
	}
	if result.Call.Conversation, err = s.model.transcripts.Save(in.Conversation, len(earlier), messages); err != nil {
		return err
	}
	for _, call := range reply.ToolCalls[:min(len(reply.ToolCalls), conversation.MaxActions)] {
		action := external.Describe(call)
		argument, err := s.keep(action.Argument)
		if err != nil {
			return err
		}
		result.Actions = append(result.Actions, contract.Action{Kind: action.Kind, Summary: conversation.OneLine(action.Summary), Argument: argument})
	}
	result.Summary, result.Quit = conversation.OneLine(reply.Content), conversation.Quits(reply.Content, in.Tree != s.base())
	result.Thought, err = s.keep(reply.Content)
	return err
}

// sameText reports whether a conversation begins with the messages of another.
func sameText(start, messages []model.Message) bool {
	return slices.EqualFunc(start, messages[:len(start)], func(a, b model.Message) bool { return a.Role == b.Role && a.Content == b.Content })
}
