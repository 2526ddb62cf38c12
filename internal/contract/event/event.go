// Package event has one function for each thing that can happen in a run, which takes what that event must hold.
// A workflow can log nothing else. contract.Event is the one form in which all of them are stored and read.
package event

import (
	"cmp"
	"fmt"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// Event is one that has yet to be given its number, its time and the run's state.
type Event struct{ stored contract.Event }

// Stored is its form in a history.
func (e Event) Stored() contract.Event { return e.stored }

func of(kind contract.EventType, attempt int, tool, summary string, rest contract.Event) Event {
	rest.Type, rest.Attempt, rest.Tool, rest.Summary = kind, attempt, tool, summary
	return Event{rest}
}

// Dispatched is a run's first event.
func Dispatched(in contract.FixInput) Event {
	return of(contract.TaskDispatched, 0, "", in.Task.Title, contract.Event{Commit: in.Start.Commit, Task: &in.Task, Settings: &in.Settings})
}

// Thought is a model call with its reply.
func Thought(attempt int, summary string, reply contract.Text, call contract.Call) Event {
	return of(contract.AgentThought, attempt, "", summary, contract.Event{Detail: reply, Call: &call})
}

// Located names the functions that are suspect.
func Located(attempt int, suspects []contract.Suspect) Event {
	var names []string
	for _, suspect := range suspects[:min(len(suspects), 3)] {
		names = append(names, fmt.Sprintf("%s (%s:%d)", suspect.Name, suspect.Path, suspect.Line))
	}
	summary := cmp.Or(strings.Join(names, ", "), "no function is suspect")
	return of(contract.ToolResult, attempt, contract.Locate, summary, contract.Event{Suspects: suspects})
}

// Bisected names the commit that broke the target. If the target passed at none, its Title is that of the good one.
func Bisected(culprit contract.Culprit) Event {
	summary := "the test fails since " + culprit.Title
	if culprit.Passes == "" {
		summary = "the test fails at the good commit too, " + culprit.Title + ", so no commit is blamed"
	}
	return of(contract.ToolResult, 0, contract.Revision, summary, contract.Event{})
}

// Sampled is a sample's model call. why is as in contract.SpliceResult.
func Sampled(attempt int, sample contract.SampleEvent, why string, result contract.SampleResult) Event {
	summary := fmt.Sprintf("sample %d, %s %s: %s", sample.Number, sample.Line.Style, sample.Line.Place, sample.Fate)
	if why != "" {
		summary += ": " + why
	}
	return of(contract.AgentThought, attempt, contract.Sample, summary, contract.Event{Detail: result.Reply, Call: &result.Call, Sample: &sample})
}

// SampleTested is the result of the target tests on a sample.
func SampleTested(attempt int, sample contract.SampleEvent, result contract.TestResult) Event {
	tested := Tested(attempt, contract.Test, result.Failing, fmt.Sprintf("sample %d: %s", sample.Number, result.Summary), result.Output)
	if sample.Fate, tested.stored.Sample = contract.SamplePasses, &sample; result.Failing > 0 {
		sample.Fate = contract.SampleFails
	}
	return tested
}

// LineQuit is the Reaper's end of one line of samples. The attempt goes on.
func LineQuit(attempt int, line contract.Line, why string) Event {
	return of(contract.ToolResult, attempt, contract.Sample, fmt.Sprintf("the Reaper quits %s %s: %s", line.Style, line.Place, why), contract.Event{})
}

// Called announces a step.
func Called(attempt int, activity, summary string, argument contract.Text) Event {
	return of(contract.ToolCalled, attempt, activity, summary, contract.Event{Detail: argument})
}

// Suspended says why a step cannot be done until someone resumes the run.
func Suspended(activity string, why fault.Fault) Event {
	return of(contract.ToolResult, 0, activity, why.String(), contract.Event{Fault: why})
}

// Returned is a step's result.
func Returned(attempt int, activity, summary string, output contract.Text) Event {
	return of(contract.ToolResult, attempt, activity, summary, contract.Event{Detail: output})
}

// Acted is the result of one of a model's actions.
func Acted(attempt int, activity string, result contract.ActResult) Event {
	kind := map[bool]contract.EventType{false: contract.ToolResult, true: contract.CommandBlocked}[result.Blocked]
	return of(kind, attempt, activity, result.Summary, contract.Event{Detail: result.Output})
}

// AgentWorked tells what an outside agent has done between two of its model calls.
func AgentWorked(attempt int, result contract.RunAgentResult) (events []Event) {
	if result.Recovered != "" {
		events = append(events, Returned(attempt, contract.RunAgent, "the agent's process was lost; "+result.Recovered, contract.Text{}))
	}
	for _, step := range result.Steps {
		events = append(events, Returned(attempt, contract.RunAgent, map[bool]string{false: "done", true: "failed"}[step.Failed]+": "+step.Action.Summary, step.Output))
	}
	for _, why := range result.Blocked {
		events = append(events, of(contract.CommandBlocked, attempt, contract.RunAgent, why, contract.Event{}))
	}
	if result.Exit != nil {
		events = append(events, Returned(attempt, contract.RunAgent, result.Exit.Summary, result.Exit.Output))
	}
	return events
}

// Measured is the baseline. On a cluster it has the task and the settings as the nodes have settled them, else nil.
func Measured(result contract.BaselineResult, task *contract.Task, settings *contract.Settings) Event {
	return of(contract.ToolResult, 0, contract.Baseline, result.Summary, contract.Event{Detail: result.Failure, Task: task, Settings: settings})
}

// Branched opens an attempt.
func Branched(attempt int, summary string, branch contract.Branch) Event {
	return of(contract.BranchCreated, attempt, "", summary, contract.Event{Branch: &branch})
}

// Saved is a new checkpoint.
func Saved(attempt int, saved contract.Saved) Event {
	return of(contract.CheckpointCreated, attempt, "", saved.Action, contract.Event{Checkpoint: &saved})
}

// Proving announces the proof of a commit.
func Proving(attempt int, commit string) Event {
	return of(contract.ToolCalled, attempt, contract.Verify, "test the fix in a fresh sandbox", contract.Event{Commit: commit})
}

// Tested is the result of the target tests, or of a proof.
func Tested(attempt int, activity string, failing int, summary string, output contract.Text) Event {
	kind := map[bool]contract.EventType{false: contract.TestPassed, true: contract.TestFailed}[failing > 0]
	return of(kind, attempt, activity, summary, contract.Event{Detail: output})
}

// AppChecked is the result of a check of the app.
func AppChecked(attempt int, result contract.AppResult) Event {
	summary := "the app is healthy"
	if !result.Healthy {
		return of(contract.SandboxTestFailed, attempt, contract.AppCheck, result.Failure(), contract.Event{App: &result, Detail: result.Logs})
	} else if result.Action != "" {
		summary = "the app has " + result.Action + ", and is healthy"
	}
	return of(contract.SandboxTestPassed, attempt, contract.AppCheck, summary, contract.Event{App: &result})
}

// Scored is an attempt's new score.
func Scored(attempt int, result contract.ReflectResult) Event {
	summary := fmt.Sprintf("convergence %.2f", result.Score.Total)
	if result.Warning != "" {
		summary += "; the model is warned: " + result.Score.Why
	}
	return of(contract.ToolResult, attempt, contract.Reflect, summary, contract.Event{Score: &result.Score})
}

// Reaped ends an attempt, and names the commit that the next one starts from.
// It names the model that takes over, if one does.
func Reaped(attempt int, score contract.Score, next, heir string) Event {
	summary := score.Why
	if heir != "" {
		summary += ", so " + heir + " takes over"
	}
	return of(contract.ReaperFired, attempt, "", summary, contract.Event{Score: &score, Commit: next})
}

// AskedOfChange waits for the approval of one change, by its checkpoint.
func AskedOfChange(attempt int, checkpoint string, rejectedBefore bool) Event {
	return of(contract.AwaitingApproval, attempt, contract.Checkpoint, "a change", contract.Event{Commit: checkpoint, RejectedBefore: rejectedBefore})
}

// AskedOfResult waits for the approval of the commit that has been made from a checkpoint for the result's branch.
func AskedOfResult(attempt int, commit, checkpoint string, proof contract.Proof, rejectedBefore bool) Event {
	question := contract.Event{Commit: commit, MadeFrom: checkpoint, Proof: &proof, RejectedBefore: rejectedBefore}
	return of(contract.AwaitingApproval, attempt, contract.Verify, "the "+string(proof.Verdict)+" fix", question)
}

// Signalled is a signal, and what came of it.
func Signalled(summary string, input contract.InputEvent) Event {
	return of(contract.HumanInput, 0, "", summary, contract.Event{Input: &input})
}

// Seated places an attempt on a node.
func Seated(attempt int, role contract.Role, node string) Event {
	return of(contract.ToolResult, attempt, contract.Claim, fmt.Sprintf("%s on %s", role, node), contract.Event{Node: node, Role: role})
}

// Unseated is the loss of an attempt's node. How completes "the node ...".
func Unseated(attempt int, role contract.Role, node, how, checkpoint string) Event {
	summary := fmt.Sprintf("the %s node %s %s; the attempt goes on from its last checkpoint", role, node, how)
	return of(contract.NodeLost, attempt, "", summary, contract.Event{Node: node, Commit: checkpoint})
}

// Completed is the last event of a run. An app's sandbox has no outcome.
func Completed(outcome *contract.Outcome) Event {
	if outcome == nil {
		return of(contract.RunComplete, 0, "", "the sandbox is removed", contract.Event{})
	}
	return of(contract.RunComplete, outcome.Attempt, "", string(outcome.Verdict), contract.Event{Outcome: outcome})
}
