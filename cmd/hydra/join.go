package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/workers"
)

func (a *app) joinCommand() *cobra.Command {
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if role == "" {
			return usage(cmd, "--role is missing: add --role sandbox or --role inference")
		}
		if o.Role, err = mesh.ParseRole(role); err != nil {
			return err
		}
		if cmd.Flags().Changed("capacity") && (o.Capacity < 1 || o.Role != contract.RoleSandbox) {
			return usage(cmd, "--capacity takes 1 or more, and only on a sandbox node")
		}
		o.Invitation.Token = a.getenv(mesh.JoinTokenVariable)
		return a.beNode(cmd.Context(), o, flags, func(name string) error {
			if a.json {
				return a.emit(map[string]any{"name": name, "role": o.Role})
			}
			_, err := fmt.Fprintf(a.stdout, "joined as %s; Ctrl-C stops the node, and `hydra join --role %s` starts it again\n", name, o.Role)
			return err
		})
	}
	return cmd
}

// log is for what a long-lived process has to tell its operator.
func (a *app) log() *slog.Logger { return slog.New(slog.NewTextHandler(a.stderr, nil)) }

// beNode works for a cluster until ctx ends. Of the options it fills in what the home and its settings say.
func (a *app) beNode(ctx context.Context, o mesh.NodeOptions, flags *config.Flags, joined func(name string) error) error {
	settings, err := a.settings(workspace.Origin{}, flags)
	if err != nil {
		return err
	}
	service, err := a.service()
	if err != nil {
		return err
	}
	o.Home, o.Getenv, o.Logger = service.Home, a.getenv, a.log()
	o.Backend, o.Image, o.Model = settings.Sandbox, settings.Image, settings.Model
	node, err := mesh.Join(ctx, o)
	if err != nil {
		return err
	}
	defer node.Close()
	if err := joined(node.Enrolled()); err != nil {
		return err
	}
	if a.diagnostics.file.Load() == nil {
		defer a.diagnostics.keepIn(node.Path("worker.log"))()
	}
	return workers.RunNode(ctx, node, service.Logger)
}
