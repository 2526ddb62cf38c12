package mesh

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

// maxStreamed bounds what a caller may ask to keep of each output stream.
const maxStreamed = 16 << 20

type sandboxService struct {
	meshv1.UnimplementedSandboxServiceServer
	node *Node
}

func (s sandboxService) Run(stream meshv1.SandboxService_RunServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start, settings := first.GetStart(), config.Defaults()
	if err := checkVersion(start.GetVersion(), "node", "coordinator"); err != nil {
		return err
	}
	if err := json.Unmarshal(start.GetSettings(), &settings); err != nil && len(start.GetSettings()) > 0 {
		return status.Errorf(codes.InvalidArgument, "the settings are not JSON: %v", err)
	}
	dir, remove := s.node.work.lend()
	defer remove()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ctx, run := stream.Context(), store.Run{ID: "command-" + filepath.Base(dir), Dir: dir}
	origin := workspace.Origin{Root: start.GetRepository(), Tag: start.GetTag(), Base: contract.Position{Tree: start.GetTree()}}
	err = s.node.slices.clone(ctx, run, origin, start.GetExcludes(), source(func(wants *meshv1.Wants) (func() (*meshv1.Chunk, error), error) {
		next := func() (*meshv1.Chunk, error) { part, err := stream.Recv(); return part.GetChunk(), err }
		return next, stream.Send(&meshv1.RunResponse{Part: &meshv1.RunResponse_Wants{Wants: wants}})
	}))
	if err != nil {
		return err
	}
	out := &outbox{wake: make(chan struct{}, 1)}
	command := sandbox.Command{
		Script: start.GetScript(), Timeout: settings.CommandTimeout, MaxOutput: min(cmp.Or(max(int(start.GetMaxOutput()), 0), sandbox.DefaultMaxOutput), maxStreamed),
		Stdout: func(p []byte) { out.add(stdoutStream, p) }, Stderr: func(p []byte) { out.add(stderrStream, p) },
	}
	notice := func(line string) {
		_ = stream.Send(&meshv1.RunResponse{Part: &meshv1.RunResponse_Notice{Notice: strings.ToValidUTF8(line, "")}})
	}
	// Notices end before output begins, so the stream has one sender at a time.
	finish := out.deliver(stream.Send)
	defer finish()
	result, err := s.node.Site().RunOnce(ctx, run, origin, settings, command, notice)
	if err != nil {
		return err
	}
	out.rest(stdoutStream, result.Stdout)
	out.rest(stderrStream, result.Stderr)
	finish()
	remove() // whoever has the result can count on the folder being gone
	return stream.Send(&meshv1.RunResponse{Part: &meshv1.RunResponse_Result{Result: &meshv1.Result{
		ExitCode: int32(result.ExitCode), Truncated: result.Truncated, TimedOut: result.TimedOut, OutOfMemory: result.OutOfMemory, Lost: result.Lost,
	}}})
}

// outbox stands between a sandbox, which must never wait, and a caller that may be slow. The command's MaxOutput bounds it.
type outbox struct {
	mu sync.Mutex
	// text is all of standard output and of standard error so far, and sent how much of each has gone.
	text [2][]byte
	sent [2]int
	wake chan struct{}
}

// The streams of an outbox.
const stdoutStream, stderrStream = 0, 1

func (o *outbox) add(stream int, p []byte) {
	o.mu.Lock()
	o.text[stream] = append(o.text[stream], p...)
	o.mu.Unlock()
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// rest adds what a result holds beyond the head that came live. A result that is cut has lost the head's invalid bytes.
func (o *outbox) rest(stream int, whole string) {
	head := string(o.text[stream])
	tail, exact := strings.CutPrefix(whole, head)
	if !exact {
		tail = strings.TrimPrefix(whole, strings.ToValidUTF8(head, ""))
	}
	o.add(stream, []byte(tail))
}

// deliver sends output as it comes. finish returns once all has gone.
func (o *outbox) deliver(send func(*meshv1.RunResponse) error) (finish func()) {
	done := make(chan struct{})
	senders := [2]chunkWriter{
		func(p []byte) error { return send(&meshv1.RunResponse{Part: &meshv1.RunResponse_Stdout{Stdout: p}}) },
		func(p []byte) error { return send(&meshv1.RunResponse{Part: &meshv1.RunResponse_Stderr{Stderr: p}}) },
	}
	go func() {
		defer close(done)
		for range o.wake {
			for i, sender := range senders {
				o.mu.Lock()
				pending := o.text[i][o.sent[i]:]
				o.sent[i] = len(o.text[i])
				o.mu.Unlock()
				_, _ = sender.Write(pending) // a broken stream also ends the command
			}
		}
	}()
	return sync.OnceFunc(func() { close(o.wake); <-done })
}

func (s sandboxService) StreamTelemetry(_ *meshv1.StreamTelemetryRequest, stream meshv1.SandboxService_StreamTelemetryServer) error {
	for ctx := stream.Context(); ; {
		s.node.measure(ctx)
		if err := stream.Send(&meshv1.StreamTelemetryResponse{Telemetry: toWire(s.node.telemetry())}); err != nil || !sleep(ctx, time.Second) {
			return err
		}
	}
}
