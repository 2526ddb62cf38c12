package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"strconv"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"hydranet/internal/fault"
)

// Connection is a Temporal client. While one is open, the embedded engine stays up and is restarted if it dies.
type Connection struct {
	client.Client
	Namespace string
	release   func()
	calls     *calls
	// embedded is nil for a cluster.
	embedded *supervisor
}

// Restarted returns a channel that closes once the embedded engine has been replaced by a new one.
func (c *Connection) Restarted() <-chan struct{} {
	if c.embedded == nil {
		return nil
	}
	return *c.embedded.restarted.Load()
}

// Close ends the connection.
func (c *Connection) Close() {
	c.Client.Close()
	c.release()
}

// Cluster names the Temporal cluster that the environment selects, and is empty for the embedded engine.
func Cluster(getenv func(string) string) string {
	if address := getenv("HYDRA_TEMPORAL_ADDRESS"); address != "" {
		return address + "/" + clusterNamespace(getenv)
	}
	return ""
}

func clusterNamespace(getenv func(string) string) string {
	return cmp.Or(getenv("HYDRA_TEMPORAL_NAMESPACE"), "default")
}

// clusterCredentials are the certificate files that the environment names for that cluster.
func clusterCredentials(getenv func(string) string) Credentials {
	return Credentials{getenv("HYDRA_TEMPORAL_TLS_CA"), getenv("HYDRA_TEMPORAL_TLS_CERT"), getenv("HYDRA_TEMPORAL_TLS_KEY")}
}

// Connect opens the cluster that the environment selects, or the embedded engine of a home.
func Connect(ctx context.Context, home string, getenv func(string) string, logger *slog.Logger) (*Connection, error) {
	options := client.Options{Logger: log.NewStructuredLogger(logger), Identity: fmt.Sprintf("hydra-%d", os.Getpid()), WorkerHeartbeatInterval: -1}
	calls := &calls{}
	if Cluster(getenv) != "" {
		return connectCluster(ctx, options, calls, getenv)
	}
	files := FilesIn(home)
	if err := files.EnsureCredentials(); err != nil {
		return nil, fault.New("cannot write the engine's certificates: %w", err).Remedy("check the space and the permissions in %s", home)
	}
	secure, err := files.clientTLS()
	if err != nil {
		return nil, err
	}
	lock := files.ClientsLock()
	if _, err := lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	release := func() { _ = lock.Close() }
	s := &supervisor{files: files, home: home}
	s.restarted.Store(new(make(chan struct{})))
	// gRPC would bury the reason for an engine that cannot start.
	first, err := s.dial(ctx)
	if err != nil {
		release()
		return nil, err
	}
	_ = first.Close()
	options.HostPort, options.Namespace = "passthrough:///"+ServerName, Namespace
	options.ConnectionOptions = client.ConnectionOptions{TLS: secure, GetSystemInfoTimeout: startTimeout, DialOptions: []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.dial(ctx) }),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)), calls.option(),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: startTimeout,
		}),
	}}
	options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{} // on loopback it only costs time
	c, err := client.DialContext(ctx, options)
	if err != nil {
		release()
		return nil, fault.New("the engine does not answer: %w", err).Remedy("its log is %s", files.Path("engine.log"))
	}
	return &Connection{Client: c, Namespace: Namespace, release: release, calls: calls, embedded: s}, nil
}

func connectCluster(ctx context.Context, options client.Options, calls *calls, getenv func(string) string) (*Connection, error) {
	options.ConnectionOptions.DialOptions = []grpc.DialOption{calls.option()}
	options.HostPort, options.Namespace = getenv("HYDRA_TEMPORAL_ADDRESS"), clusterNamespace(getenv)
	files := clusterCredentials(getenv)
	key, name := getenv("HYDRA_TEMPORAL_API_KEY"), getenv("HYDRA_TEMPORAL_TLS_SERVER_NAME")
	if wanted, _ := strconv.ParseBool(getenv("HYDRA_TEMPORAL_TLS")); wanted || files != (Credentials{}) || key != "" || name != "" {
		secure, err := tlsConfig(files, name)
		if err != nil {
			return nil, fault.With(err, "check HYDRA_TEMPORAL_TLS_CA, HYDRA_TEMPORAL_TLS_CERT and HYDRA_TEMPORAL_TLS_KEY")
		}
		options.ConnectionOptions.TLS = secure
	}
	if key != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fault.New("no Temporal server answers at %s: %w", options.HostPort, err).Remedy("start it, or unset HYDRA_TEMPORAL_ADDRESS to use the embedded engine")
	}
	if _, err := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace}); err != nil {
		c.Close()
		return nil, fault.New("cannot use the namespace %q at %s: %w", options.Namespace, options.HostPort, err).Remedy("create it, or name another in HYDRA_TEMPORAL_NAMESPACE")
	}
	return &Connection{Client: c, Namespace: options.Namespace, release: func() {}, calls: calls}, nil
}

func tlsConfig(files Credentials, serverName string) (*tls.Config, error) {
	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if files.Cert != "" || files.Key != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot read the certificate %s: %w", files.Cert, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if files.Authority != "" {
		authority, _ := os.ReadFile(files.Authority)
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("cannot read a certificate from %s", files.Authority)
		}
	}
	return config, nil
}

// Variables are those that Temporal's own CLI needs to connect. For it, the embedded engine stays up until keep has passed.
func (c *Connection) Variables(home string, getenv func(string) string, keep time.Duration) (map[string]string, error) {
	address, name, files := getenv("HYDRA_TEMPORAL_ADDRESS"), getenv("HYDRA_TEMPORAL_TLS_SERVER_NAME"), clusterCredentials(getenv)
	if embedded := FilesIn(home); c.embedded != nil {
		if err := embedded.KeepUntil(time.Now().Add(keep)); err != nil {
			return nil, err
		}
		endpoint, _ := embedded.Running()
		address, name, files = endpoint.Address, ServerName, embedded.Credentials(Frontend, "client")
	}
	variables := map[string]string{
		"TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": c.Namespace, "TEMPORAL_TLS_SERVER_NAME": name, "TEMPORAL_TLS": getenv("HYDRA_TEMPORAL_TLS"),
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH": files.Authority, "TEMPORAL_TLS_CLIENT_CERT_PATH": files.Cert, "TEMPORAL_TLS_CLIENT_KEY_PATH": files.Key,
	}
	if files != (Credentials{}) {
		variables["TEMPORAL_TLS"] = "true"
	}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	return variables, nil
}
