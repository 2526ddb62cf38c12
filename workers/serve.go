package workers

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/api"
)

// Server is `hydra serve`: the API, the worker of the runs and schedules that are left with it, and a cluster's coordinator.
type Server struct {
	*runs.Service
	// Listen is the API's address. If it is empty, a port of loopback is chosen.
	Listen string
	// Roles make this machine a node of its own cluster too.
	Roles []contract.Role
	// Log is for the operator.
	Log *slog.Logger
}

// Serve runs until life ends, which is no error. It calls ready once it answers.
func (s Server) Serve(life context.Context, ready func(url string) error) (err error) {
	defer func() {
		if life.Err() != nil {
			err = nil
		}
	}()
	unlock, err := s.Home.LockServer()
	if errors.Is(err, store.ErrBusy) {
		running, _ := s.Home.Server()
		return fault.New("`hydra serve` already runs for %s, as process %d", s.Home.Dir, running.PID).Remedy("use that one, or stop it first")
	} else if err != nil {
		return err
	}
	defer unlock()
	if err := s.Home.CheckOwner(life); err != nil {
		return err
	}
	_, stop := s.KeepLog(s.Home.ServerPath("worker.log"))
	defer stop()
	listener, err := s.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	conn, err := s.Engine(life)
	if err != nil {
		return err
	}
	refusals := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "hydra_security_refusals_total", Help: "Callers that the cluster's port has turned away."}, []string{"reason"})
	handler, err := api.New(s.Service, SignalOnly(s.Service), listener.Addr().String(), refusals)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(life)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	group.Go(func() error { hostRuns(ctx, s.Service, conn.Backlog); return server.Close() })
	group.Go(func() error { return server.Serve(listener) })
	go s.Upkeep.Maintain(ctx)
	group.Go(func() error { return runSchedules(ctx, s.Service) })
	group.Go(func() error { return s.keepSaved(ctx) })
	announce := func() error {
		url := "http://" + listener.Addr().String()
		if err := s.Home.AnnounceServer(url); err != nil {
			return err
		}
		return ready(url)
	}
	coordinator := mesh.Coordinator{Home: s.Home, Engine: conn, Logger: s.Log, Refused: func(reason string) { refusals.WithLabelValues(reason).Inc() }}
	group.Go(func() error { return coordinator.Serve(ctx, func() { group.Go(announce) }) })
	for _, role := range s.Roles {
		group.Go(func() error { return s.beOwnNode(ctx, role) })
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// listen prefers the loopback port of the last time, so that an open dashboard finds its server again.
func (s Server) listen() (net.Listener, error) {
	if last := strings.TrimPrefix(s.Home.LastServer().URL, "http://"); s.Listen == "" && strings.HasPrefix(last, "127.0.0.1:") {
		if listener, err := net.Listen("tcp", last); err == nil {
			return listener, nil
		}
	}
	listener, err := net.Listen("tcp", cmp.Or(s.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, fault.With(err, "give --listen a free address of this machine, such as 127.0.0.1:7080")
	}
	return listener, nil
}

// beOwnNode joins the coordinator's own cluster, as any other machine would. Without a cluster, the server does every step itself.
func (s Server) beOwnNode(ctx context.Context, role contract.Role) error {
	cluster, err := mesh.Open(s.Home)
	for ; errors.Is(err, mesh.ErrNoCluster) && ctx.Err() == nil; cluster, err = mesh.Open(s.Home) {
		pause(ctx, 200*time.Millisecond)
	}
	if err != nil {
		return err
	}
	invitation, err := cluster.OwnInvitation(role)
	if err == nil {
		err = Join(ctx, s.Service, mesh.NodeOptions{Role: role, Invitation: invitation, Logger: s.Log}, nil, func(string) error { return nil })
	}
	// The other nodes still need their coordinator.
	if err != nil && ctx.Err() == nil {
		s.Log.Error("this machine is no longer a node", "role", role, "error", err)
	}
	return nil
}

// Use calls use with the address of the home's server. If none runs, this process is that server until use returns.
// stay is nil unless this process is the server, and then blocks until ctx ends.
func (s Server) Use(ctx context.Context, use func(url string, stay func()) error) error {
	if running, up := s.Home.Server(); up && s.Listen != "" && running.URL != "http://"+s.Listen {
		return fault.New("`hydra serve` already runs at %s", running.URL).Remedy("leave out --listen, or stop it first")
	} else if up {
		return use(running.URL, nil)
	}
	life, stop := context.WithCancel(ctx)
	defer stop()
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- s.Serve(life, func(url string) error { ready <- url; return nil }); stop() }()
	select {
	case err := <-ended:
		return cmp.Or(err, errors.New("the server stopped before it was ready"))
	case url := <-ready:
		err := use(url, func() { <-life.Done() })
		stop()
		return cmp.Or(<-ended, err)
	}
}
