package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hydranet/internal/ui/view"
)

func (a *app) diffCommand() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use: "diff RUN", Short: "Print a run's patch: its fix, its best partial one, or its work so far",
		Example: "  hydra diff last | git apply\n  hydra diff last --at 1", Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, run, err := a.find(args)
			if err != nil {
				return err
			}
			switch diff, err := service.Diff(cmd.Context(), run, "", at); {
			case err != nil:
				return err
			case a.json:
				return a.emit(diff)
			case term.IsTerminal(int(os.Stdout.Fd())):
				view.Diff(a.stdout, diff.Text)
				return nil
			default:
				_, err := io.WriteString(a.stdout, diff.Patch)
				return err
			}
		},
	}
	cmd.Flags().StringVar(&at, "at", "", "another `CHECKPOINT`: a commit that hydra show lists, or an attempt's number")
	return cmd
}
