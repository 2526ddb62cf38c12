package mesh

import (
	"context"
	"log/slog"
	"net"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/contract"
	"hydranet/internal/pki"
)

type nodeService struct {
	meshv1.UnimplementedNodeServiceServer
	cluster *Cluster
	lives   *liveness
	logger  *slog.Logger
}

func (s nodeService) Enrol(ctx context.Context, request *meshv1.EnrolRequest) (*meshv1.EnrolResponse, error) {
	if err := checkVersion(request.GetVersion(), "coordinator", "node"); err != nil {
		s.logger.Warn("refused a node of another version", "name", request.GetName(), "release", request.GetVersion().GetRelease())
		return nil, err
	}
	role, err := ParseRole(request.GetRole())
	if err == nil {
		err = checkName(request.GetName())
	}
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	joiner := callerOf(ctx)
	m, err := s.cluster.admit(member{Version: format, Name: request.GetName(), Role: role, Key: pki.Fingerprint(joiner), Expires: time.Now().Add(certificateLife).UTC()}, request.GetMayRename())
	if err != nil {
		return nil, err
	}
	cert, err := s.cluster.authority.Certify(memberTemplate(m.Name+nodeSuffix), joiner.PublicKey)
	if err != nil {
		return nil, err
	}
	s.logger.Info("enrolled", "node", m.Name, "role", m.Role)
	return &meshv1.EnrolResponse{Name: m.Name, Certificate: cert.Raw, Authority: s.cluster.authority.Cert.Raw, Token: s.cluster.token}, nil
}

func (s nodeService) Heartbeat(ctx context.Context, request *meshv1.HeartbeatRequest) (*meshv1.HeartbeatResponse, error) {
	m, err := s.cluster.recognise(callerOf(ctx))
	if err != nil {
		return nil, err
	}
	if err := checkVersion(request.GetVersion(), "coordinator", "node"); err != nil {
		s.logger.Warn("refused a node of another version", "name", m.Name, "release", request.GetVersion().GetRelease())
		return nil, err
	}
	response := &meshv1.HeartbeatResponse{Drain: m.Drained}
	var seated []string
	for _, id := range request.GetRuns() {
		if !runID.MatchString(id) || !s.cluster.home.Run(id).HasWorker() {
			response.IdleRuns = append(response.IdleRuns, id)
		} else {
			seated = append(seated, id)
		}
	}
	from, _ := peer.FromContext(ctx)
	return response, s.cluster.recordHeartbeat(lastHeartbeat{Leaving: request.GetLeaving(), Draining: request.GetDraining(), Runs: seated, Node: contract.Node{
		Name: m.Name, Version: request.GetVersion().GetRelease(), Address: reachable(request.GetAddress(), from.Addr.String()),
		LastSeen: time.Now().UTC(), Telemetry: fromWire(request.GetTelemetry()),
	}})
}

func (s nodeService) Pulse(ctx context.Context, request *meshv1.PulseRequest) (*meshv1.PulseResponse, error) {
	m, err := s.cluster.recognise(callerOf(ctx))
	if err != nil {
		return nil, err
	}
	return &meshv1.PulseResponse{Void: s.lives.pulse(m.Name, request.GetTasks())}, nil
}

// reachable is the address under which the coordinator finds a node's port, and empty for another machine's loopback.
func reachable(listening, from string) string {
	host, port, err := net.SplitHostPort(listening)
	caller, _, _ := net.SplitHostPort(from)
	switch ip := net.ParseIP(host); {
	case err != nil || ip.IsLoopback() && !net.ParseIP(caller).IsLoopback():
		return ""
	case host == "" || ip.IsUnspecified():
		return net.JoinHostPort(caller, port)
	default:
		return listening
	}
}

func toWire(t contract.Telemetry) *meshv1.Telemetry {
	wire := &meshv1.Telemetry{Problem: t.Problem, Load: int32(t.Load), Capacity: int32(t.Capacity), Model: t.Model, VramBytes: t.VRAM}
	for _, u := range t.Sandboxes {
		wire.Sandboxes = append(wire.Sandboxes, &meshv1.SandboxUsage{
			Id: u.ID, Run: u.Run, CpuPercent: u.CPU, MemoryBytes: u.Memory, DiskReadBytes: u.DiskRead, DiskWrittenBytes: u.DiskWritten,
		})
	}
	return wire
}

func fromWire(wire *meshv1.Telemetry) contract.Telemetry {
	t := contract.Telemetry{
		Problem: wire.GetProblem(), Load: int(wire.GetLoad()), Capacity: int(wire.GetCapacity()), Model: wire.GetModel(), VRAM: wire.GetVramBytes(),
		Sandboxes: []contract.SandboxUsage{},
	}
	for _, u := range wire.GetSandboxes() {
		t.Sandboxes = append(t.Sandboxes, contract.SandboxUsage{
			ID: u.GetId(), Run: u.GetRun(), CPU: u.GetCpuPercent(), Memory: u.GetMemoryBytes(), DiskRead: u.GetDiskReadBytes(), DiskWritten: u.GetDiskWrittenBytes(),
		})
	}
	return t
}
