package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/runs/store"
)

// completeNames has the shell complete the first argument of every command that takes a RUN, a BATCH or a SCHEDULE.
// It reads only the names in a folder, so a press of Tab starts no engine and makes no home.
func (a *app) completeNames(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.completeNames(sub)
	}
	words := append(strings.Fields(cmd.Use), "")
	folder, named := map[string]string{"RUN": "runs", "BATCH": "batches", "SCHEDULE": "schedules"}[strings.Trim(words[1], "[]")]
	if !named {
		return
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		home, err := store.Locate(a.getenv)
		if err != nil || len(given) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var names []cobra.Completion
		if folder != "schedules" {
			names = append(names, "last")
		}
		entries, _ := os.ReadDir(filepath.Join(home, folder))
		for _, entry := range entries {
			names = append(names, strings.TrimSuffix(entry.Name(), ".json"))
		}
		return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") || !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
	}
}
