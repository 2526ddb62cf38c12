package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/external"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/search/reaper"
)

// agentSteps run outside agents.
type agentSteps struct {
	*files
	model *modelSteps
	site  executor.Site
	// sessions holds each attempt's *external.Session, and installed each program's environment.
	sessions, installed sync.Map
}

func (s *agentSteps) session(attempt int) *external.Session {
	found, _ := s.sessions.LoadOrStore(attempt, &external.Session{})
	return found.(*external.Session)
}

func (s *agentSteps) closeAll() {
	for _, session := range s.sessions.Range {
		session.(*external.Session).Close()
	}
}

func (s *agentSteps) runAgent(ctx context.Context, key string, in contract.RunAgentInput) (result contract.RunAgentResult, err error) {
	if in.Overtaken {
		return contract.RunAgentResult{Tree: in.Tree, Session: in.Session, Blocked: []string{"the last reply is not acted on, since an override came first"}}, nil
	}
	host, err := s.host(ctx, in)
	if err != nil {
		return result, err
	}
	var turn external.Turn
	if in.Start == nil {
		turn, err = s.session(in.Attempt).Continue(ctx, host, key, in.Tree, in.Session)
	} else if launch, unwritten := s.launch(in); unwritten != nil {
		return result, unwritten
	} else {
		turn, err = s.session(in.Attempt).Start(ctx, host, key, in.Session, launch)
	}
	if err == nil {
		err = cmp.Or(s.publish(turn.Tree, in.Tree), s.publishState(turn.Session.State, in.Session.State), s.publishLaunch(host, turn.Session, in.Session))
	}
	if err != nil {
		return result, err
	}
	if result, err = s.report(host.Program, in.Tree, turn); in.Start != nil {
		result.Heard = len(in.Start.Instructions)
	}
	return result, err
}

func (s *agentSteps) host(ctx context.Context, in contract.RunAgentInput) (external.Host, error) {
	program, err := external.Find(in.Agent)
	if err != nil {
		return external.Host{}, refusal{err}
	}
	env, known := s.installed.Load(program.String())
	if tool, needed := program.Tool(); !needed {
		env = s.executor.Environment
	} else if !known {
		if env, err = s.site.WithTool(ctx, &s.executor.Holds, s.run, s.executor.Environment, tool, s.settings, nil); err != nil {
			return external.Host{}, refusal{err}
		}
		s.installed.Store(program.String(), env)
	}
	return external.Host{
		Program: program, Executor: s.executor, Environment: env.(environment.Environment), Model: in.Model, Redact: s.redact,
		Variables: external.Variables(in.Model, s.manifest.Models[in.Model], s.settings), Records: external.Records{Run: s.run}, Silence: s.settings.SuiteTimeout,
		Fetch: s.fetch,
		Interrupted: func(tree string) (string, error) {
			diff, err := s.Diff(tree)
			return s.redact(conversation.Interrupted(diff)), err
		},
	}, s.fetch(in.Tree)
}

// launch writes what a new process is told.
func (s *agentSteps) launch(in contract.RunAgentInput) (launch external.Launch, err error) {
	task, err := s.model.task(in.Start.Opening, in.Model, in.Tree)
	var notes []string
	for _, note := range in.Start.Notes {
		text, unread := s.run.Text(note.Text)
		notes, err = append(notes, text), cmp.Or(err, unread)
	}
	whole, news := conversation.Delegate(task, notes, in.Start.Instructions, in.Start.Heard)
	return external.Launch{Tree: in.Tree, Task: s.redact(whole), Message: s.redact(news)}, err
}

// publishLaunch makes the state that a new process began with safe off the node, since a replay begins there too.
func (s *agentSteps) publishLaunch(host external.Host, now, before contract.AgentSession) error {
	if s.remote == nil || now.Launch == before.Launch {
		return nil
	}
	var launch external.Launch
	if err := host.Records.Get(now.Launch, &launch); err != nil {
		return err
	}
	return s.publishState(launch.State, before.State)
}

func (s *agentSteps) report(program external.Program, before string, turn external.Turn) (result contract.RunAgentResult, err error) {
	keep := func(text string) contract.Text {
		kept, failed := s.keep(sandbox.Clip(text, maxOutput))
		err = cmp.Or(err, failed)
		return kept
	}
	line := func(text string) string { return conversation.OneLine(s.redact(text)) }
	result = contract.RunAgentResult{Tree: turn.Tree, Session: turn.Session, Recovered: turn.Recovered, Blocked: turn.Refusals}
	if undone := turn.Undone(); len(undone) > 0 {
		result.Blocked = append(result.Blocked, "undone, for lying in a submodule, outside the run's folders, or holding a secret: "+line(strings.Join(undone, ", ")))
	}
	if len(turn.TooLarge) > 0 {
		result.Blocked = append(result.Blocked, fmt.Sprintf("not saved, for being over %d MB: %s", workspace.MaxFileSize>>20, line(strings.Join(turn.TooLarge, ", "))))
	}
	actions := turn.Actions[:min(len(turn.Actions), conversation.MaxActions)]
	// The turn's change is put down to the first action that can have made it.
	changer := slices.IndexFunc(actions, func(a external.Action) bool { return a.Kind == contract.ActionEdit })
	if changer < 0 {
		changer = max(0, slices.IndexFunc(actions, func(a external.Action) bool { return a.Kind == contract.ActionRun }))
	}
	for i, action := range actions {
		step := contract.TurnStep{
			Action: &contract.Action{Kind: action.Kind, Summary: line(action.Summary), Argument: keep(action.Argument)},
			Before: before, After: before, Output: keep(action.Output),
			Failed: action.Failed || action.Kind == contract.ActionRun && reaper.ShowsError(action.Output) || action.Kind == contract.ActionEdit && turn.Tree == before && i == changer,
		}
		if i == changer {
			step.After = turn.Tree
		} else if i > changer {
			step.Before, step.After = turn.Tree, turn.Tree
		}
		result.Steps = append(result.Steps, step)
	}
	if turn.Exited {
		output := s.redact(strings.TrimSpace(turn.Stdout + "\n" + turn.Stderr))
		result.Exit = &contract.AgentExit{
			Code: turn.ExitCode, Summary: program.String() + " " + external.Ending(turn.Result), Output: keep(output),
			LastWords: strings.ToValidUTF8(output[max(0, len(output)-400):], ""),
		}
		if quit := conversation.Quits(s.redact(turn.Stdout), true); quit != nil && quit.Sure && program.Version == "" {
			result.Exit.Quit = quit // a known agent prints its task too, which names the labels
		}
		if program.Version == "" {
			result.Exit.Account = keep(conversation.PrintedAccount(s.redact(turn.Stdout)))
		}
	}
	return result, err
}
