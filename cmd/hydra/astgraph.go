package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/ui/view"
)

func (a *app) astGraphCommand() *cobra.Command {
	var format string
	var depth int
	formats := map[string]func(retrieval.Neighbourhood) string{
		"text": retrieval.Neighbourhood.Text, "dot": retrieval.Neighbourhood.DOT, "mermaid": retrieval.Neighbourhood.Mermaid,
	}
	cmd := &cobra.Command{
		Use: "ast-graph PATH", Short: "Show what a file defines, what it depends on and what imports it",
		Long: "Show the code graph round a file or a folder: imports, calls, inheritance and SQL tables.\n" +
			"PATH is relative to the project's folder.",
		Example: "  hydra ast-graph src/auth.ts --depth 2\n  hydra ast-graph src --format dot | dot -Tsvg > graph.svg",
		Args:    arguments(1, 1),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if formats[format] == nil {
				return usage(cmd, fmt.Sprintf("there is no format %q: use text, dot or mermaid", format))
			}
			if depth < 1 {
				return usage(cmd, "--depth must be at least 1")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, dot or mermaid")
	cmd.Flags().IntVar(&depth, "depth", 1, "follow dependencies for `N` hops")
	return a.onProject(cmd, func(ctx context.Context, p project, args []string) error {
		snapshot, err := a.snapshot(ctx, p)
		if err != nil {
			return err
		}
		graph, err := snapshot.Around(p.relative(args[0]), depth)
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(graph)
		}
		_, err = fmt.Fprint(a.stdout, view.Safe(formats[format](graph)))
		return err
	})
}

// relative also accepts an absolute path, or one from the current folder, as a shell completes them.
func (p project) relative(path string) string {
	if _, err := filepath.EvalSymlinks(filepath.Join(p.folder.Root, path)); err != nil || filepath.IsAbs(path) {
		absolute, _ := filepath.Abs(path)
		resolved, _ := filepath.EvalSymlinks(absolute)
		if inside, err := filepath.Rel(p.folder.Root, resolved); err == nil && filepath.IsLocal(inside) {
			path = inside
		}
	}
	return filepath.ToSlash(filepath.Clean(path))
}
