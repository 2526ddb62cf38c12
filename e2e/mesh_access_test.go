package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/pki"
	"hydranet/internal/sandbox/sandboxtest"
)

// port is one that a cluster listens on, with a call of each of its services.
type port struct {
	address, serverName, log string
	methods                  []string
}

const (
	healthCheck = "/grpc.health.v1.Health/Check"
	temporalAPI = "/temporal.api.workflowservice.v1.WorkflowService/"
)

func (p port) reasons() []string {
	text, _ := os.ReadFile(p.log)
	var reasons []string
	for line := range strings.Lines(string(text)) {
		var event struct{ Type, Reason, Peer string }
		if json.Unmarshal([]byte(line), &event) == nil && event.Type == "SECURITY_REFUSAL" && event.Peer != "" {
			reasons = append(reasons, event.Reason)
		}
	}
	return reasons
}

func TestEveryPortOfAClusterRefusesAndLogsWhoeverLacksItsCredentials(t *testing.T) {
	c := newTeam(newUser(t, "median", replies()))
	c.JoinThree()
	files := filepath.Join(c.home, "cluster")
	load := func(base string) []tls.Certificate {
		pair, err := pki.Load(base)
		require.NoError(t, err)
		return []tls.Certificate{pair.TLS()}
	}
	folder := func(name string) string { return filepath.Join(c.Named(name).home, "node", string(c.Named(name).role)) }
	authority, err := pki.LoadCert(filepath.Join(files, "authority.pem"))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	raw, _ := os.ReadFile(filepath.Join(files, "token"))
	token := strings.TrimSpace(string(raw))
	call := func(p port, certificates []tls.Certificate, token, method string, request proto.Message) codes.Code {
		secure := credentials.NewTLS(&tls.Config{RootCAs: roots, ServerName: p.serverName, Certificates: certificates})
		conn, err := grpc.NewClient("passthrough:///"+p.address, grpc.WithTransportCredentials(secure), grpc.WithNoProxy())
		require.NoError(t, err)
		defer conn.Close()
		return status.Code(conn.Invoke(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token), method, request, &emptypb.Empty{}))
	}

	// The stranger's authority has the name of the real one, and its certificate that of the coordinator.
	impostor, err := pki.NewAuthority(authority.Subject.CommonName)
	require.NoError(t, err)
	stranger, err := impostor.Issue(pki.Template(mesh.CoordinatorName, mesh.CoordinatorName))
	require.NoError(t, err)
	own, revoked, member := load(filepath.Join(files, "coordinator")), load(filepath.Join(folder("two"), "node")), load(filepath.Join(folder("one"), "node"))
	c.Named("two").running.Kill()
	c.OK("cluster", "revoke", "two")

	ports := []port{
		{c.address, mesh.CoordinatorName, filepath.Join(files, "security.log"), []string{
			healthCheck, temporalAPI + "GetSystemInfo", "/hydranet.mesh.v1.StoreService/Read", "/hydranet.mesh.v1.NodeService/Heartbeat", "/hydranet.mesh.v1.NodeService/Enrol",
		}},
		{c.Node("one").Address, "one.node.hydra", filepath.Join(folder("one"), "security.log"), []string{healthCheck, "/hydranet.mesh.v1.SandboxService/Run"}},
		{c.Node("mind").Address, "mind.node.hydra", filepath.Join(folder("mind"), "security.log"), []string{healthCheck}},
	}
	for i, p := range ports {
		require.Empty(t, p.reasons(), "a cluster at peace logs nothing")
		for _, method := range p.methods {
			for _, caller := range []struct {
				certificates  []tls.Certificate
				token, reason string
				code          codes.Code
			}{
				{nil, token, "no_certificate", codes.Unavailable},
				{[]tls.Certificate{stranger.TLS(impostor.Cert)}, token, "unknown_certificate", codes.Unavailable},
				{own, "guess", "wrong_token", codes.Unauthenticated},
				// A node's port admits no node at all.
				{revoked, token, map[bool]string{true: "revoked_node", false: "not_allowed"}[i == 0], codes.PermissionDenied},
			} {
				before := len(p.reasons())
				require.Equal(t, caller.code, call(p, caller.certificates, caller.token, method, &emptypb.Empty{}), "%s: %s", method, caller.reason)
				c.Until("the refusal is logged", func() bool { return len(p.reasons()) > before })
				require.Equal(t, caller.reason, p.reasons()[before], method)
			}
		}
		grpcurl := exec.Command(sandboxtest.Tool(t, "bin/grpcurl"), "-cacert", "authority.pem", "-cert", "coordinator.pem", "-key", "coordinator.key",
			"-authority", p.serverName, "-expand-headers", "-H", "authorization: Bearer ${TOKEN}", p.address, "grpc.health.v1.Health/Check")
		grpcurl.Dir, grpcurl.Env = files, []string{"TOKEN=" + token}
		out, err := grpcurl.CombinedOutput()
		require.NoError(t, err, string(out))
		require.Contains(t, string(out), `"SERVING"`)
	}

	// A member may be a worker, and no more.
	require.Equal(t, codes.OK, call(ports[0], member, token, temporalAPI+"GetSystemInfo", &emptypb.Empty{}))
	for _, method := range []string{"StartWorkflowExecution", "SignalWorkflowExecution", "GetWorkflowExecutionHistory", "PollWorkflowTaskQueue"} {
		require.Equal(t, codes.PermissionDenied, call(ports[0], member, token, temporalAPI+method, &emptypb.Empty{}), method)
	}
	for _, queue := range []string{contract.NodeQueue("mind"), contract.RoleQueue(contract.RoleInference), contract.WorkflowID("0123456789")} {
		poll := &workflowservice.PollActivityTaskQueueRequest{TaskQueue: &taskqueuepb.TaskQueue{Name: queue}}
		require.Equal(t, codes.PermissionDenied, call(ports[0], member, token, temporalAPI+"PollActivityTaskQueue", poll), queue)
	}
	require.Contains(t, c.Get("/metrics"), `hydra_security_refusals_total{reason="revoked_node"} 5`)
	_, joinToken, _ := strings.Cut(c.join[0], "=")
	for _, secret := range []string{token, joinToken} {
		require.Empty(t, processesNaming(secret))
		require.NotContains(t, c.serving.stderr.String()+c.Named("one").running.stderr.String(), secret)
	}
}

func TestANewAuthorityReplacesTheOldAtOnceAndItsNodesSayWhy(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(fixMedian)))
	old := c.Machine("old", contract.RoleInference)
	c.Join(old)
	// Frozen, the server cannot notice the moment at which there is no cluster.
	c.serving.Signal(syscall.SIGSTOP)
	require.NoError(t, os.RemoveAll(filepath.Join(c.home, "cluster")))
	c.Init("--listen", c.address)
	c.serving.Signal(syscall.SIGCONT)
	c.Until("the old node has given up", func() bool { return strings.Contains(old.running.stderr.String(), "hydra: ") })
	require.Equal(t, 2, old.running.Wait().Code)
	require.Contains(t, old.Hydra("join", "--role", "inference").Stderr, "has another authority")
	c.Join(c.Machine("new", contract.RoleInference))
}

func TestTheCoordinatorsOwnNodeStaysRevokedAfterARestart(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(fixMedian)), "--roles", "inference")
	var status struct{ Nodes []contract.Node }
	c.Until("it has enrolled", func() bool {
		require.NoError(t, json.Unmarshal([]byte(c.OK("cluster", "status", "--json")), &status))
		return len(status.Nodes) == 1 && status.Nodes[0].Healthy
	})
	c.OK("cluster", "revoke", status.Nodes[0].Name)
	c.serving.Kill()
	require.Contains(t, c.OK("doctor"), "not in use until `hydra serve` runs")
	c.Serve("--roles", "inference")
	c.serving.Sees("no longer a node")
	require.Equal(t, contract.NodeRevoked, c.Node(status.Nodes[0].Name).State)
}
