package main

import (
	"github.com/spf13/cobra"

	"hydranet/internal/ui/view"
)

func (a *app) showCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Print a run's post-mortem: attempts, scores, checkpoints, proof and cost",
		Example: "  hydra show last\n  hydra show last --markdown > report.md", Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, run, err := a.find(args)
			if err != nil {
				return err
			}
			switch report, err := service.Report(cmd.Context(), run); {
			case err != nil:
				return err
			case a.json:
				return a.emit(report)
			case markdown:
				view.Markdown(a.stdout, report)
			default:
				view.PostMortem(a.stdout, report)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print Markdown")
	return cmd
}
