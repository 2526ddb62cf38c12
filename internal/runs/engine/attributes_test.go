package engine

import (
	"context"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"hydranet/internal/sandbox/sandboxtest"
)

// The server is Temporal's own. As on Temporal Cloud, the client is refused its operator service and GetSearchAttributes.
func TestSearchAttributesAreFoundWithoutListingThem(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command(sandboxtest.Tool(t, "bin/temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port)
	server.Env = []string{"HOME=" + t.TempDir()}
	require.NoError(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	connect := func(options ...grpc.DialOption) *Connection {
		c, err := client.NewLazyClient(client.Options{HostPort: address, ConnectionOptions: client.ConnectionOptions{DialOptions: options}})
		require.NoError(t, err)
		t.Cleanup(c.Close)
		return &Connection{Client: c, Namespace: "default"}
	}
	operator := connect()
	cloud := connect(grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if strings.Contains(method, ".OperatorService/") || strings.HasSuffix(method, "/GetSearchAttributes") {
			return status.Error(codes.PermissionDenied, "Request unauthorized.")
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}))
	until := func(holds func() bool) { require.Eventually(t, holds, 3*time.Minute, 100*time.Millisecond) }
	until(func() bool {
		_, err := cloud.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{})
		return err == nil
	})

	for name, kind := range SearchAttributes {
		require.False(t, cloud.Searchable(t.Context()), "without %s", name)
		_, err := operator.OperatorService().AddSearchAttributes(t.Context(), &operatorservice.AddSearchAttributesRequest{
			Namespace: "default", SearchAttributes: map[string]enumspb.IndexedValueType{name: kind},
		})
		require.NoError(t, err)
	}
	until(func() bool { return cloud.Searchable(t.Context()) })
}
