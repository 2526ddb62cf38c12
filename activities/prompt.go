package activities

import (
	"cmp"
	"errors"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/text"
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
		text = conversation.Clip(text, s.room(in.Model).Output())
		if len(note.Calls) == 0 {
			remarks = append(remarks, model.Message{Role: model.RoleUser, Content: text})
		}
		for _, call := range note.Calls {
			messages = append(messages, model.Message{Role: model.RoleTool, ToolCallID: call, Content: text})
			text = "See the result of the first of these calls."
		}
	}
	for _, instruction := range in.Instructions[in.Heard:] {
		remarks = append(remarks, conversation.Instruction(instruction))
	}
	messages = append(messages, remarks...)
	for i := stored; i < len(messages); i++ {
		messages[i].Content = s.redact(messages[i].Content)
	}
	return messages, stored, nil
}

func (s *modelSteps) opening(in contract.CallModelInput) ([]model.Message, error) {
	task, err := s.task(*in.Opening, in.Model, in.Tree)
	if err != nil {
		return nil, err
	}
	return conversation.Open(task, s.room(in.Model)), nil
}

// task gathers what an attempt at a tree is told first.
func (s *modelSteps) task(opening contract.Opening, name, tree string) (_ conversation.Task, err error) {
	written := func(t contract.Text) string {
		content, failed := s.run.Text(t)
		err = cmp.Or(err, failed)
		return content
	}
	task := conversation.Task{
		Protocol: s.manifest.Models[name].Protocol, Issue: s.manifest.Issue, Package: s.manifest.Origin.Package,
		Test: s.settings.Test, Failure: written(opening.Failure), Suite: opening.Suite, Allowed: s.settings.AllowTestChange,
		Context: written(opening.Context), Rivals: opening.Rivals,
		Suspects: opening.Suspects, Blame: written(opening.Blame), Sampled: opening.Sampled, SamePlace: opening.SamePlace, Small: s.manifest.Models[name].Small,
	}
	if raw, missing := s.code.BaseFile("AGENTS.md"); missing == nil {
		task.Guide, _ = text.Decode(raw)
	} else if errors.Is(missing, mesh.ErrUnreachable) {
		return task, missing
	}
	for _, dead := range opening.Dead {
		task.Dead = append(task.Dead, conversation.Dead{
			Attempt: dead.Attempt, Hypothesis: dead.Hypothesis, Why: dead.Why, Files: dead.Files,
			Failure: verdict.Headline(written(dead.Failure)),
		})
	}
	if err != nil {
		return task, err
	}
	task.Kept, err = s.code.Diff(tree)
	return task, err
}
