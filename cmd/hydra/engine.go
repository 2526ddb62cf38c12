package main

import (
	"github.com/spf13/cobra"

	"hydranet/internal/runs/store"
)

// engineCommand is the child that other commands start.
func (a *app) engineCommand() *cobra.Command {
	return &cobra.Command{
		Use: "engine", Short: "Run the embedded Temporal server until its last client has gone",
		Example: "  hydra engine", Hidden: true, Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := store.Locate(a.getenv)
			if err != nil {
				return err
			}
			return runEngine(cmd.Context(), home)
		},
	}
}
