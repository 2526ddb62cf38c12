package workers

import "runtime"

const (
	// busyPerCore keeps a core fed while some of its work waits for the disk.
	busyPerCore = 2
	// openPerCore bounds the memory of runs that all wait for a slow model, each with its index and its sandboxes.
	openPerCore = 64
	// fading is how much of the remembered load is left after each look. A run's work comes in bursts.
	fading = 0.8
)

// load is what a server's runs ask of it at one moment. Those that wait for a person ask nothing.
type load struct {
	// busy counts the steps that work on this machine, and the calls that Temporal has yet to answer.
	busy int
	// open counts the runs that go on by themselves, and unseated those of them for which no node has room.
	open, unseated int
}

// admission lets another run begin only while the server could do more. More at once would finish no sooner.
type admission struct{ busy float64 }

// admits takes the load at each look.
func (a *admission) admits(now load) bool {
	cores := max(runtime.GOMAXPROCS(0), 2)
	a.busy = max(float64(now.busy), fading*a.busy+(1-fading)*float64(now.busy))
	return a.busy < float64(busyPerCore*cores) && now.open < openPerCore*cores && now.unseated < busyPerCore*cores
}
