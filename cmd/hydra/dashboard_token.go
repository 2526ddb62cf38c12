package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/ui/api"
)

func (a *app) dashboardTokenCommand() *cobra.Command {
	var role, name string
	var life time.Duration
	var revoke bool
	cmd := &cobra.Command{
		Use: "dashboard-token --role viewer|operator|admin", Short: "Make an expiring token for the dashboard and the API",
		Long: "Make an expiring token for the dashboard and the API. A viewer reads. An operator also starts, steers and forks runs.\n" +
			"An admin may also give a run the settings that reach beyond its sandbox, such as secret, setup and apply,\n" +
			"and is alone in steering or forking a run that has a secret.",
		Example: "  hydra dashboard-token --role viewer --expires 8h\n  hydra dashboard-token --revoke-all", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if life < time.Second {
				return usage(cmd, fmt.Sprintf("--expires cannot be %s: give a second or more, such as 8h", life))
			}
			service, err := a.service()
			if err != nil {
				return err
			}
			tokens := api.TokensOf(service.Home)
			if revoke {
				if err := errors.Join(tokens.Revoke(), service.Home.RevokeLinks()); err != nil {
					return err
				}
				if a.json {
					return a.emit(map[string]bool{"revoked": true})
				}
				a.say("every token and every app's link is revoked, and every page signed out; `hydra app open` prints a new link")
				return nil
			}
			grant := api.Grant{Role: api.Role(role), Name: name, Expires: time.Now().Add(life).UTC().Truncate(time.Second)}
			token, err := tokens.Make(grant)
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(api.Session{Token: token, Role: grant.Role, Expires: grant.Expires})
			}
			_, err = fmt.Fprintln(a.stdout, token)
			return err
		},
	}
	cmd.Flags().StringVar(&role, "role", string(api.Viewer), "the `ROLE`: viewer, operator or admin")
	durationFlag(cmd, &life, "expires", api.DefaultLife, "how long the token lasts")
	cmd.Flags().StringVar(&name, "name", "", "the `NAME` that a run's history gives the holder's signals")
	cmd.Flags().BoolVar(&revoke, "revoke-all", false, "make no token, and end all that have been made, and every app's link")
	return cmd
}
