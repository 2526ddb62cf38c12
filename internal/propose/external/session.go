package external

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/proxy"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
)

// maxLosses is how often one step brings an agent back.
const maxLosses = 3

// Host is what an agent runs on.
type Host struct {
	Program  Program
	Executor *executor.Executor
	// Environment has the program installed.
	Environment environment.Environment
	Model       string
	Variables   []string
	Records     Records
	Redact      func(string) string
	// Silence is how long an agent may work without a model call.
	Silence time.Duration
	// Fetch makes sure that this machine has some trees.
	Fetch func(trees ...string) error
	// Interrupted tells an agent that it was lost, and which changes are in the files.
	Interrupted func(tree string) (string, error)
}

// resumes is false with secrets, since a session holds the output of commands and may not be stored then.
func (h Host) resumes() bool { return h.Program.Resumes && len(h.Environment.Secrets) == 0 }

// Session is one attempt's agent on this machine. The workflow's contract.AgentSession is the truth: a process that
// does not stand exactly there is thrown away, and another is brought there.
type Session struct {
	// busy is held by a step for as long as it runs.
	busy    sync.Mutex
	process *process
	// reported marks the tool calls whose results have been in a Turn.
	reported string

	mu sync.Mutex
	// turn is the step that left the process waiting for held. taken says that a reply has begun, and answer which it was.
	turn   string
	held   *proxy.Call
	taken  bool
	answer contract.Ref
}

// Turn is what an agent has done up to a model call, or up to its exit.
type Turn struct {
	executor.Effect
	Session contract.AgentSession
	Exited  bool
	Actions []Action
	// Recovered and Refusals are as in contract.RunAgentResult.
	Recovered string
	Refusals  []string
}

// Take returns the call that the agent waits for after a turn, if it waits here and has had nothing of a reply.
// The caller streams the reply, and then names its record to done.
func (s *Session) Take(turn string) (_ *proxy.Call, done func(contract.Ref)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil || s.turn != turn || s.taken || !s.held.Waiting() {
		return nil, func(contract.Ref) {}
	}
	s.taken = true
	held := s.held
	return held, func(answer contract.Ref) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.held == held {
			s.answer, s.taken = answer, answer != "" || held.Begun()
		}
	}
}

func (s *Session) hold(turn string, call *proxy.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn, s.held, s.taken, s.answer = turn, call, false, ""
}

// Close ends the process, once no step uses it.
func (s *Session) Close() {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.drop()
}

func (s *Session) drop() {
	if s.hold("", nil); s.process != nil {
		s.process.close()
	}
	s.process, s.reported = nil, ""
}

// Start ends any process, and lets a new one work until its first call. launch.Message is used if there is a session.
func (s *Session) Start(ctx context.Context, h Host, key string, at contract.AgentSession, launch Launch) (Turn, error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	if s.process != nil && s.turn == at.Turn && h.resumes() && !h.Program.Saves {
		s.process.Stop()
		if state, err := s.process.State(); err == nil {
			at.State = state
		}
	}
	s.drop()
	if launch.State = at.State; at.State == "" || !h.resumes() {
		launch.Message = ""
	}
	ref, err := h.Records.Put(launch)
	if err != nil {
		return Turn{}, err
	}
	return s.work(ctx, h, key, launch.Tree, contract.AgentSession{Launch: ref, State: at.State}, true)
}

// Continue gives the agent the reply that it waits for, and lets it work until its next call.
func (s *Session) Continue(ctx context.Context, h Host, key, tree string, at contract.AgentSession) (Turn, error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	if answered, err := s.answerHeld(h, at); err != nil {
		return Turn{}, err
	} else if !answered {
		s.drop()
	}
	return s.work(ctx, h, key, tree, at, false)
}

// answerHeld gives the process the session's last reply, unless it stands elsewhere or has had part of another.
func (s *Session) answerHeld(h Host, at contract.AgentSession) (bool, error) {
	_, done := s.Take(at.Turn)
	done(at.Replies)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil || s.turn != at.Turn || s.answer != at.Replies {
		return false, nil
	}
	var last Exchange
	err := h.Records.Get(at.Replies, &last)
	if err == nil {
		s.held.Finish(last.Reply)
	}
	return true, err
}

func (s *Session) work(ctx context.Context, h Host, key, tree string, at contract.AgentSession, first bool) (turn Turn, err error) {
	for losses := 0; losses <= maxLosses; losses++ {
		if turn.Session = at; s.process == nil {
			err = s.bringBack(ctx, h, tree, &turn, first)
		}
		if err == nil {
			err = s.await(ctx, h, key, tree, &turn)
		}
		if err == nil && !turn.Exited {
			return turn, nil
		}
		if s.drop(); !errors.Is(err, errLost) {
			return turn, err
		}
		err = nil
	}
	return turn, fault.New("%s was killed %d times in a row", h.Program, maxLosses+1).Remedy("raise {memory}, and look in the system's log for what kills it")
}

// bringBack starts the process of the turn's session. Unless it is the first, that follows the loss of another.
func (s *Session) bringBack(ctx context.Context, h Host, tree string, turn *Turn, first bool) (err error) {
	var launch Launch
	at := turn.Session
	if err := h.Records.Get(at.Launch, &launch); err != nil {
		return err
	}
	saved, err := h.saved(at)
	if err != nil {
		return err
	} else if !saved {
		recorded, err := h.Records.exchanges(at.Replies)
		if err == nil {
			err = s.launch(ctx, h, launch, recorded...)
		}
		if err == nil {
			err = s.process.replay(ctx, recorded)
		}
		if !first {
			turn.Recovered = fmt.Sprintf("it has been replayed up to call %d, at no cost", len(recorded)+1)
		}
		if !errors.Is(err, errDiverged) {
			return err
		}
		s.drop()
	}
	note, err := h.Interrupted(tree)
	if err != nil {
		return err
	}
	if launch.Tree, launch.State = tree, at.State; saved {
		launch.Message, turn.Recovered = note, "it resumes its own session at the last checkpoint"
	} else {
		launch.Task, launch.Message, turn.Recovered = launch.Task+"\n\n"+note, "", "it starts afresh at the last checkpoint"
	}
	if turn.Session.Launch, err = h.Records.Put(launch); err != nil {
		return err
	}
	turn.Session.Replies = ""
	return s.launch(ctx, h, launch)
}

// saved reports whether an agent's own session has all that it had done by the call that it waits for. Agents write
// their sessions in the background, and one that resumed without its last result would run that command again.
func (h Host) saved(at contract.AgentSession) (bool, error) {
	if !h.resumes() || !h.Program.Saves || at.State == "" || at.Replies == "" {
		return false, nil
	}
	var request proxy.Request
	if err := cmp.Or(h.Records.Get(at.Request, &request), h.Fetch(at.State)); err != nil {
		return false, err
	}
	var id string
	for _, message := range request.Conversation() {
		if message.Role != model.RoleUser {
			id = message.ToolCallID
		}
	}
	files, err := h.Executor.Repo.Files(at.State)
	mentions := 0
	for _, file := range files {
		content, unread := h.Executor.Repo.Content(file.Entry)
		mentions, err = mentions+bytes.Count(content, []byte(id)), cmp.Or(err, unread)
	}
	return id != "" && mentions > 1, err // one is the call, and one its result
}

// launch starts a process, with the trees that it and a replay of its exchanges need.
func (s *Session) launch(ctx context.Context, h Host, launch Launch, recorded ...Exchange) (err error) {
	trees := []string{launch.State, launch.Tree}
	for _, exchange := range recorded {
		trees = append(trees, exchange.Tree)
	}
	if err := h.Fetch(slices.DeleteFunc(slices.Compact(trees), func(tree string) bool { return tree == "" })...); err != nil {
		return err
	}
	s.process, err = h.start(ctx, launch)
	return err
}

// await lets the process work, and records where it stops.
func (s *Session) await(ctx context.Context, h Host, key, before string, turn *Turn) error {
	at, err := s.process.next(ctx)
	if err != nil {
		return err
	}
	if at.exit.OutOfDisk {
		turn.Tree = before // saving what it wrote would take as much again
	} else if turn.Effect, err = s.process.Snapshot(before); err != nil {
		return err
	}
	session := &turn.Session
	turn.Result, turn.Exited, turn.Refusals = at.exit, at.call == nil, s.process.proxy.Refusals()
	session.Turn, session.Request, session.Resumes = key, "", h.resumes()
	if keeps := turn.Exited && !at.exit.OutOfDisk || h.Program.Saves; keeps && len(h.Environment.Secrets) == 0 {
		if session.State, err = s.process.State(); err != nil {
			return err
		}
	}
	if turn.Exited {
		return nil
	}
	if session.Request, err = h.Records.Put(at.call.Request); err != nil {
		return err
	}
	if actions, mark := lastActions(at.call.Conversation()); len(actions) > 0 && mark != s.reported && session.Replies != "" {
		turn.Actions, s.reported = actions, mark
	}
	s.hold(key, at.call)
	return nil
}

// Ending says in a few words how a process ended.
func Ending(result sandbox.Result) string {
	switch {
	case result.TimedOut:
		return "was stopped, after working for too long with no model call"
	case result.OutOfMemory:
		return "was killed for using too much memory"
	case result.OutOfDisk:
		return "was stopped at the disk limit"
	}
	return fmt.Sprintf("has ended with exit code %d", result.ExitCode)
}
