package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/runs/engine"
	"hydranet/internal/text/shell"
)

func (a *app) clusterEnvCommand() *cobra.Command {
	var keep time.Duration
	env := &cobra.Command{
		Use: "env", Short: "Print the variables that Temporal's own CLI needs to connect",
		Long:    "Print the variables that Temporal's own CLI needs to connect, and keep the embedded engine up for it.\nIts port changes when it restarts; run this again then.",
		Example: "  eval \"$(hydra cluster env)\"\n  temporal workflow list --query \"HydraVerdict='failed'\"",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := a.service()
			if err != nil {
				return err
			}
			conn, err := service.Engine(cmd.Context())
			if err != nil {
				return err
			}
			address, name := a.getenv("HYDRA_TEMPORAL_ADDRESS"), a.getenv("HYDRA_TEMPORAL_TLS_SERVER_NAME")
			files := engine.ClusterCredentials(a.getenv)
			if address == "" {
				embedded := engine.FilesIn(service.Home.Dir)
				if err := embedded.KeepUntil(time.Now().Add(keep)); err != nil {
					return err
				}
				endpoint, _ := embedded.Running()
				address, name, files = endpoint.Address, engine.ServerName, embedded.Credentials(engine.Frontend, "client")
			}
			variables := map[string]string{
				"TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": conn.Namespace, "TEMPORAL_TLS_SERVER_NAME": name,
				"TEMPORAL_TLS":                     cmp.Or(map[bool]string{true: "true"}[files != engine.Credentials{}], a.getenv("HYDRA_TEMPORAL_TLS")),
				"TEMPORAL_TLS_SERVER_CA_CERT_PATH": files.Authority, "TEMPORAL_TLS_CLIENT_CERT_PATH": files.Cert, "TEMPORAL_TLS_CLIENT_KEY_PATH": files.Key,
			}
			maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
			if a.json {
				return a.emit(variables)
			}
			for _, name := range slices.Sorted(maps.Keys(variables)) {
				fmt.Fprintf(a.stdout, "export %s=%s\n", name, shell.Quote(variables[name]))
			}
			return nil
		},
	}
	durationFlag(env, &keep, "keep", time.Hour, "how long the embedded engine stays up without a hydra command")
	return env
}
