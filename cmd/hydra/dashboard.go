package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/api"
	"hydranet/workers"
)

func dashboardCommand(t *terminal) *cobra.Command {
	var listen string
	var noOpen bool
	cmd := &cobra.Command{
		Use: "dashboard [RUN]", Short: "Watch, steer and replay runs in the browser",
		Long: "Open the War Room, signed in as an admin, and print a link that signs in once.\n" +
			"It uses the `hydra serve` that is running. If there is none, it serves until Ctrl-C.",
		Example: "  hydra dashboard\n  hydra dashboard last\n  hydra dashboard --no-open --listen 127.0.0.1:7420", Args: arguments(0, 1),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDRESS` to serve at, as for hydra serve")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		page := "/"
		if len(args) == 1 {
			run, err := service.Home.Find(args[0])
			if page = "/runs/" + run.ID; err != nil {
				return err
			}
		}
		return withServer(ctx, t, service, listen, func(url string) (stay bool, err error) {
			link, err := signIn(t, service.Home, url+page, !noOpen)
			if err != nil {
				return false, err
			} else if !t.json {
				t.say("This link signs in once, within %.0f minutes:", api.TicketLife.Minutes())
			}
			return true, t.show(map[string]string{"url": url, "link": link}, link+"\n")
		})
	})
}

// withServer calls use with the address of the home's server. If this process has to be that server, it goes on
// serving afterwards, unless use says otherwise.
func withServer(ctx context.Context, t *terminal, service *runs.Service, listen string, use func(url string) (stay bool, err error)) error {
	return workers.Server{Service: service, Listen: listen, Log: t.log()}.Use(ctx, func(url string, serveOn func()) error {
		stay, err := use(url)
		if stay && serveOn != nil && ctx.Err() == nil {
			t.say("serving at %s until Ctrl-C", url)
			serveOn()
		}
		return err
	})
}

// signIn returns a link that opens page as an admin, once. With open, it also sends the browser there.
func signIn(t *terminal, home *store.Home, page string, open bool) (string, error) {
	if open {
		if err := api.Browse(home, page, os.Getenv("BROWSER")); err != nil {
			t.say("no browser was opened: %v\n  open the link yourself, or name your browser in BROWSER", err)
		}
	}
	return api.SignInLink(home, page)
}

func dashboardTokenCommand(t *terminal) *cobra.Command {
	var role, name string
	var life time.Duration
	var revoke bool
	cmd := &cobra.Command{
		Use: "dashboard-token --role viewer|operator|admin", Short: "Make an expiring token for the dashboard and the API",
		Long: "Make an expiring token for the dashboard and the API. A viewer reads. An operator also starts, steers and forks runs.\n" +
			"An admin may also give a run the settings that reach beyond its sandbox, such as secret, setup and apply,\n" +
			"and is alone in steering or forking a run that has a secret.",
		Example: "  hydra dashboard-token --role viewer --expires 8h\n  hydra dashboard-token --revoke-all", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&role, "role", string(api.Viewer), "the `ROLE`: viewer, operator or admin")
	durationFlag(cmd, &life, "expires", api.DefaultLife, "how long the token lasts")
	cmd.Flags().StringVar(&name, "name", "", "the `NAME` that a run's history gives the holder's signals")
	cmd.Flags().BoolVar(&revoke, "revoke-all", false, "make no token, and end all that have been made, and every app's link")
	return inHome(cmd, func(_ context.Context, service *runs.Service, _ []string) error {
		tokens := api.TokensOf(service.Home)
		if life < time.Second {
			return usage(cmd, fmt.Sprintf("--expires cannot be %s: give a second or more, such as 8h", life))
		} else if revoke {
			if err := errors.Join(tokens.Revoke(), service.Home.RevokeLinks()); err != nil {
				return err
			}
			return t.list(map[string]bool{"revoked": true}, "", "every token and every app's link is revoked, and every page signed out; `hydra app open` prints a new link")
		}
		session, err := tokens.Session(api.Role(role), name, life)
		if err != nil {
			return err
		}
		return t.show(session, session.Token+"\n")
	})
}
