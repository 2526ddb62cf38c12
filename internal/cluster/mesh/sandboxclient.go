package mesh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

// SandboxNode is the coordinator's connection to a sandbox node's own port.
type SandboxNode struct {
	contract.Node
	io.Closer
	client meshv1.SandboxServiceClient
}

// Dial finds a sandbox node of a home's cluster. Close it after use.
func Dial(home *store.Home, name string) (*SandboxNode, error) {
	c, err := Open(home)
	if err != nil {
		return nil, err
	}
	node, err := c.Node(name)
	switch {
	case err != nil:
		return nil, err
	case node.Role != contract.RoleSandbox:
		return nil, fault.New("%s is an inference node, and has no sandboxes", name).Remedy("`hydra cluster status` lists the sandbox nodes")
	case node.State == contract.NodeRevoked:
		return nil, fault.New("the node %s is revoked", name).Remedy("name another; `hydra cluster status` lists them")
	case node.State == contract.NodeDown:
		return nil, fault.New("the node %s is down", name).Remedy("check that `hydra serve` runs here and `hydra join` there")
	case node.Address == "":
		return nil, fault.New("the node %s listens only on its own loopback", name).Remedy("restart it with `hydra join --role sandbox --listen 0.0.0.0:7444`")
	}
	conn, err := link{own: c.coordinator, authority: c.authority.Cert, token: c.token}.dial(node.Address, name+nodeSuffix)
	if err != nil {
		return nil, err
	}
	return &SandboxNode{node, conn, meshv1.NewSandboxServiceClient(conn)}, nil
}

func (s *SandboxNode) failure(err error) error {
	if err = fromStatus(err); errors.Is(err, ErrUnreachable) {
		return fault.New("the node %s at %s does not answer: %w", s.Name, s.Address, err).Remedy("check that it runs, and that this machine may reach that port")
	} else if err != nil {
		return fmt.Errorf("on the node %s: %w", s.Name, err)
	}
	return nil
}

// RunOnce runs one command on the base of a run's folder, in the sandbox that a run would get on the node.
// The command's Stdout and Stderr get all of its output.
func (s *SandboxNode) RunOnce(ctx context.Context, run store.Run, origin workspace.Origin, settings contract.Settings, command sandbox.Command, progress func(string)) (result sandbox.Result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = withRepo(run, func(repo *workspace.Repository) error {
		start := &meshv1.Start{Version: ownVersion(), Repository: origin.Root, Tree: origin.Base.Tree, Tag: origin.Tag, Script: command.Script, MaxOutput: int32(command.MaxOutput)}
		var errs [3]error
		var stream meshv1.SandboxService_RunClient
		start.Excludes, errs[0] = repo.Excludes()
		start.Settings, errs[1] = json.Marshal(settings)
		if stream, errs[2] = s.client.Run(ctx); errors.Join(errs[:]...) != nil {
			return errors.Join(errs[0], errs[1], fromStatus(errs[2]))
		}
		if err := stream.Send(&meshv1.RunRequest{Part: &meshv1.RunRequest_Start{Start: start}}); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		result, err = follow(stream, repo, command, progress)
		return err
	})
	return result, s.failure(err)
}

func follow(stream meshv1.SandboxService_RunClient, repo *workspace.Repository, command sandbox.Command, progress func(string)) (sandbox.Result, error) {
	var stdout, stderr strings.Builder
	keep := func(all *strings.Builder, live func([]byte), p []byte) {
		if all.Write(p); live != nil {
			live(p)
		}
	}
	for {
		response, err := stream.Recv()
		if err != nil {
			return sandbox.Result{}, err
		}
		switch part := response.GetPart().(type) {
		case *meshv1.RunResponse_Wants:
			err := answer(repo, part.Wants, func(chunk *meshv1.Chunk) error {
				return stream.Send(&meshv1.RunRequest{Part: &meshv1.RunRequest_Chunk{Chunk: chunk}})
			})
			if err != nil && !errors.Is(err, io.EOF) {
				return sandbox.Result{}, err
			}
		case *meshv1.RunResponse_Notice:
			progress(part.Notice)
		case *meshv1.RunResponse_Stdout:
			keep(&stdout, command.Stdout, part.Stdout)
		case *meshv1.RunResponse_Stderr:
			keep(&stderr, command.Stderr, part.Stderr)
		case *meshv1.RunResponse_Result:
			r := part.Result
			return sandbox.Result{
				ExitCode: int(r.GetExitCode()), Stdout: stdout.String(), Stderr: stderr.String(),
				Truncated: r.GetTruncated(), TimedOut: r.GetTimedOut(), OutOfMemory: r.GetOutOfMemory(), Lost: r.GetLost(),
			}, nil
		}
	}
}

// Watch gives show the node's telemetry every second, until ctx ends.
func (s *SandboxNode) Watch(ctx context.Context, show func(contract.Telemetry) error) error {
	stream, err := s.client.StreamTelemetry(ctx, &meshv1.StreamTelemetryRequest{})
	for err == nil {
		var response *meshv1.StreamTelemetryResponse
		if response, err = stream.Recv(); err == nil {
			err = show(fromWire(response.GetTelemetry()))
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return s.failure(err)
}
