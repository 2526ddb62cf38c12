package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/api"
	"hydranet/workers"
)

func serveCommand(t *terminal) *cobra.Command {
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
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		server := workers.Server{Service: service, Listen: listen, Log: t.log()}
		for _, name := range names {
			if role, err := mesh.ParseRole(name); err != nil {
				return err
			} else if !slices.Contains(server.Roles, role) {
				server.Roles = append(server.Roles, role)
			}
		}
		if len(names) > 0 && !mesh.Exists(service.Home) {
			t.say("--roles takes effect once there is a cluster: run `hydra cluster init`. Until then, the server does every step itself.")
		}
		return server.Serve(ctx, func(url string) error {
			return t.show(map[string]string{"url": url}, "serving at "+url+"; `hydra dashboard` opens it\n")
		})
	})
}

func joinCommand(t *terminal) *cobra.Command {
	var o mesh.NodeOptions
	var role string
	cmd := &cobra.Command{
		Use: "join --host HOST --pin PIN --role inference|sandbox", Short: "Make this machine a node of a cluster, and work for it until stopped",
		Long: "Enrol this machine with the command that `hydra cluster init` prints on the coordinator, and work for the cluster\n" +
			"until stopped. The node makes its own key and keeps its enrolment, so later starts need only --role.\n" +
			"An inference node calls models with its own variables and keys. A sandbox node takes work once it has passed its inspection.",
		Example: "  " + mesh.JoinTokenVariable + "=... hydra join --host 10.0.0.5:7443 --pin sha256:... --role sandbox\n  hydra join --role sandbox --capacity 8",
		Args:    arguments(0, 0),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&o.Invitation.Host, "host", "", "the coordinator's `ADDRESS`")
	cmd.Flags().StringVar(&o.Invitation.Pin, "pin", "", "the `FINGERPRINT` of the cluster's authority")
	cmd.Flags().StringVar(&role, "role", "", "the node's `ROLE`: inference or sandbox")
	cmd.Flags().StringVar(&o.Name, "name", "", "the node's `NAME` (default: from the machine's and the role)")
	cmd.Flags().IntVar(&o.Capacity, "capacity", 0, "take up to `N` attempts at once, on a sandbox node (default: one for each processor)")
	cmd.Flags().StringVar(&o.Listen, "listen", "127.0.0.1:0", "the `ADDRESS` of the node's own port, for health checks and hydra sandbox run --node")
	flags := config.Bind(cmd.Flags(), "model", "sandbox", "image")
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) (err error) {
		if role == "" {
			return usage(cmd, "--role is missing: add --role sandbox or --role inference")
		}
		if o.Role, err = mesh.ParseRole(role); err != nil {
			return err
		}
		if cmd.Flags().Changed("capacity") && (o.Capacity < 1 || o.Role != contract.RoleSandbox) {
			return usage(cmd, "--capacity takes 1 or more, and only on a sandbox node")
		}
		o.Invitation.Token, o.Logger = os.Getenv(mesh.JoinTokenVariable), t.log()
		return workers.Join(ctx, service, o, flags, func(name string) error {
			return t.show(map[string]any{"name": name, "role": o.Role}, fmt.Sprintf("joined as %s; Ctrl-C stops the node, and `hydra join --role %s` starts it again\n", name, o.Role))
		})
	})
}

// engineCommand is the child that other commands start.
func engineCommand() *cobra.Command {
	return &cobra.Command{
		Use: "engine", Short: "Run the embedded Temporal server until its last client has gone",
		Example: "  hydra engine", Hidden: true, Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := store.Locate(os.Getenv)
			if err != nil {
				return err
			}
			return runEngine(cmd.Context(), home)
		},
	}
}

// passwordProxyCommand is what docker-compose.yml runs in front of Temporal's UI.
func passwordProxyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "password-proxy LISTEN URL", Short: "Pass requests that carry HYDRA_UI_PASSWORD on to a server", Hidden: true, Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return api.ServeBehindPassword(cmd.Context(), args[0], args[1], os.Getenv("HYDRA_UI_PASSWORD"))
		},
	}
}
