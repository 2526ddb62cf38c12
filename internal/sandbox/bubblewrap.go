package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hydranet/internal/fault"
)

// Bubblewrap starts sandboxes from the host's own system folders.
type Bubblewrap struct {
	bwrap string
	// setpriv drops root. It is empty for an ordinary user, who gets a user namespace instead.
	setpriv string
	// sizesScratch is false before bubblewrap 0.7, which added --size.
	sizesScratch bool
}

// lastFound saves each further sandbox a process.
var lastFound atomic.Pointer[Bubblewrap]

// NewBubblewrap finds the programs that the back end needs.
func NewBubblewrap() (*Bubblewrap, error) {
	if runtime.GOOS != "linux" {
		return nil, fault.New("bubblewrap runs only on Linux").Remedy("start Docker")
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, fault.New("bwrap is not on PATH").Remedy("install bubblewrap (apt install bubblewrap)")
	}
	if known := lastFound.Load(); known != nil && known.bwrap == bwrap {
		return known, nil
	}
	usage, _ := exec.Command(bwrap, "--help").CombinedOutput()
	if !bytes.Contains(usage, []byte("--perms")) {
		return nil, fault.New("%s is too old, or does not run", bwrap).Remedy("install bubblewrap 0.5 or later")
	}
	b := &Bubblewrap{bwrap: bwrap, sizesScratch: bytes.Contains(usage, []byte("--size"))}
	if os.Geteuid() == 0 {
		// It runs inside the sandbox, so it must be in a system folder.
		if b.setpriv = cmp.Or(ifExists("/usr/bin/setpriv"), ifExists("/bin/setpriv")); b.setpriv == "" {
			return nil, fault.New("setpriv is missing, and root needs it to run commands as another user").
				Remedy("install util-linux, or run hydra as an ordinary user")
		}
	}
	lastFound.Store(b)
	return b, nil
}

// Name implements Backend.
func (*Bubblewrap) Name() string { return BackendBubblewrap }

// Unenforced lists the limits that bubblewrap cannot hold exactly on this host.
func (b *Bubblewrap) Unenforced() []string {
	gaps := []string{"memory is checked ten times a second, not capped"}
	if !canCapProcesses() {
		gaps = append(gaps, "processes are counted, not capped (that needs Linux 5.14)")
	}
	if !b.sizesScratch {
		gaps = append(gaps, "scratch space is not limited (that needs bubblewrap 0.7)")
	}
	return gaps
}

// Start implements Backend.
func (b *Bubblewrap) Start(ctx context.Context, spec Spec) (Sandbox, error) {
	spec, err := spec.prepared()
	if err != nil {
		return nil, err
	}
	c, err := b.launch(ctx, spec)
	switch {
	case err == nil:
		return c, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, ErrNoRelay):
		return nil, err
	default:
		return nil, fault.New("the bubblewrap sandbox did not start: %w", err).
			Remedy("check that this host allows user namespaces (hydra doctor), or use {sandbox} docker")
	}
}

// pipes collects both ends of the pipes to a child, so that each side can be closed as one.
type pipes struct {
	ours, theirs []*os.File
	err          error
}

// open returns the host's end and the child's end of a new pipe.
func (p *pipes) open(childReads bool) (ours, theirs *os.File) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		p.err = err
		return nil, nil
	}
	if childReads {
		ours, theirs = theirs, ours
	}
	// Opening /dev/stderr checks the pipe's owner, who would otherwise be root.
	if os.Geteuid() == 0 {
		p.err = errors.Join(p.err, theirs.Chown(nobody, nobody))
	}
	p.ours, p.theirs = append(p.ours, ours), append(p.theirs, theirs)
	return ours, theirs
}

// withText returns a pipe from which the child can read text, which must fit in the pipe's buffer.
func (p *pipes) withText(text string) *os.File {
	ours, theirs := p.open(true)
	_, err := ours.WriteString(text)
	p.err = errors.Join(p.err, err, ours.Close())
	return theirs
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (b *Bubblewrap) launch(ctx context.Context, spec Spec) (*channel, error) {
	var p pipes
	defer func() { closeAll(p.theirs) }()
	cmd := exec.Command(b.bwrap)
	// bwrap's own --clearenv would leave the host's variables readable in /proc.
	cmd.Env, cmd.Dir = []string{}, "/"
	// A session of its own keeps the terminal, and its Ctrl-C, away from the sandbox.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, childStdin := p.open(true)
	stdout, childStdout := p.open(false)
	stderr, childStderr := p.open(false)
	info, childInfo := p.open(false)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = childStdin, childStdout, childStderr, []*os.File{childInfo}
	pass := func(file *os.File) (descriptor string) {
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
		return strconv.Itoa(2 + len(cmd.ExtraFiles))
	}
	cmd.Args = append(cmd.Args, b.arguments(spec, func(text string) string { return pass(p.withText(text)) })...)
	var relay func(*channel) error
	if spec.Gateway != nil {
		// The supervisor uses the descriptors below 10.
		cmd.ExtraFiles = append(cmd.ExtraFiles, make([]*os.File, 7)...)
		relay = p.relay(ctx, spec.Gateway, pass)
	}
	exited := make(chan struct{})
	if p.err == nil {
		p.err = startPinned(cmd, exited)
	}
	if p.err != nil {
		closeAll(p.ours)
		return nil, p.err
	}
	closeAll(p.theirs)

	first := firstProcess(info)
	if first == nil {
		defer closeAll(p.ours)
		_ = cmd.Process.Kill()
		<-exited
		_ = stderr.SetReadDeadline(time.Now().Add(killGrace))
		complaint, _ := io.ReadAll(io.LimitReader(stderr, 4096))
		return nil, errors.New(oneLine(string(complaint)))
	}
	c := &channel{
		stdin: stdin, ended: make(chan struct{}),
		overLimit: func() excess { return checkLimits(first.Pid, spec.Limits) }, disk: watchDisk(spec, func() int { return first.Pid }),
	}
	uncapped := capResources(first.Pid, spec)
	c.destroy = func() error {
		// When process 1 of a namespace has been reaped, the kernel has ended all the others.
		_ = first.Kill()
		<-c.ended
		return first.Release()
	}
	c.pump = func() {
		var copying sync.WaitGroup
		copying.Go(func() { _, _ = io.Copy(&c.stderr, stderr) })
		_, _ = io.Copy(&c.stdout, stdout)
		copying.Wait()
		<-exited
		closeAll(p.ours)
	}
	err := c.boot(ctx, spec)
	if err = cmp.Or(err, uncapped); err == nil && relay != nil {
		err = relay(c)
	}
	if err != nil {
		_ = c.Close()
	}
	return c, err
}

// relay passes the sandbox a pair of pipes, and returns the function that starts a gateway's relay on them.
func (p *pipes) relay(ctx context.Context, gateway *Gateway, pass func(*os.File) string) func(*channel) error {
	toRelay, input := p.open(true)
	fromRelay, output := p.open(false)
	script := fmt.Sprintf("(%s\n) </proc/self/fd/%s >/proc/self/fd/%s 2>/dev/null &", gateway.relayScript(), pass(input), pass(output))
	return func(c *channel) error {
		if _, err := c.Exec(ctx, Command{Script: script}); err != nil {
			return err
		}
		return gateway.connect(fromRelay, toRelay)
	}
}

// startPinned starts cmd from a thread that lives as long as cmd does: --die-with-parent follows the thread
// that forked, not the process.
func startPinned(cmd *exec.Cmd, exited chan<- struct{}) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
			close(exited)
		}
	}()
	return <-started
}

// firstProcess reads bwrap's --info-fd. It returns nil if bwrap failed before it made the namespaces.
func firstProcess(info *os.File) *os.Process {
	var report struct {
		PID int `json:"child-pid"`
	}
	_ = info.SetReadDeadline(time.Now().Add(startTimeout))
	if json.NewDecoder(info).Decode(&report) != nil || report.PID <= 0 {
		return nil
	}
	process, _ := os.FindProcess(report.PID) // never fails on Unix
	return process
}
