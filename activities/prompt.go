package activities

import (
	"cmp"
	"errors"

	"hydranet/internal/agent"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/mesh"
	"hydranet/internal/model"
	"hydranet/internal/proof/verdict"
)

// conversation returns the messages for a call, and how many of them are stored already.
func (s *modelSteps) conversation(in contract.CallModelInput) (messages []model.Message, stored int, err error) {
	if in.Opening != nil {
		messages, err = s.opening(in)
	} else {
		messages, err = s.transcripts.Load(in.Conversation)
		stored = len(messages)
	}
	if err != nil {
		return nil, 0, err
	}
	// Providers demand that the answers to tool calls come straight after the calls.
	var remarks []model.Message
	for _, note := range in.Notes {
		text, err := s.run.Text(note.Text)
		if err != nil {
			return nil, 0, err
		}
		text = agent.Clip(text, s.room(in.Model).Output())
		if len(note.Calls) == 0 {
			remarks = append(remarks, model.Message{Role: model.RoleUser, Content: text})
		}
		for _, call := range note.Calls {
			messages = append(messages, model.Message{Role: model.RoleTool, ToolCallID: call, Content: text})
			text = "See the result of the first of these calls."
		}
	}
	for _, instruction := range in.Instructions[in.Heard:] {
		remarks = append(remarks, agent.Instruction(instruction))
	}
	messages = append(messages, remarks...)
	for i := stored; i < len(messages); i++ {
		messages[i].Content = s.redact(messages[i].Content)
	}
	return messages, stored, nil
}

func (s *modelSteps) opening(in contract.CallModelInput) ([]model.Message, error) {
	var err error
	text := func(t contract.Text) string {
		content, failed := s.run.Text(t)
		err = cmp.Or(err, failed)
		return content
	}
	task := agent.Task{
		Protocol: s.manifest.Models[in.Model].Protocol, Issue: s.manifest.Issue, Package: s.manifest.Origin.Package,
		Test: s.settings.Test, Failure: text(in.Opening.Failure), Suite: in.Opening.Suite, Allowed: s.settings.AllowTestChange,
		Context: text(in.Opening.Context), Rivals: in.Opening.Rivals,
	}
	if raw, missing := s.code.BaseFile("AGENTS.md"); missing == nil {
		task.Guide, _ = config.DecodeText(raw)
	} else if errors.Is(missing, mesh.ErrUnreachable) {
		return nil, missing
	}
	for _, dead := range in.Opening.Dead {
		task.Dead = append(task.Dead, agent.Dead{
			Attempt: dead.Attempt, Hypothesis: dead.Hypothesis, Why: dead.Why, Files: dead.Files,
			Patch: text(dead.Patch), Failure: verdict.Headline(text(dead.Failure)),
		})
	}
	if err != nil {
		return nil, err
	}
	task.Kept, err = s.code.Diff(in.Tree)
	return agent.Open(task, s.room(in.Model)), err
}
