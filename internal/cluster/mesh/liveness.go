package mesh

import (
	"slices"
	"sync"
	"time"

	"hydranet/internal/contract"
)

const (
	// lookInterval is the unit of a node's silence. It is counted in the coordinator's looks and not by the clock, so a
	// coordinator that has stalled blames no node for it.
	lookInterval = 250 * time.Millisecond
	// lostAfter is the silence of a lost node, and firstPulseWithin that of one which has yet to find this coordinator.
	lostAfter        = int(4 * pulseInterval / lookInterval)
	firstPulseWithin = int(contract.HeartbeatTimeout / lookInterval)
	// maxUnlisted is how many pulses in a row may lack a task, which is on its way to the node or back meanwhile.
	maxUnlisted = 4
)

// liveness is what the coordinator knows of which nodes live, and which tasks each has. It only keeps the books.
type liveness struct {
	mu    sync.Mutex
	nodes map[string]*nodeLife
}

type nodeLife struct {
	// patience counts the looks until the node is lost.
	patience int
	tasks    map[uint64]*handedTask
}

// handedTask is an activity that the gateway has passed to a node.
type handedTask struct {
	token    []byte
	claim    bool
	unlisted int
}

// forfeit is a task that no node will answer.
type forfeit struct {
	token []byte
	// lost says that the seat is gone with it. Otherwise the task is only to be issued again.
	lost bool
}

func (l *liveness) of(name string) *nodeLife {
	if l.nodes == nil {
		l.nodes = map[string]*nodeLife{}
	}
	if l.nodes[name] == nil {
		l.nodes[name] = &nodeLife{patience: firstPulseWithin, tasks: map[uint64]*handedTask{}}
	}
	return l.nodes[name]
}

func (l *liveness) handed(name string, token []byte, activity string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.of(name).tasks[taskID(token)] = &handedTask{token: token, claim: activity == contract.Claim}
}

// answered strikes a task off, and returns what undoes that.
func (l *liveness) answered(token []byte) (restore func()) {
	id := taskID(token)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, node := range l.nodes {
		if task, has := node.tasks[id]; has {
			delete(node.tasks, id)
			return func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				node.tasks[id] = task
			}
		}
	}
	return func() {}
}

// pulse returns those of a node's tasks that are no longer its to do.
func (l *liveness) pulse(name string, listed []uint64) (void []uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	node := l.of(name)
	node.patience = lostAfter
	for _, task := range node.tasks {
		task.unlisted++
	}
	return slices.DeleteFunc(listed, func(id uint64) bool {
		task, known := node.tasks[id]
		if known {
			task.unlisted = 0
		}
		return known
	})
}

// look counts a moment of a node's silence, and takes from it the tasks that it will never answer.
func (l *liveness) look(name string) (lost bool, forfeits []forfeit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	node := l.of(name)
	node.patience = max(node.patience-1, 0)
	lost = node.patience == 0
	for id, task := range node.tasks {
		if lost || task.unlisted >= maxUnlisted {
			forfeits = append(forfeits, forfeit{task.token, lost && !task.claim})
			delete(node.tasks, id)
		}
	}
	return lost, forfeits
}

func (l *liveness) isLost(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.of(name).patience == 0
}
