package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

const (
	// patience is how long a claim may take before the run says why. Each later look waits twice as long.
	patience = 2 * time.Second
	// maxExplanations keeps a wait of weeks from filling the history.
	maxExplanations = 12
)

// seats are a head's places on the nodes of a cluster.
type seats struct {
	Sandbox   contract.Seat `json:"sandbox,omitzero"`
	Inference contract.Seat `json:"inference,omitzero"`
}

func (s *seats) of(role contract.Role) *contract.Seat {
	if role == contract.RoleInference {
		return &s.Inference
	}
	return &s.Sandbox
}

var roles = []contract.Role{contract.RoleSandbox, contract.RoleInference}

// seatFor is where a step must run, and nil for one that the run's own worker does.
func (r *run) seatFor(req request) *contract.Seat {
	if !r.in.Mesh || req.head == nil {
		return nil
	}
	return req.head.Seats.of(req.role())
}

// claim gets a head a seat. Temporal gives the claim to whichever node of the role has room, and keeps it until one has.
func (r *run) claim(ctx workflow.Context, h *head, role contract.Role) (contract.ModelChoice, error) {
	var in contract.ClaimInput
	if role == contract.RoleInference {
		settings := r.in.Settings
		if in.Settings = &settings; h.Model != "" {
			settings.Model, settings.Escalate = h.Model, ""
		}
	}
	waiting, seated := workflow.WithCancel(ctx)
	defer seated()
	workflow.Go(waiting, func(ctx workflow.Context) { r.explainWait(ctx, h, role) })
	claimed, err := step[contract.ClaimResult](ctx, r, request{activity: contract.Claim, summary: "a seat on a node", queue: contract.RoleQueue(role)}, in)
	if err != nil {
		return claimed.Choice, err
	}
	*h.Seats.of(role) = claimed.Seat
	r.hold(ctx, h, role)
	r.emit(ctx, contract.Event{Type: contract.ToolResult, Attempt: h.Attempt, Tool: contract.Claim, Node: claimed.Seat.Node, Summary: fmt.Sprintf("%s on %s", role, claimed.Seat.Node)})
	return claimed.Choice, nil
}

func (r *run) explainWait(ctx workflow.Context, h *head, role contract.Role) {
	said := ""
	for looks := 0; workflow.Sleep(ctx, patience<<looks) == nil; looks++ {
		if looks == 0 && role == contract.RoleSandbox {
			r.starved++
			defer func() { r.starved-- }()
		}
		if looks == maxExplanations {
			_ = workflow.Await(ctx, func() bool { return false })
			return
		}
		if r.held() {
			continue
		}
		why, err := step[string](ctx, r, request{activity: contract.Explain, summary: "why no node takes the attempt", chore: true}, role)
		if err == nil && ctx.Err() == nil && !r.held() && why != "" && why != said {
			said = why
			r.emit(ctx, contract.Event{Type: contract.ToolCalled, Attempt: h.Attempt, Tool: contract.Claim, Summary: fmt.Sprintf("waiting for a node of the role %s: %s", role, why)})
		}
	}
}

// onNode is the options of an activity that a node must start, and keep alive, within three heartbeats.
func onNode(ctx workflow.Context, seat contract.Seat, summary string) workflow.Context {
	options := activityOptions(summary)
	options.TaskQueue, options.ScheduleToStartTimeout = contract.NodeQueue(seat.Node), contract.HeartbeatTimeout
	return workflow.WithActivityOptions(ctx, options)
}

// hold watches a seat, with an activity that lasts as long as the seat does. So a loss is noticed between steps too.
func (r *run) hold(ctx workflow.Context, h *head, role contract.Role) {
	seat := *h.Seats.of(role)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for *h.Seats.of(role) == seat {
			err := workflow.ExecuteActivity(onNode(ctx, seat, seat.Node), contract.Hold, contract.Step[contract.Nothing]{Run: r.in.Run, Seat: seat.ID}).Get(ctx, nil)
			if failureKind(err) != contract.FailureInterrupted && !temporal.IsCanceledError(err) {
				r.unseat(ctx, h, role, seat, err)
			}
		}
	})
}

// unseat takes a seat from a head, whose next step then claims another.
func (r *run) unseat(ctx workflow.Context, h *head, role contract.Role, seat contract.Seat, cause error) {
	if *h.Seats.of(role) != seat {
		return
	}
	*h.Seats.of(role) = contract.Seat{}
	how := "has missed three heartbeats"
	if failureKind(cause) == contract.FailureNodeLost {
		how = "has restarted"
	} else if !temporal.IsTimeoutError(cause) {
		return
	}
	r.emit(ctx, contract.Event{
		Type: contract.NodeLost, Attempt: h.Attempt, Node: seat.Node, Commit: h.At.Commit,
		Summary: fmt.Sprintf("the %s node %s %s; the attempt goes on from its last checkpoint", role, seat.Node, how),
	})
}

var errUnseated = errors.New("the node is gone")

// await waits for a step on a node, unless the seat goes first.
func await(ctx workflow.Context, seat *contract.Seat, req request, input, result any) error {
	held := *seat
	running, abandon := workflow.WithCancel(ctx)
	future := workflow.ExecuteActivity(onNode(running, held, req.summary), req.activity, input)
	if workflow.Await(ctx, func() bool { return future.IsReady() || *seat != held }) == nil && !future.IsReady() {
		abandon()
		return errUnseated
	}
	return future.Get(ctx, result)
}

// vacate gives seats up, and waits until their nodes have cleaned up or are found to be gone.
func (r *run) vacate(ctx workflow.Context, seats ...*contract.Seat) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for _, seat := range seats {
		if held := *seat; held.ID != "" {
			*seat = contract.Seat{}
			r.leaving = append(r.leaving, workflow.ExecuteActivity(onNode(ctx, held, held.Node), contract.Release, contract.Step[contract.Nothing]{Run: r.in.Run, Seat: held.ID}))
		}
	}
	// A node that does not hear this cleans up by itself, once the seat's Hold has ended.
	for len(r.leaving) > 0 {
		next := r.leaving[0]
		if _ = next.Get(ctx, nil); len(r.leaving) > 0 && r.leaving[0] == next {
			r.leaving = r.leaving[1:]
		}
	}
}

func (r *run) vacateAll(ctx workflow.Context, heads ...*head) {
	var all []*contract.Seat
	for _, h := range heads {
		all = append(all, &h.Seats.Sandbox, &h.Seats.Inference)
	}
	r.vacate(ctx, all...)
}

// holdSeats takes up the seats that an earlier segment of the history has claimed.
func (r *run) holdSeats(ctx workflow.Context) {
	for _, h := range r.Heads {
		for _, role := range roles {
			if h.Seats.of(role).ID != "" {
				r.hold(ctx, h, role)
			}
		}
	}
}

// park is where a head waits for the others once it has stopped. It must not sit on a seat that one of them needs.
func (r *run) park(ctx workflow.Context, h *head) {
	if r.driving--; !h.alive() {
		r.vacateAll(ctx, h)
	} else if r.in.Mesh && workflow.Await(ctx, func() bool { return r.driving == 0 || r.starved > 0 }) == nil && r.driving > 0 {
		r.vacate(ctx, &h.Seats.Sandbox)
	}
}
