package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hydranet/internal/api"
	"hydranet/internal/contract"
	"hydranet/internal/store"
	"hydranet/workers"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use: "serve", Short: "Be the long-lived worker, for the dashboard and for other machines",
		Example: "  hydra serve", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), listen) },
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "the `ADDRESS` of the API and the dashboard")
	return cmd
}

func (a *app) serve(ctx context.Context, listen string) error {
	service, err := a.service()
	if err != nil {
		return err
	}
	unlock, err := service.Home.LockServer()
	if errors.Is(err, store.ErrBusy) {
		return fmt.Errorf("`hydra serve` already runs for %s\n  use that one, or stop it first", service.Home.Dir)
	} else if err != nil {
		return err
	}
	defer unlock()
	if _, err := service.Engine(ctx); err != nil {
		return err
	}
	handler, err := api.New(api.Options{Runs: service, Nodes: func() ([]contract.Node, error) { return []contract.Node{}, nil }, Metrics: http.NotFoundHandler()})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("%w\n  pass another address with --listen", err)
	}
	url := "http://" + listener.Addr().String()
	if err := service.Home.AnnounceServer(url); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	group.Go(func() error { workers.Host(ctx, service); return server.Close() })
	group.Go(func() error { return server.Serve(listener) })
	if a.json {
		_ = a.emit(map[string]string{"url": url})
	} else {
		fmt.Fprintln(a.stdout, "serving at", url)
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
