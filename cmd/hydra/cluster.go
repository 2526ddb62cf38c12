package main

import (
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/ui/view"
)

func (a *app) clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster", Short: "Make a cluster of several machines, manage its nodes, and reach its Temporal server",
		Example: "  hydra cluster init --listen 0.0.0.0\n  hydra cluster status", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.clusterInitCommand(), a.clusterStatusCommand(), a.clusterTopCommand(), a.clusterDrainCommand(), a.clusterRevokeCommand(), a.clusterEnvCommand())
	return cmd
}

func (a *app) cluster() (*mesh.Cluster, error) {
	service, err := a.service()
	if err != nil {
		return nil, err
	}
	return mesh.Open(service.Home)
}

func (a *app) clusterInitCommand() *cobra.Command {
	var listen, host string
	cmd := &cobra.Command{
		Use: "init", Short: "Make this machine a coordinator, and print the command that joins a node to it",
		Long: "Make the cluster's certificate authority and tokens, and print the command that joins a node.\n" +
			"Run it again to see that command, or to change an address; the authority and the nodes stay.",
		Example: "  hydra cluster init\n  hydra cluster init --listen 0.0.0.0:7443 --host build.example.org", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDRESS` on which hydra serve waits for nodes (default: 127.0.0.1:"+mesh.DefaultPort+")")
	cmd.Flags().StringVar(&host, "host", "", "the `ADDRESS` that nodes dial, if it is another")
	cmd.RunE = func(*cobra.Command, []string) error {
		service, err := a.service()
		if err != nil {
			return err
		}
		cluster, err := mesh.Init(service.Home, listen, host)
		if err != nil {
			return err
		}
		settings, err := cluster.Settings()
		if err != nil {
			return err
		}
		join := cluster.JoinCommand(settings)
		if a.json {
			return a.emit(map[string]string{"join_command": join, "listen": settings.Listen, "host": settings.Host, "pin": cluster.Pin()})
		}
		a.say("While `hydra serve` runs here, it waits for nodes on %s.", settings.Listen)
		if name, _, _ := net.SplitHostPort(settings.Listen); net.ParseIP(name).IsLoopback() {
			a.say("Only this machine can reach that; for others, run `hydra cluster init --listen 0.0.0.0`.")
		}
		a.say("On each node, run this with --role sandbox or --role inference. Keep it secret: it admits any machine.\n")
		_, err = fmt.Fprintln(a.stdout, join)
		return err
	}
	return cmd
}

func (a *app) clusterStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "List each node's role, health, load and model", Example: "  hydra cluster status --json", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			cluster, err := a.cluster()
			if err != nil {
				return err
			}
			nodes, err := cluster.Nodes()
			if err != nil {
				return err
			}
			serving := mesh.Serving(a.opened.Home)
			if !serving {
				a.say("the coordinator is not serving, so no node can work: start `hydra serve`")
			}
			if a.json {
				return a.emit(map[string]any{"serving": serving, "nodes": nodes})
			}
			if len(nodes) == 0 {
				a.say("no node has joined; `hydra cluster init` prints the command")
				return nil
			}
			return view.Nodes(a.stdout, nodes)
		},
	}
}

func (a *app) clusterTopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "top NODE", Short: "Follow the CPU, memory and disk I/O of a node's sandboxes, every second",
		Example: "  hydra cluster top builder-sandbox", Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := a.service()
			if err != nil {
				return err
			}
			remote, err := mesh.Dial(service.Home, args[0])
			if err != nil {
				return err
			}
			defer remote.Close()
			return remote.Watch(cmd.Context(), func(t contract.Telemetry) error {
				if remote.Telemetry, remote.LastSeen = t, time.Now().UTC(); a.json {
					return a.emit(remote.Node)
				}
				defer fmt.Fprintln(a.stdout)
				return view.Nodes(a.stdout, []contract.Node{remote.Node})
			})
		},
	}
}

func (a *app) clusterDrainCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use: "drain NODE", Short: "Move a node's attempts elsewhere, and give it no more",
		Long: "Let a node finish its steps in flight, move its attempts to other nodes, and give it no more. The command returns\n" +
			"when the node is empty; Ctrl-C stops only the waiting. A node stays drained, also across restarts, until --undo.",
		Example: "  hydra cluster drain builder-sandbox\n  hydra cluster drain builder-sandbox --undo", Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "give the node work again")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		if err := cluster.Drain(args[0], !undo); err != nil {
			return err
		}
		node, err := cluster.Node(args[0])
		if node.State == contract.NodeDraining {
			a.say("waiting for %s to finish its steps in flight", node.Name)
		}
		if node.State == contract.NodeDown {
			a.say("this takes effect when %s is back", node.Name)
		}
		for ; err == nil && node.State == contract.NodeDraining; node, err = cluster.Node(args[0]) {
			if time.Sleep(100 * time.Millisecond); cmd.Context().Err() != nil {
				return cmd.Context().Err()
			}
		}
		return a.showNode(node, err)
	}
	return cmd
}

func (a *app) clusterRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke NODE", Short: "Shut a node out at once, and for good",
		Long: "Refuse a node's certificate from now on. Its attempts go on elsewhere. The join token is replaced too, so that the\n" +
			"node cannot enrol again; other nodes are not affected, and `hydra cluster init` prints the new join command.",
		Example: "  hydra cluster revoke builder-sandbox", Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			cluster, err := a.cluster()
			if err != nil {
				return err
			}
			if err := cluster.Revoke(args[0]); err != nil {
				return err
			}
			a.say("the join command has changed; `hydra cluster init` prints the new one")
			return a.showNode(cluster.Node(args[0]))
		},
	}
}

func (a *app) showNode(node contract.Node, err error) error {
	if err != nil {
		return err
	}
	if a.json {
		return a.emit(node)
	}
	_, err = fmt.Fprintf(a.stdout, "%s is %s\n", node.Name, node.State)
	return err
}
