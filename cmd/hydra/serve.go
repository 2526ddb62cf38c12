package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/api"
	"hydranet/workers"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	var names []string
	cmd := &cobra.Command{
		Use: "serve", Short: "Be the long-lived worker, for the dashboard and for other machines",
		Long: "Serve the API, the dashboard and Prometheus's metrics, and work on the runs that are left with the server, also after\n" +
			"a restart. After `hydra cluster init` it is the coordinator too: while it runs, new runs use the cluster's nodes.",
		Example: "  hydra serve\n  hydra serve --roles inference", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDRESS` of the API and the dashboard (default: 127.0.0.1, on the port of the last time)")
	cmd.Flags().StringSliceVar(&names, "roles", nil, "also be a node of the cluster, with these `ROLES`: inference, sandbox or inference,sandbox")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var roles []contract.Role
		for _, name := range names {
			if role, err := mesh.ParseRole(name); err != nil {
				return err
			} else if !slices.Contains(roles, role) {
				roles = append(roles, role)
			}
		}
		return a.serve(cmd.Context(), listen, roles)
	}
	return cmd
}

// serve runs until life ends, which is no error.
func (a *app) serve(life context.Context, listen string, roles []contract.Role) (err error) {
	defer func() {
		if life.Err() != nil {
			err = nil
		}
	}()
	service, err := a.service()
	if err != nil {
		return err
	}
	home := service.Home
	unlock, err := home.LockServer()
	if errors.Is(err, store.ErrBusy) {
		running, _ := home.Server()
		return fmt.Errorf("`hydra serve` already runs for %s, as process %d\n  use that one, or stop it first", home.Dir, running.PID)
	} else if err != nil {
		return err
	}
	defer unlock()
	defer a.diagnostics.keepIn(home.ServerPath("worker.log"))()
	listener, err := listenAgain(listen, home.LastServer().URL)
	if err != nil {
		return err
	}
	defer listener.Close()
	conn, err := service.Engine(life)
	if err != nil {
		return err
	}
	refusals := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "hydra_security_refusals_total", Help: "Callers that the cluster's port has turned away."}, []string{"reason"})
	handler, err := routes(service, listener.Addr().String(), refusals)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(life)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	group.Go(func() error { workers.Host(ctx, service); return server.Close() })
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error { return workers.RunSchedules(ctx, service) })
	coordinator := mesh.Coordinator{Home: home, Engine: conn, Logger: a.log(), Refused: func(reason string) { refusals.WithLabelValues(reason).Inc() }}
	group.Go(func() error {
		return coordinator.Serve(ctx, func() {
			group.Go(func() error { return a.announce("http://" + listener.Addr().String()) })
		})
	})
	if len(roles) > 0 && !mesh.Exists(home) {
		a.say("--roles takes effect once there is a cluster: run `hydra cluster init`. Until then, the server does every step itself.")
	}
	for _, role := range roles {
		group.Go(func() error { return a.beOwnNode(ctx, role) })
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// listenAgain prefers the loopback port of the last time, so that an open dashboard finds its server again.
func listenAgain(address, lastURL string) (net.Listener, error) {
	if last := strings.TrimPrefix(lastURL, "http://"); address == "" && strings.HasPrefix(last, "127.0.0.1:") {
		if listener, err := net.Listen("tcp", last); err == nil {
			return listener, nil
		}
	}
	listener, err := net.Listen("tcp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("%w\n  give --listen a free address of this machine, such as 127.0.0.1:7080", err)
	}
	return listener, nil
}

func routes(service *runs.Service, address string, refusals prometheus.Collector) (http.Handler, error) {
	nodes := mesh.Overview(service.Home)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		refusals, mesh.NodeMetrics(nodes), runs.Metrics{Service: service})
	return api.New(api.Options{
		Runs: service, Nodes: nodes, SignalWorker: workers.SignalOnly, Listen: address,
		Metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}),
	})
}

func (a *app) announce(url string) error {
	if err := a.opened.Home.AnnounceServer(url); err != nil {
		return err
	}
	if a.json {
		return a.emit(map[string]string{"url": url})
	}
	_, err := fmt.Fprintf(a.stdout, "serving at %s; `hydra dashboard` opens it\n", url)
	return err
}

// beOwnNode joins the coordinator's own cluster, as any other machine would. Without a cluster, the server does every step itself.
func (a *app) beOwnNode(ctx context.Context, role contract.Role) error {
	cluster, err := a.cluster()
	for ; errors.Is(err, mesh.ErrNoCluster) && ctx.Err() == nil; cluster, err = a.cluster() {
		time.Sleep(200 * time.Millisecond)
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	invitation, err := cluster.OwnInvitation(role)
	if err == nil {
		err = a.beNode(ctx, mesh.NodeOptions{Role: role, Invitation: invitation}, nil, func(string) error { return nil })
	}
	// The other nodes still need their coordinator.
	if err != nil && ctx.Err() == nil {
		a.log().Error("this machine is no longer a node", "role", role, "error", err)
	}
	return nil
}
