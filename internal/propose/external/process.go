package external

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"hydranet/internal/propose/proxy"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
)

// errLost says that an agent's process, its sandbox or its way to the proxy has gone, through no act of its own.
var errLost = errors.New("the agent's process was killed")

// errDiverged says that an agent does not make its recorded calls again.
var errDiverged = errors.New("the agent did something else")

// process is one start of an agent, in a sandbox of its own.
type process struct {
	*executor.Resident
	proxy *proxy.Server
	// silence is how long it may work without a model call.
	silence time.Duration

	// exited is closed once result is set, and cutOff once the sandbox cannot reach the proxy.
	exited, cutOff chan struct{}
	result         sandbox.Result
}

// stop is where a process has come to: a model call or, without one, its exit.
type stop struct {
	call *proxy.Call
	exit sandbox.Result
}

func (h Host) start(ctx context.Context, launch Launch) (*process, error) {
	p := &process{proxy: proxy.Serve(h.Model, h.Redact), silence: h.Silence, exited: make(chan struct{}), cutOff: make(chan struct{})}
	gateway := p.proxy.Gateway()
	gateway.Ended = sync.OnceFunc(func() { close(p.cutOff) })
	var err error
	p.Resident, err = h.Executor.Reside(ctx, executor.Residence{
		Environment: h.Environment, Gateway: gateway, Tree: launch.Tree, State: launch.State, Litter: h.Program.Litter, StateLitter: h.Program.stateLitter(),
	})
	if err != nil {
		p.proxy.Close()
		return nil, err
	}
	text := launch.Task
	if launch.Message != "" {
		text = launch.Message
	}
	// The agent's own test runs need the services and the build.
	script := h.Environment.BeforeTests(`echo "[a service or the build failed]" >&2`) + h.Program.script(text, launch.Message != "")
	go func() {
		defer close(p.exited)
		var err error
		// It outlives the step that started it, and ends with its sandbox.
		if p.result, err = p.Exec(context.WithoutCancel(ctx), sandbox.Command{Script: script, Env: h.Variables, Timeout: forever, MaxOutput: 16 << 10}); err != nil {
			p.result = sandbox.Result{ExitCode: sandbox.ExitKilled, Lost: true}
		}
	}()
	return p, nil
}

const forever = 365 * 24 * time.Hour

// next waits for the process's next model call, or its end. After its end nothing runs in the sandbox.
func (p *process) next(ctx context.Context) (stop, error) {
	silent := time.NewTimer(p.silence)
	defer silent.Stop()
	timedOut := false
	select {
	case <-ctx.Done():
		return stop{}, ctx.Err()
	case call := <-p.proxy.Calls:
		return stop{call: call}, nil
	case <-silent.C:
		timedOut = true
	case <-p.exited:
	case <-p.cutOff:
		// A sandbox that is stopped at a limit loses its relay first.
		select {
		case <-p.exited:
		case <-time.After(time.Second):
		}
	}
	p.Stop()
	<-p.exited
	if r := &p.result; timedOut {
		r.ExitCode, r.TimedOut = sandbox.ExitTimedOut, true
	} else if r.ExitCode == sandbox.ExitKilled && !r.OutOfMemory && !r.OutOfDisk {
		return stop{}, errLost
	}
	return stop{exit: p.result}, nil
}

// replay answers a new process as its predecessor was answered. At each call the files are set to what they were
// then, so a command that runs again has no second effect.
func (p *process) replay(ctx context.Context, recorded []Exchange) error {
	for len(recorded) > 0 {
		at, err := p.next(ctx)
		if err != nil {
			return err
		} else if at.call == nil {
			return errDiverged
		}
		shape := ShapeOf(at.call.Request)
		i := slices.IndexFunc(recorded, func(e Exchange) bool { return e.Shape == shape })
		if i < 0 {
			return errDiverged
		}
		// Calls that an agent makes side by side may come in another order. The trees do not.
		tree, reply := recorded[0].Tree, recorded[i].Reply
		for j := i; j > 0; j-- {
			recorded[j].Shape, recorded[j].Reply = recorded[j-1].Shape, recorded[j-1].Reply
		}
		if err := p.Reset(tree); err != nil {
			return err
		}
		at.call.Finish(reply)
		recorded = recorded[1:]
	}
	p.proxy.Refusals() // they have been reported
	return nil
}

func (p *process) close() {
	p.Close()
	p.proxy.Close()
}
