package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func clusterCommand(t *terminal) *cobra.Command {
	return parent("cluster", "Make a cluster of several machines, manage its nodes, and reach its Temporal server", "  hydra cluster init --listen 0.0.0.0\n  hydra cluster status",
		clusterInitCommand(t), clusterStatusCommand(t), clusterTopCommand(t), clusterDrainCommand(t), clusterRevokeCommand(t), clusterEnvCommand(t))
}

func onCluster(cmd *cobra.Command, act func(context.Context, *mesh.Cluster, []string) error) *cobra.Command {
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		cluster, err := mesh.Open(service.Home)
		if err != nil {
			return err
		}
		return act(ctx, cluster, args)
	})
}

func clusterInitCommand(t *terminal) *cobra.Command {
	var listen, host string
	cmd := &cobra.Command{
		Use: "init", Short: "Make this machine a coordinator, and print the command that joins a node to it",
		Long: "Make the cluster's certificate authority and tokens, and print the command that joins a node.\n" +
			"Run it again to see that command, or to change an address; the authority and the nodes stay.",
		Example: "  hydra cluster init\n  hydra cluster init --listen 0.0.0.0:7443 --host build.example.org", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDRESS` on which hydra serve waits for nodes (default: 127.0.0.1:"+mesh.DefaultPort+")")
	cmd.Flags().StringVar(&host, "host", "", "the `ADDRESS` that nodes dial, if it is another")
	return inHome(cmd, func(_ context.Context, service *runs.Service, _ []string) error {
		cluster, err := mesh.Init(service.Home, listen, host)
		if err != nil {
			return err
		}
		settings, err := cluster.Settings()
		if err != nil {
			return err
		} else if !t.json {
			t.progress(view.HowToJoin(settings.Listen))
		}
		join := cluster.JoinCommand(settings)
		return t.show(map[string]string{"join_command": join, "listen": settings.Listen, "host": settings.Host, "pin": cluster.Pin()}, join+"\n")
	})
}

func clusterStatusCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List each node's role, health, load and model", Example: "  hydra cluster status --json", Args: arguments(0, 0)}
	return onCluster(cmd, func(_ context.Context, cluster *mesh.Cluster, _ []string) error {
		nodes, err := cluster.Nodes()
		if err != nil {
			return err
		}
		serving := cluster.Serving()
		if !serving {
			t.say("the coordinator is not serving, so no node can work: start `hydra serve`")
		}
		return t.list(map[string]any{"serving": serving, "nodes": nodes}, view.Nodes(nodes), "no node has joined; `hydra cluster init` prints the command")
	})
}

func clusterTopCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "top NODE", Short: "Follow the CPU, memory and disk I/O of a node's sandboxes, every second",
		Example: "  hydra cluster top builder-sandbox", Args: arguments(1, 1),
	}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		remote, err := mesh.Dial(service.Home, args[0])
		if err != nil {
			return err
		}
		defer remote.Close()
		return remote.Watch(ctx, func(now contract.Telemetry) error {
			remote.Telemetry, remote.LastSeen = now, time.Now().UTC()
			return t.show(remote.Node, view.Nodes([]contract.Node{remote.Node})+"\n")
		})
	})
}

func clusterDrainCommand(t *terminal) *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use: "drain NODE", Short: "Move a node's attempts elsewhere, and give it no more",
		Long: "Let a node finish its steps in flight, move its attempts to other nodes, and give it no more. The command returns\n" +
			"when the node is empty; Ctrl-C stops only the waiting. A node stays drained, also across restarts, until --undo.",
		Example: "  hydra cluster drain builder-sandbox\n  hydra cluster drain builder-sandbox --undo", Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "give the node work again")
	return onCluster(cmd, func(ctx context.Context, cluster *mesh.Cluster, args []string) error {
		if err := cluster.Drain(args[0], !undo); err != nil {
			return err
		}
		node, err := cluster.AwaitDrained(ctx, args[0], t.progress)
		return showNode(t, node, err)
	})
}

func clusterRevokeCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke NODE", Short: "Shut a node out at once, and for good",
		Long: "Refuse a node's certificate from now on. Its attempts go on elsewhere. The join token is replaced too, so that the\n" +
			"node cannot enrol again; other nodes are not affected, and `hydra cluster init` prints the new join command.",
		Example: "  hydra cluster revoke builder-sandbox", Args: arguments(1, 1),
	}
	return onCluster(cmd, func(_ context.Context, cluster *mesh.Cluster, args []string) error {
		if err := cluster.Revoke(args[0]); err != nil {
			return err
		}
		t.say("the join command has changed; `hydra cluster init` prints the new one")
		node, err := cluster.Node(args[0])
		return showNode(t, node, err)
	})
}

func showNode(t *terminal, node contract.Node, err error) error {
	if err != nil {
		return err
	}
	return t.show(node, fmt.Sprintf("%s is %s\n", node.Name, node.State))
}

func clusterEnvCommand(t *terminal) *cobra.Command {
	var keep time.Duration
	cmd := &cobra.Command{
		Use: "env", Short: "Print the variables that Temporal's own CLI needs to connect",
		Long:    "Print the variables that Temporal's own CLI needs to connect, and keep the embedded engine up for it.\nIts port changes when it restarts; run this again then.",
		Example: "  eval \"$(hydra cluster env)\"\n  temporal workflow list --query \"HydraVerdict='failed'\"",
		Args:    arguments(0, 0),
	}
	durationFlag(cmd, &keep, "keep", time.Hour, "how long the embedded engine stays up without a hydra command")
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		conn, err := service.Engine(ctx)
		if err != nil {
			return err
		}
		variables, err := conn.Variables(service.Home.Dir, os.Getenv, keep)
		if err != nil {
			return err
		}
		return t.show(variables, view.Exports(variables))
	})
}
