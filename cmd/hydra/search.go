package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/fault"
	"hydranet/internal/ui/view"
)

func searchCommand(t *terminal) *cobra.Command {
	var q retrieval.Query
	var noFeedback bool
	cmd := &cobra.Command{
		Use: "search QUERY|-", Short: "Rank a project's files for a bug report, and say why",
		Long: "Rank a project's files for a few words, a traceback or a whole bug report; - reads it from standard input.\n" +
			"It indexes what is new first, and needs no language model.\n\n" + indexVariables,
		Example: "  hydra search 'discount is applied twice'\n  hydra search --repo ../shop --context 2000 - < bug.md",
		Args:    arguments(1, 1),
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			if q.Limit < 1 || q.Hops < 0 || q.Budget < 0 {
				return usage(cmd, "--limit must be at least 1, and --depth and --context at least 0")
			}
			if q.Issue = args[0]; strings.TrimSpace(q.Issue) == "" {
				err = fault.New("the query is empty").Remedy("give a few words, or - to read a bug report from standard input")
			}
			return err
		},
	}
	cmd.Flags().IntVar(&q.Limit, "limit", 10, "list at most `N` files")
	cmd.Flags().IntVar(&q.Hops, "depth", 2, "walk the code graph `N` hops from the best hits")
	cmd.Flags().IntVar(&q.Budget, "context", 0, "also print the code that a model would be shown, within `TOKENS`")
	cmd.Flags().BoolVar(&noFeedback, "no-feedback", false, "leave out what past fixes of this project have taught")
	return onProject(cmd, func(ctx context.Context, p project, _ []string) (err error) {
		if q.Issue == "-" {
			if q.Issue, err = p.intake.ReadIssue(ctx, "-", t.stdin); err != nil {
				return err
			}
		}
		if q.Hops == 0 {
			q.Hops = retrieval.NoWalk
		}
		if !noFeedback {
			q.Repository = p.folder.Root
		}
		snapshot, err := p.snapshot(ctx, t)
		if err != nil {
			return err
		}
		result, err := p.Search(ctx, snapshot, q)
		if err != nil {
			return err
		}
		for _, note := range result.Notes {
			t.progress(note)
		}
		if len(result.Files) == 0 && !t.json {
			t.say("no file matches; `hydra index-status` says what is indexed")
		}
		return t.show(result, view.Hits(result))
	})
}

func astGraphCommand(t *terminal) *cobra.Command {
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
	return onProject(cmd, func(ctx context.Context, p project, args []string) error {
		snapshot, err := p.snapshot(ctx, t)
		if err != nil {
			return err
		}
		graph, err := snapshot.Around(p.folder.Relative(args[0]), depth)
		if err != nil {
			return err
		}
		return t.show(graph, formats[format](graph))
	})
}
