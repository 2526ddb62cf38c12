package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"hydranet/internal/fault"
	"hydranet/internal/text/shell"
)

//go:embed supervisor.sh
var supervisor string

const (
	controlDir  = "/run/hydra"
	controlSize = 32 << 20
	systemPath  = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// killGrace is how long the supervisor has to confirm a kill before the whole sandbox is destroyed.
	killGrace    = 5 * time.Second
	startTimeout = time.Minute
)

// ErrGone is returned by Exec on a sandbox that has been closed or lost, or has outlived its lifetime.
var ErrGone = fault.New("the sandbox is gone").Remedy("start another one")

// baseEnv makes tools fail instead of prompting, and keeps their output plain.
var baseEnv = []string{
	"HOME=/tmp/home", "TMPDIR=/tmp", "USER=hydra", "LOGNAME=hydra", "LANG=C.UTF-8", "TERM=dumb", "CI=true",
	"NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "PIP_NO_INPUT=1",
	"DEBIAN_FRONTEND=noninteractive", "npm_config_yes=false", "npm_config_update_notifier=false",
}

// offlineEnv keeps package managers from retrying for minutes what cannot work.
var offlineEnv = []string{"npm_config_fetch_retries=0", "PIP_RETRIES=0"}

// channel is the Sandbox of both back ends: the host's side of supervisor.sh.
type channel struct {
	stdin          io.Writer
	stdout, stderr stream
	// pump copies the sandbox's output to the two streams until the supervisor has exited. Then ended is closed.
	pump  func()
	ended chan struct{}
	// destroy ends the sandbox from the outside, and waits for that.
	destroy func() error
	// overLimit, if set, and disk are polled while a command or what it left behind runs, for limits that the kernel
	// does not enforce.
	overLimit func() excess
	disk      *diskWatch
	// leftRunning and watching are guarded by turn.
	leftRunning, watching bool

	expires     time.Time
	turn        sync.Mutex
	memoryKills int
	pumping     sync.Once
	closing     sync.Once
	closeErr    error
}

// excess names the limit that a sandbox has passed.
type excess int

const (
	withinLimits excess = iota
	tooMuchMemory
	tooManyProcesses
	tooMuchDisk
)

const limitPoll = 100 * time.Millisecond

// startPump is put off until the first command listens, so that the error output of a back end that fails to start is kept.
func (c *channel) startPump() {
	c.pumping.Do(func() {
		go func() {
			c.pump()
			close(c.ended)
		}()
	})
}

// boot loads the supervisor and checks the sandbox's health. It closes the sandbox on failure.
func (c *channel) boot(ctx context.Context, spec Spec) (err error) {
	defer func() {
		if err != nil {
			c.startPump()
			_ = c.Close()
		}
	}()
	env := slices.Concat(baseEnv, offlineEnv, spec.Env)
	if spec.Gateway != nil {
		env = slices.Concat(baseEnv, spec.Env)
	}
	exports, err := exportAll(env)
	if err != nil {
		return err
	}
	path := `"${PATH:-` + systemPath + `}"`
	if len(spec.Path) > 0 {
		path = shell.Quote(strings.Join(spec.Path, ":")+":") + path
	}
	c.expires = time.Now().Add(spec.Limits.Lifetime)
	// The supervisor keeps the system's PATH, so that a project's own "cat" is never its relay.
	prelude := fmt.Sprintf("%s\nunset %s\nexports=%s\nlifetime=%d\nwire\narm\nmkdir /tmp/home\n",
		supervisor, ownerVariable, shell.Quote("export PATH="+path+"\n"+exports), c.secondsLeft())
	result, err := c.exchange(ctx, prelude, Command{
		Script:  `[ -w . ] || { echo "the working folder is not writable" >&2; exit 1; }`,
		Timeout: startTimeout,
	})
	if err == nil && result.ExitCode != 0 {
		return errors.New(oneLine(result.Stderr + result.Stdout))
	}
	return err
}

// oneLine fits a back end's complaint into the first line of an error.
func oneLine(complaint string) string {
	return cmp.Or(strings.Join(strings.Fields(complaint), " "), "its shell did not answer")
}

func (c *channel) secondsLeft() int { return max(1, int(time.Until(c.expires).Seconds())) }

func (c *channel) Exec(ctx context.Context, command Command) (Result, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	select {
	case <-c.ended:
		return Result{}, ErrGone
	default:
	}
	if strings.ContainsRune(command.Script, 0) {
		return Result{ExitCode: 2, Stderr: "the command contains a NUL byte, which no shell accepts\n"}, nil
	}
	result, err := c.exchange(ctx, "", command)
	if c.leftRunning = result.Background; c.leftRunning && !c.watching {
		c.watching = true
		go c.watchBackground()
	}
	return result, err
}

func (c *channel) excess() excess {
	switch {
	case c.disk.exceeded():
		return tooMuchDisk
	case c.overLimit != nil:
		return c.overLimit()
	default:
		return withinLimits
	}
}

// watchBackground ends a sandbox whose background processes pass a limit between two commands.
func (c *channel) watchBackground() {
	for going := true; going; {
		select {
		case <-c.ended:
			return
		case <-time.After(limitPoll):
		}
		c.turn.Lock()
		if going, c.watching = c.leftRunning, c.leftRunning; going && c.excess() != withinLimits {
			_ = c.Close()
		}
		c.turn.Unlock()
	}
}

// outcome is what the host saw of one command.
type outcome struct {
	facts    string
	answered bool
	timedOut bool
	excess   excess
}

func (c *channel) exchange(ctx context.Context, prelude string, command Command) (Result, error) {
	exports, err := exportAll(command.Env)
	if err != nil {
		return Result{}, err
	}
	mark := rand.Text()
	limit := cmp.Or(max(command.MaxOutput, 0), DefaultMaxOutput)
	facts, errorsDone := c.stdout.expect(mark, limit, command.Stdout), c.stderr.expect(mark, limit, command.Stderr)
	c.startPump()
	request := fmt.Sprintf("%srun %s %d \"$exports\"%s %s\n",
		prelude, mark, c.secondsLeft(), shell.Quote(exports), shell.Quote(command.Script))

	stop, over := make(chan struct{}), make(chan struct{})
	var sending sync.WaitGroup
	// Writing may block on a wedged sandbox, which must not hold up the timeout. A failed write shows as c.ended.
	sending.Go(func() {
		_, _ = io.WriteString(c.stdin, request)
		select {
		case <-stop:
			c.interrupt(over)
		case <-over:
		}
	})
	seen := c.await(ctx, cmp.Or(command.Timeout, DefaultTimeout), facts, errorsDone, stop)
	close(over)
	if !seen.answered {
		_ = c.Close()
	}
	sending.Wait()
	return c.conclude(seen), ctx.Err()
}

// interrupt asks for the command's end until it is over: the first request may arrive before the command has begun.
func (c *channel) interrupt(over <-chan struct{}) {
	for {
		_, _ = io.WriteString(c.stdin, "\n")
		select {
		case <-over:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// await waits for both marks. It closes stop, once, when the command must die.
func (c *channel) await(ctx context.Context, timeout time.Duration, facts, errorsDone <-chan string, stop chan<- struct{}) outcome {
	var seen outcome
	var grace <-chan time.Time
	poll, deadline, cancelled := time.Tick(limitPoll), time.After(timeout), ctx.Done()
	kill := func() {
		close(stop)
		poll, deadline, cancelled, grace = nil, nil, nil, time.After(killGrace)
	}
	for facts != nil || errorsDone != nil {
		select {
		case seen.facts = <-facts:
			facts = nil
		case <-errorsDone:
			errorsDone = nil
		case <-deadline:
			seen.timedOut = true
			kill()
		case <-cancelled:
			kill()
		case <-poll:
			if seen.excess = c.excess(); seen.excess != withinLimits {
				kill()
			}
		case <-grace:
			return seen
		case <-c.ended:
			return seen
		}
	}
	seen.answered = true
	return seen
}

func (c *channel) conclude(seen outcome) Result {
	var result Result
	var cutOut, cutErr bool
	result.Stdout, cutOut = c.stdout.finish()
	result.Stderr, cutErr = c.stderr.finish()
	result.Truncated = cutOut || cutErr

	var swept, background, memoryKills, scratchFull int
	_, err := fmt.Sscan(seen.facts, &result.ExitCode, &swept, &background, &memoryKills, &scratchFull)
	if err != nil || !seen.answered {
		_ = c.Close()
		result.ExitCode, result.Lost, swept, background = ExitKilled, true, 1, 0
	}
	result.OutOfMemory, c.memoryKills = memoryKills > c.memoryKills, max(c.memoryKills, memoryKills)
	// A command that ended by itself just as it was being stopped keeps its own result.
	if swept == 1 {
		switch {
		case seen.timedOut:
			result.ExitCode, result.TimedOut = ExitTimedOut, true
		case seen.excess == tooMuchMemory:
			result.ExitCode, result.OutOfMemory = ExitKilled, true
		case seen.excess == tooManyProcesses:
			result.ExitCode = ExitKilled
			result.Stderr += "\nkilled: the command started more processes than the sandbox allows\n"
		}
	}
	if scratchFull == 1 || seen.excess == tooMuchDisk || c.disk.exceeded() {
		_ = c.Close()
		result.ExitCode, result.OutOfDisk, result.Lost, background = cmp.Or(result.ExitCode, ExitKilled), true, true, 0
		result.Stderr += "\nstopped: the command wrote more than the sandbox's disk limit allows\n"
	}
	if background == 1 {
		result.Background = true
		// Only now has the host read all that the old relays carried.
		_, _ = io.WriteString(c.stdin, "detach\n")
	}
	return result
}

func (c *channel) Close() error {
	c.closing.Do(func() { c.closeErr = c.destroy() })
	return c.closeErr
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// CheckEnv tells whether every entry is a NAME=value pair that a sandbox can set.
func CheckEnv(env []string) error {
	_, err := exportAll(env)
	return err
}

func exportAll(env []string) (string, error) {
	var script strings.Builder
	for _, pair := range env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || !variableName.MatchString(name) || strings.ContainsRune(value, 0) {
			return "", fault.New("cannot set the variable %q in a sandbox", name).
				Remedy("write NAME=value, with only letters, digits and underscores in NAME")
		}
		fmt.Fprintf(&script, "export %s=%s\n", name, shell.Quote(value))
	}
	return script.String(), nil
}
