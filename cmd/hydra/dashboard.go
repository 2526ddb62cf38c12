package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/ui/api"
)

func (a *app) dashboardCommand() *cobra.Command {
	var listen string
	var noOpen bool
	cmd := &cobra.Command{
		Use: "dashboard [RUN]", Short: "Watch, steer and replay runs in the browser",
		Long: "Open the War Room, signed in as an admin, and print a link that signs in once.\n" +
			"It uses the `hydra serve` that is running. If there is none, it serves until Ctrl-C.",
		Example: "  hydra dashboard\n  hydra dashboard last\n  hydra dashboard --no-open --listen 127.0.0.1:7420", Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			page := "/"
			if len(args) == 1 {
				_, run, err := a.find(args)
				if err != nil {
					return err
				}
				page = "/runs/" + run.ID
			}
			site, err := a.site(cmd.Context(), listen)
			if err != nil {
				return err
			}
			defer site.stop()
			link, err := a.signIn(cmd.Context(), site.url+page, !noOpen)
			if err != nil {
				return err
			}
			if a.json {
				err = a.emit(map[string]string{"url": site.url, "link": link})
			} else {
				a.say("This link signs in once, within %.0f minutes:", api.TicketLife.Minutes())
				_, err = fmt.Fprintln(a.stdout, link)
			}
			if err != nil {
				return err
			}
			return site.wait(a)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDRESS` to serve at, as for hydra serve")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return cmd
}

// site is the home's server. It has a life only if this process is that server.
type site struct {
	url    string
	life   context.Context
	stop   func()
	result error
}

// site finds the home's server, or starts one in this process.
func (a *app) site(ctx context.Context, listen string) (*site, error) {
	service, err := a.service()
	if err != nil {
		return nil, err
	}
	if server, up := service.Home.Server(); up && listen != "" && server.URL != "http://"+listen {
		return nil, fmt.Errorf("`hydra serve` already runs at %s\n  leave out --listen, or stop it first", server.URL)
	} else if up {
		return &site{url: server.URL, stop: func() {}}, nil
	}
	quiet := &app{stdout: io.Discard, stderr: a.stderr, getenv: a.getenv, opened: service}
	life, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	s := &site{life: life, stop: func() { cancel(); <-ended }}
	go func() { s.result = quiet.serve(life, listen, nil); cancel(); close(ended) }()
	for ; life.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if server, up := service.Home.Server(); up {
			s.url = server.URL
			return s, nil
		}
	}
	s.stop()
	return nil, cmp.Or(s.result, errors.New("the server stopped before it was ready"))
}

// wait serves until Ctrl-C, if this process is the server.
func (s *site) wait(a *app) error {
	if s.life == nil {
		return nil
	}
	if s.life.Err() == nil {
		a.say("serving at %s until Ctrl-C", s.url)
	}
	<-s.life.Done()
	s.stop()
	return s.result
}
