package durable

import (
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
)

const (
	// patience is how long a claim may take before the run says why. Each later look waits twice as long.
	patience = 2 * time.Second
	// maxExplanations keeps a wait of weeks from filling the history.
	maxExplanations = 12
	// untaken is how long a node's task may lie in its queue. It ends only the wait for a coordinator that is down.
	untaken = 30 * time.Second
)

// Head is an attempt in progress, as far as its seats on a cluster's nodes are concerned.
type Head struct {
	Attempt int    `json:"attempt,omitempty"`
	Model   string `json:"model,omitempty"`
	// At is its last checkpoint.
	At        contract.Position `json:"at"`
	Sandbox   contract.Seat     `json:"sandbox_seat,omitzero"`
	Inference contract.Seat     `json:"inference_seat,omitzero"`

	// claiming makes steps that run at once share one new seat.
	claiming bool
}

func (h *Head) seat(role contract.Role) *contract.Seat {
	if role == contract.RoleInference {
		return &h.Inference
	}
	return &h.Sandbox
}

func roleOf(activity string) contract.Role {
	if activity == contract.CallModel || activity == contract.Sample || activity == contract.RelayCall {
		return contract.RoleInference
	}
	return contract.RoleSandbox
}

// Seats claims, watches and gives up the seats of a run's heads.
type Seats struct {
	run *Run
	// starved counts the heads that find no sandbox node.
	starved int
	// leaving are the Release activities that have yet to end.
	leaving []workflow.Future
}

// Starved reports whether a head has been waiting for a sandbox node.
func (s *Seats) Starved() bool { return s.starved > 0 }

// of returns the seat on a node where a step must run, or nil if the run's own worker does the step.
func (s *Seats) of(activity string, h *Head) *contract.Seat {
	if !s.run.Input.Mesh || h == nil {
		return nil
	}
	return h.seat(roleOf(activity))
}

// Claim gets a head a seat. Temporal gives the claim to whichever node of the role has room, and keeps it until one has.
func (s *Seats) Claim(ctx workflow.Context, h *Head, role contract.Role) (contract.ModelChoice, error) {
	if h.claiming {
		return contract.ModelChoice{}, workflow.Await(ctx, func() bool { return !h.claiming })
	}
	h.claiming = true
	defer func() { h.claiming = false }()
	var in contract.ClaimInput
	if role == contract.RoleInference {
		settings := s.run.Input.Settings
		if in.Settings = &settings; h.Model != "" {
			settings.Model, settings.Escalate, settings.Agents = h.Model, "", nil
		}
	}
	waiting, seated := workflow.WithCancel(ctx)
	defer seated()
	workflow.Go(waiting, func(ctx workflow.Context) { s.explainWait(ctx, h, role) })
	claimed, err := Do(ctx, s.run, step.Claim, in, Options{Summary: "a seat on a node", queue: contract.RoleQueue(role)})
	if err != nil {
		return claimed.Choice, err
	}
	*h.seat(role) = claimed.Seat
	s.watch(ctx, h, role)
	s.run.Log.Emit(ctx, event.Seated(h.Attempt, role, claimed.Seat.Node))
	return claimed.Choice, nil
}

func (s *Seats) explainWait(ctx workflow.Context, h *Head, role contract.Role) {
	said := ""
	for looks := 0; workflow.Sleep(ctx, patience<<looks) == nil; looks++ {
		if looks == 0 && role == contract.RoleSandbox {
			s.starved++
			defer func() { s.starved-- }()
		}
		if looks == maxExplanations {
			_ = workflow.Await(ctx, func() bool { return false })
			return
		}
		if s.run.Control.mustWait() {
			continue
		}
		why, err := Do(ctx, s.run, step.Explain, role, Options{Summary: "why no node takes the attempt", Bookkeeping: true})
		if err == nil && ctx.Err() == nil && !s.run.Control.mustWait() && why != "" && why != said {
			said = why
			s.run.Log.Emit(ctx, event.Called(h.Attempt, contract.Claim, fmt.Sprintf("waiting for a node of the role %s: %s", role, why), contract.Text{}))
		}
	}
}

// onNode starts an activity at a seat.
func onNode(ctx workflow.Context, seat contract.Seat, activity, summary string, input any) workflow.Future {
	options := ActivityOptions(activity, summary)
	options.TaskQueue, options.ScheduleToStartTimeout = contract.NodeQueue(seat.Node), untaken
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activity, input)
}

// seatIsGone is true of a failure after which the node will do nothing more at the seat.
func seatIsGone(err error) bool {
	if timeout, is := errors.AsType[*temporal.TimeoutError](err); is {
		return timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START
	}
	return FailureKind(err) == contract.FailureUnseated || FailureKind(err) == contract.FailureNodeLost
}

// Watch takes up the seats that an earlier segment of the history has claimed for a head.
func (s *Seats) Watch(ctx workflow.Context, h *Head) {
	for _, role := range []contract.Role{contract.RoleSandbox, contract.RoleInference} {
		if h.seat(role).ID != "" {
			s.watch(ctx, h, role)
		}
	}
}

// watch keeps an activity running for as long as a seat lasts, so that a node's loss is noticed between steps too.
func (s *Seats) watch(ctx workflow.Context, h *Head, role contract.Role) {
	seat := *h.seat(role)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for *h.seat(role) == seat {
			err := onNode(ctx, seat, contract.Hold, seat.Node, contract.Step[contract.Nothing]{Run: s.run.Input.Run, Seat: seat.ID}).Get(ctx, nil)
			if seatIsGone(err) || !Interrupted(err) {
				s.unseat(ctx, h, role, seat, err)
			}
		}
	})
}

// unseat takes a seat from a head, whose next step then claims another.
func (s *Seats) unseat(ctx workflow.Context, h *Head, role contract.Role, seat contract.Seat, cause error) {
	if *h.seat(role) != seat {
		return
	}
	*h.seat(role) = contract.Seat{}
	how := "cannot be reached"
	if failure, _ := errors.AsType[*temporal.ApplicationError](cause); FailureKind(cause) == contract.FailureNodeLost {
		how = failure.Message()
	} else if !temporal.IsTimeoutError(cause) {
		return
	}
	s.run.Log.Emit(ctx, event.Unseated(h.Attempt, role, seat.Node, how, h.At.Commit))
}

var errUnseated = errors.New("the node is gone")

// execute does a step on a node, unless the seat goes first.
func (s *Seats) execute(ctx workflow.Context, activity string, o Options, input, result any) error {
	seat := s.of(activity, o.Head)
	held := *seat
	running, abandon := workflow.WithCancel(ctx)
	future := onNode(running, held, activity, o.Summary, input)
	if workflow.Await(ctx, func() bool { return future.IsReady() || *seat != held }) == nil && !future.IsReady() {
		abandon()
		return errUnseated
	}
	err := future.Get(ctx, result)
	if seatIsGone(err) {
		s.unseat(ctx, o.Head, roleOf(activity), held, err)
		return errUnseated
	}
	return err
}

// Vacate gives seats up, and waits until their nodes have cleaned up or are found to be gone.
func (s *Seats) Vacate(ctx workflow.Context, seats ...*contract.Seat) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for _, seat := range seats {
		if held := *seat; held.ID != "" {
			*seat = contract.Seat{}
			s.leaving = append(s.leaving, onNode(ctx, held, contract.Release, held.Node, contract.Step[contract.Nothing]{Run: s.run.Input.Run, Seat: held.ID}))
		}
	}
	// A node that does not hear this cleans up by itself, once the seat's Hold has ended.
	for len(s.leaving) > 0 {
		next := s.leaving[0]
		if _ = next.Get(ctx, nil); len(s.leaving) > 0 && s.leaving[0] == next {
			s.leaving = s.leaving[1:]
		}
	}
}

// VacateAll gives up both seats of each head.
func (s *Seats) VacateAll(ctx workflow.Context, heads ...*Head) {
	var all []*contract.Seat
	for _, h := range heads {
		all = append(all, &h.Sandbox, &h.Inference)
	}
	s.Vacate(ctx, all...)
}
