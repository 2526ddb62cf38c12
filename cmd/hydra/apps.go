package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func (a *app) appCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "app", Short: "Run the project's app in a sandbox with a desktop, and check its health",
		Example: "  hydra app run\n  hydra app watch --start 'npm run dev' --port 3000", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.appStartCommand(contract.AppValidate), a.appStartCommand(contract.AppWatch), a.appListCommand(), a.appOpenCommand(), a.appRemoveCommand())
	return cmd
}

func (a *app) appListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the app sandboxes", Example: "  hydra app ls --json", Args: arguments(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, err := a.service()
		if err != nil {
			return err
		}
		all, err := service.Apps(cmd.Context())
		switch {
		case err != nil:
			return err
		case a.json:
			return a.emit(all)
		case len(all) == 0:
			_, err = fmt.Fprintln(a.stdout, "there is no app sandbox")
			return err
		}
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tSTATE\tKIND\tREPOSITORY")
		for _, status := range all {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", status.ID, status.State, status.Kind, view.Safe(status.Repo))
		}
		return table.Flush()
	}
	return cmd
}

func (a *app) appOpenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "open APP|RUN", Short: "Print the links to a running app and its desktop, also for `hydra fix --app watch`",
		Example: "  hydra app open last", Args: arguments(1, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, err := a.service()
		if err != nil {
			return err
		}
		found, err := service.Home.FindApp(args[0])
		if run, noRun := service.Home.Find(args[0]); noRun == nil && (err != nil || !found.HasWorker()) {
			found, err = run, nil
		}
		if err != nil {
			return err
		}
		status, err := service.App(cmd.Context(), found)
		switch {
		case err != nil:
			return err
		case status.DesktopURL == "":
			return fmt.Errorf("%s shows no app now\n  wait for its first check, or start one with `hydra app watch`", found.ID)
		case a.json:
			return a.emit(status)
		}
		_, err = fmt.Fprint(a.stdout, links(status))
		return err
	}
	return cmd
}

func links(status runs.AppStatus) (text string) {
	if status.URL != "" {
		text = "  app      " + status.URL + "\n"
	}
	if status.DesktopURL != "" {
		text += "  desktop  " + status.DesktopURL + "\n"
	}
	return text
}

func (a *app) appRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rm APP", Short: "End an app sandbox, and delete its record", Example: "  hydra app rm last", Args: arguments(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, err := a.service()
		if err != nil {
			return err
		}
		found, err := service.Home.FindApp(args[0])
		if err == nil {
			err = service.RemoveApp(cmd.Context(), found)
		}
		switch {
		case err != nil:
			return err
		case a.json:
			return a.emit(map[string]string{"removed": found.ID})
		}
		_, err = fmt.Fprintln(a.stdout, "removed", found.ID)
		return err
	}
	return cmd
}
