package workers

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"go.temporal.io/sdk/worker"

	"hydranet/activities"
	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

// Join makes this machine a node, with the sandbox and the model of the home's settings, and works until ctx ends.
func Join(ctx context.Context, service *runs.Service, o mesh.NodeOptions, flags *config.Flags, joined func(name string) error) error {
	settings, err := service.Settings(workspace.Origin{}, flags, func(line string) { o.Logger.Warn(line) })
	if err != nil {
		return err
	}
	o.Home, o.Getenv, o.Backend, o.Image, o.Model = service.Home, service.Getenv, settings.Sandbox, settings.Image, settings.Model
	node, err := mesh.Join(ctx, o)
	if err != nil {
		return err
	}
	defer node.Close()
	if err := joined(node.Enrolled()); err != nil {
		return err
	}
	_, stop := service.KeepLog(node.Path("worker.log"))
	defer stop()
	go service.Upkeep.Maintain(ctx)
	return runNode(ctx, node, service.Logger)
}

// runNode does the steps that Temporal gives a node, until ctx ends or the coordinator turns the node away.
// diagnostics receives Temporal's own warnings.
func runNode(ctx context.Context, node *mesh.Node, diagnostics *slog.Logger) error {
	nameBinary()
	client, err := node.Temporal(diagnostics)
	if err != nil {
		return err
	}
	defer client.Close()
	fixed, err := worker.NewFixedSizeSlotSupplier(2)
	if err != nil {
		return err
	}
	tuner, err := worker.NewCompositeTuner(worker.CompositeTunerOptions{
		ActivitySlotSupplier: &vacancy{seats: node.Seats, turn: make(chan struct{}, 1)},
		WorkflowSlotSupplier: fixed, LocalActivitySlotSupplier: fixed, NexusSlotSupplier: fixed, SessionActivitySlotSupplier: fixed,
	})
	if err != nil {
		return err
	}
	// With one poll open for each node, Temporal deals the claims out in turn.
	shared := worker.New(client, contract.RoleQueue(node.Role), worker.Options{
		DisableWorkflowWorker: true, Tuner: tuner, MaxConcurrentActivityTaskPollers: 1, MaxHeartbeatThrottleInterval: heartbeatPatience,
	})
	// The seats are the limit here: a task that waited for a slot would look like a lost node.
	own := worker.New(client, contract.NodeQueue(node.Enrolled()), worker.Options{
		DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: 100_000, MaxConcurrentActivityTaskPollers: 4,
		MaxHeartbeatThrottleInterval: heartbeatPatience, WorkerStopTimeout: stopPatience,
	})
	activities.OnNode(node).Register(shared, own)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var starting sync.WaitGroup
	failed := make(chan error, 1)
	// Starting waits for the coordinator, which may have gone again.
	starting.Go(func() {
		if err := errors.Join(own.Start(), shared.Start()); err != nil && ctx.Err() == nil {
			failed <- err
			stop()
		}
	})
	if err = node.Serve(ctx); len(failed) > 0 {
		err = <-failed
	}
	// The seats end first, so that their runs hear of it and move at once.
	node.Seats.Close()
	node.Leave()
	within(2*stopPatience, func() { starting.Wait(); shared.Stop(); own.Stop() })
	return err
}

// vacancy lets a node poll its role's queue only while it has room, and for one claim at a time.
type vacancy struct {
	seats *mesh.Seats
	turn  chan struct{}
}

func (v *vacancy) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	select {
	case v.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := v.seats.AwaitRoom(ctx); err != nil {
		<-v.turn
		return nil, err
	}
	return &worker.SlotPermit{}, nil
}

func (v *vacancy) ReleaseSlot(worker.SlotReleaseInfo)                         { <-v.turn }
func (*vacancy) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit { return nil }
func (*vacancy) MarkSlotUsed(worker.SlotMarkUsedInfo)                         {}
func (*vacancy) MaxSlots() int                                                { return 1 }
