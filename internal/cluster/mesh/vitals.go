package mesh

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/sandbox"
	"hydranet/internal/secret"
)

const (
	// recheck is the pause between two looks at a node's fitness.
	recheck = 15 * time.Second
	// idleMeasure is the pause between two measures of sandboxes in which no step runs. Each reads every process.
	idleMeasure = time.Minute
)

// vitals are what a node last found out about itself. They are measured apart from the heartbeat, which a slow Docker
// engine or model server must not hold up.
type vitals struct {
	cutOff atomic.Bool

	meter    sandbox.Meter
	measured time.Time

	mu             sync.Mutex
	problem, model string
	vram           int64
	sandboxes      []contract.SandboxUsage
}

func (n *Node) telemetry() contract.Telemetry {
	runs, _, _ := n.Seats.snapshot()
	v := &n.vitals
	v.mu.Lock()
	defer v.mu.Unlock()
	t := contract.Telemetry{Problem: v.problem, Load: len(runs), Capacity: n.Capacity, Sandboxes: v.sandboxes}
	if n.Role == contract.RoleInference {
		t.Model, t.VRAM = v.model, v.vram
	}
	return t
}

// Calling records the model that the node is about to call.
func (n *Node) Calling(name string) {
	n.vitals.mu.Lock()
	defer n.vitals.mu.Unlock()
	n.vitals.model = name
}

func (n *Node) measure(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, contract.HeartbeatInterval)
	defer cancel()
	v := &n.vitals
	if n.Seats.idleSince(v.measured.Add(-recheck)) && time.Since(v.measured) < idleMeasure {
		return
	}
	v.measured = time.Now()
	var sandboxes []contract.SandboxUsage
	var vram int64
	if n.Role == contract.RoleInference {
		vram = model.VRAM(ctx, n.telemetry().Model, n.Getenv)
	} else if n.work.inUse() {
		sandboxes = v.meter.Measure(ctx)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.sandboxes, v.vram = sandboxes, vram
}

// watchFitness keeps work away from a node that could only fail it.
func (n *Node) watchFitness(ctx context.Context, checks *health.Server) {
	checks.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	check := n.checkModel
	if n.Role == contract.RoleSandbox {
		check = n.checkSandbox
	}
	for wait := time.Duration(0); sleep(ctx, wait); wait = recheck {
		problem, serving := "", grpc_health_v1.HealthCheckResponse_SERVING
		if err := check(ctx); ctx.Err() != nil {
			return
		} else if err != nil {
			problem, serving = strings.ToValidUTF8(secret.Redactor(n.Getenv)(err.Error()), ""), grpc_health_v1.HealthCheckResponse_NOT_SERVING
		}
		if problem == n.telemetry().Problem {
			continue
		}
		n.vitals.mu.Lock()
		n.vitals.problem = problem
		n.vitals.mu.Unlock()
		checks.SetServingStatus("", serving)
		n.Seats.update(func() { n.Seats.unfit = problem != "" })
		if problem == "" {
			n.Logger.Info("ready for work", "node", n.identity.Name, "role", n.Role)
		} else {
			n.Logger.Warn("taking no work until this is repaired", "problem", problem)
		}
	}
}

// checkModel asks of a node without a model of its own only that it could call one: on its Ollama, or at a provider that it is set up for.
func (n *Node) checkModel(ctx context.Context) error {
	if n.Model != "" {
		_, err := conversation.Check(ctx, n.Model, n.Getenv)
		return err
	}
	name, err := model.Default(ctx, n.Getenv)
	if n.telemetry().Model == "" {
		n.Calling(name)
	}
	if model.HasProvider(n.Getenv) {
		return nil
	}
	return err
}
