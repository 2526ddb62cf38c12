package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"hydranet/internal/release"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this hydra", Example: "  hydra version --json", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.json {
				return a.emit(map[string]string{"version": release.Version(), "go": runtime.Version(), "platform": platform})
			}
			_, err := fmt.Fprintf(a.stdout, "hydra %s (%s, %s)\n", release.Version(), runtime.Version(), platform)
			return err
		},
	}
}
