package main

import (
	"os"

	"github.com/spf13/cobra"

	"hydranet/internal/code/workspace"
	"hydranet/internal/ui/mcp"
)

func mcpCommand() *cobra.Command {
	var repo string
	cmd := &cobra.Command{
		Use: "mcp", Short: "Offer verify, search, the sandbox and runs to a coding agent, over MCP",
		Long:    "Serve the Model Context Protocol on standard input and output. Your agent starts this command by itself.",
		Example: "  claude mcp add hydra -- hydra mcp", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := workspace.Inspect(cmd.Context(), repo); err != nil {
				return err
			}
			program, err := os.Executable()
			if err != nil {
				return err
			}
			return mcp.Serve(cmd.Context(), program, repo)
		},
	}
	cmd.Flags().StringVar(&repo, "repo", ".", repoUsage)
	return cmd
}
