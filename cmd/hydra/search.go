package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/ui/view"
)

func (a *app) searchCommand() *cobra.Command {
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
			if q.Issue = args[0]; q.Issue == "-" {
				q.Issue, err = a.readIssue(cmd.Context(), "-")
			} else if strings.TrimSpace(q.Issue) == "" {
				err = errors.New("the query is empty\n  give a few words, or - to read a bug report from standard input")
			}
			return err
		},
	}
	cmd.Flags().IntVar(&q.Limit, "limit", 10, "list at most `N` files")
	cmd.Flags().IntVar(&q.Hops, "depth", 2, "walk the code graph `N` hops from the best hits")
	cmd.Flags().IntVar(&q.Budget, "context", 0, "also print the code that a model would be shown, within `TOKENS`")
	cmd.Flags().BoolVar(&noFeedback, "no-feedback", false, "leave out what past fixes of this project have taught")
	return a.onProject(cmd, func(ctx context.Context, p project, _ []string) error {
		if q.Hops == 0 {
			q.Hops = retrieval.NoWalk
		}
		if !noFeedback {
			q.Repository = p.folder.Root
		}
		snapshot, err := a.snapshot(ctx, p)
		if err != nil {
			return err
		}
		result, err := p.Search(ctx, snapshot, q)
		if err != nil {
			return err
		}
		for _, note := range result.Notes {
			a.progress(note)
		}
		if a.json {
			return a.emit(result)
		}
		return a.printHits(result)
	})
}

func (a *app) printHits(result retrieval.Result) error {
	if len(result.Files) == 0 {
		a.say("no file matches; `hydra index-status` says what is indexed")
	}
	var b strings.Builder
	for _, hit := range result.Files {
		fmt.Fprintf(&b, "%5.1f  %s\n       %s\n", hit.Score, hit.Path, hit.Why)
	}
	if result.Context != "" {
		b.WriteString("\n" + result.Context)
	}
	_, err := fmt.Fprint(a.stdout, view.Safe(b.String()))
	return err
}
