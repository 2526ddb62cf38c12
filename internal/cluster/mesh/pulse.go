package mesh

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"sync"
	"time"

	"hydranet/internal/cluster/meshv1"
)

// pulseInterval is how often a node shows that it lives. A pulse touches no disk and shares its connection with
// nothing, so no amount of work holds it up.
const pulseInterval = time.Second

// taskID names one execution of an activity.
func taskID(token []byte) uint64 {
	sum := sha256.Sum256(token)
	return binary.BigEndian.Uint64(sum[:])
}

// Tasks are the activities that a node is doing.
type Tasks struct{ cancels sync.Map }

// Attend lists a task in the node's pulses until leave is called. The context ends if the coordinator gives the task up.
func (t *Tasks) Attend(ctx context.Context, token []byte) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancel(ctx)
	id := taskID(token)
	t.cancels.Store(id, cancel)
	return ctx, func() { t.cancels.Delete(id); cancel() }
}

// keepPulsing leaves a refusal to the heartbeat, which ends the node.
func (t *Tasks) keepPulsing(ctx context.Context, coordinator meshv1.NodeServiceClient) {
	for due := time.Now(); sleep(ctx, time.Until(due)); {
		due = time.Now().Add(pulseInterval)
		t.pulse(ctx, coordinator)
	}
}

func (t *Tasks) pulse(ctx context.Context, coordinator meshv1.NodeServiceClient) {
	ctx, cancel := context.WithTimeout(ctx, pulseInterval)
	defer cancel()
	request := &meshv1.PulseRequest{}
	for id := range t.cancels.Range {
		request.Tasks = append(request.Tasks, id.(uint64))
	}
	response, _ := coordinator.Pulse(ctx, request, waitForReady)
	for _, id := range response.GetVoid() {
		if cancel, has := t.cancels.Load(id); has {
			cancel.(context.CancelFunc)()
		}
	}
}
