package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// Connection is a Temporal client. While one is open, the embedded engine stays up and is restarted if it dies.
type Connection struct {
	client.Client
	Namespace string
	// Restarts receives a value when the embedded engine has been replaced by a new one.
	Restarts <-chan struct{}
	release  func()
	embedded bool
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

// ClusterCredentials are the certificate files that the environment names for that cluster.
func ClusterCredentials(getenv func(string) string) Credentials {
	return Credentials{getenv("HYDRA_TEMPORAL_TLS_CA"), getenv("HYDRA_TEMPORAL_TLS_CERT"), getenv("HYDRA_TEMPORAL_TLS_KEY")}
}

// Connect opens the cluster that the environment selects, or the embedded engine of a home.
func Connect(ctx context.Context, home string, getenv func(string) string, logger *slog.Logger) (*Connection, error) {
	options := client.Options{Logger: log.NewStructuredLogger(logger), Identity: fmt.Sprintf("hydra-%d", os.Getpid())}
	if Cluster(getenv) != "" {
		return connectCluster(ctx, options, getenv)
	}
	files := FilesIn(home)
	if err := files.EnsureCredentials(); err != nil {
		return nil, fmt.Errorf("cannot write the engine's certificates: %w\n  check the space and the permissions in %s", err, home)
	}
	secure, err := tlsConfig(files.Credentials(Frontend, "client"), ServerName)
	if err != nil {
		return nil, fmt.Errorf("%w\n  remove %s while no hydra runs, and it is made again", err, files.Path("tls"))
	}
	lock := files.ClientsLock()
	if _, err := lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	release := func() { _ = lock.Close() }
	s := &supervisor{files: files, home: home, restarts: make(chan struct{}, 1)}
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
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: startTimeout,
		}),
	}}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		release()
		return nil, fmt.Errorf("the engine does not answer: %w\n  its log is %s", err, files.Path("engine.log"))
	}
	return &Connection{Client: c, Namespace: Namespace, Restarts: s.restarts, release: release, embedded: true}, nil
}

func connectCluster(ctx context.Context, options client.Options, getenv func(string) string) (*Connection, error) {
	options.HostPort, options.Namespace = getenv("HYDRA_TEMPORAL_ADDRESS"), clusterNamespace(getenv)
	files := ClusterCredentials(getenv)
	key, name := getenv("HYDRA_TEMPORAL_API_KEY"), getenv("HYDRA_TEMPORAL_TLS_SERVER_NAME")
	if wanted, _ := strconv.ParseBool(getenv("HYDRA_TEMPORAL_TLS")); wanted || files != (Credentials{}) || key != "" || name != "" {
		secure, err := tlsConfig(files, name)
		if err != nil {
			return nil, fmt.Errorf("%w\n  check HYDRA_TEMPORAL_TLS_CA, HYDRA_TEMPORAL_TLS_CERT and HYDRA_TEMPORAL_TLS_KEY", err)
		}
		options.ConnectionOptions.TLS = secure
	}
	if key != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("no Temporal server answers at %s: %w\n  start it, or unset HYDRA_TEMPORAL_ADDRESS to use the embedded engine", options.HostPort, err)
	}
	if _, err := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace}); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot use the namespace %q at %s: %w\n  create it, or name another in HYDRA_TEMPORAL_NAMESPACE", options.Namespace, options.HostPort, err)
	}
	return &Connection{Client: c, Namespace: options.Namespace, release: func() {}}, nil
}

func tlsConfig(files Credentials, serverName string) (*tls.Config, error) {
	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if files.Cert != "" || files.Key != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot read the client certificate: %w", err)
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
