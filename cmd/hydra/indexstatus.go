package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/ui/view"
)

func (a *app) indexStatusCommand() *cobra.Command {
	var all bool
	cmd := a.onProject(&cobra.Command{
		Use: "index-status", Short: "Say what is indexed, and what was skipped and why",
		Long:    "Say how much of a project is indexed, and what was skipped and why. It indexes nothing.\n\n" + indexVariables,
		Example: "  hydra index-status --repo . --all", Args: arguments(0, 0),
	}, func(ctx context.Context, p project, _ []string) error {
		status, err := p.status(ctx)
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(status)
		}
		return a.printStatus(status, all)
	})
	cmd.Flags().BoolVar(&all, "all", false, "list every skipped path")
	return cmd
}

func (p project) status(ctx context.Context) (retrieval.Status, error) {
	status, err := p.Status(ctx, p.folder)
	if err == nil && len(p.folder.Ignored) > 0 {
		status.Skipped["ignored"] = p.folder.Ignored
	}
	return status, err
}

func (a *app) printStatus(s retrieval.Status, all bool) error {
	var b strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-9s%s\n", label, fmt.Sprintf(format, args...))
	}
	var languages []string
	for _, name := range slices.Sorted(maps.Keys(s.Languages)) {
		languages = append(languages, fmt.Sprintf("%d %s", s.Languages[name], name))
	}
	row("store", "%s", s.Store)
	if s.Files == 0 {
		row("files", "none")
	} else {
		row("files", "%d (%s), with %d definitions in %d chunks", s.Files, strings.Join(languages, ", "), s.Symbols, s.Chunks)
	}
	if s.Pending > 0 {
		row("pending", "%d new or changed; `hydra index` or the next search reads them", s.Pending)
	}
	if s.EmbeddingModel == "" {
		row("vectors", "none: HYDRA_EMBEDDING_MODEL is not set")
	} else {
		row("vectors", "%d of %d chunks of source code, from %s", s.Embedded, s.Embeddable, s.EmbeddingModel)
	}
	list := func(label string, byReason map[string][]string) {
		for _, reason := range slices.Sorted(maps.Keys(byReason)) {
			switch paths := byReason[reason]; {
			case all:
				row(label, "%s (%d):\n           %s", reason, len(paths), strings.Join(paths, "\n           "))
			case len(paths) > 2:
				row(label, "%s (%d): %s, …", reason, len(paths), strings.Join(paths[:2], ", "))
			default:
				row(label, "%s (%d): %s", reason, len(paths), strings.Join(paths, ", "))
			}
		}
	}
	list("skipped", s.Skipped)
	list("as text", s.Unparsed)
	_, err := fmt.Fprint(a.stdout, view.Safe(b.String()))
	return err
}
