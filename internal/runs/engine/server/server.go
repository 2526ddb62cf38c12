// Package server runs the real Temporal server on a SQLite file. It is the only package that
// imports it, so that only the hydra binary pays for linking it.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"

	"hydranet/internal/fault"
	"hydranet/internal/runs/engine"
)

// linger lets a command that follows another find the engine still up.
const linger = 3 * time.Second

var services = []primitives.ServiceName{
	primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
}

// Run serves until the last client has gone or ctx ends, and the process must then exit. It returns
// at once if another engine serves the home. There is no orderly stop: every commit is already
// synced, and the engine has to survive kill -9 anyway.
func Run(ctx context.Context, home string) error {
	files := engine.FilesIn(home)
	if err := files.EnsureCredentials(); err != nil {
		return err
	}
	// A client that looks whether an engine runs holds this lock for a moment.
	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	lock := files.EngineLock()
	if _, err := lock.TryLockContext(brief, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	held = append(held, lock)
	files.Withdraw()
	defer files.Withdraw()

	// The server's own workers would otherwise hash the whole binary at every start.
	worker.SetBinaryChecksum("hydra")
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	logger := newWatchdog(log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error"})))
	if logger.watch(ctx, files, stop); ctx.Err() != nil {
		return files.KnownDamage()
	}
	database, err := openDatabase(files)
	if err != nil {
		return err
	}
	ports, err := freePorts()
	if err != nil {
		return err
	}
	hosts := map[primitives.ServiceName]static.Hosts{}
	var names []string
	for _, service := range services {
		hosts[service], names = static.SingleLocalHost(address(ports[service])), append(names, string(service))
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(configure(files, database, ports)),
		temporal.ForServices(names),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithLogger(logger),
		// Whoever holds a client certificate may do everything.
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	)
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	if err := files.Announce(engine.Endpoint{PID: os.Getpid(), Address: address(ports[primitives.FrontendService])}); err != nil {
		return err
	}
	waitUntilIdle(ctx, files)
	return files.KnownDamage()
}

// held keeps locks from the garbage collector, which would close them, until the process exits.
var held []any

// waitUntilIdle returns holding the clients' lock, so a new client waits and then starts a new engine.
func waitUntilIdle(ctx context.Context, files engine.Files) {
	clients := files.ClientsLock()
	held = append(held, clients)
	for lastUsed := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
		if _, err := os.Stat(files.Path(engine.DatabaseFile)); err != nil {
			return
		}
		idle, _ := clients.TryLock()
		if !idle || files.Kept() {
			lastUsed = time.Now()
		}
		if time.Since(lastUsed) > linger {
			return
		}
		_ = clients.Unlock()
	}
}

func freePorts() (map[primitives.ServiceName]int, error) {
	ports := map[primitives.ServiceName]int{}
	for _, service := range services {
		listener, err := net.Listen("tcp", address(0))
		if err != nil {
			return nil, fault.New("cannot listen on loopback: %w", err).Remedy("bring the loopback interface up")
		}
		defer listener.Close() // held to the end, so that the ports differ
		ports[service] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

func address(port int) string { return fmt.Sprintf("%s:%d", loopback, port) }
