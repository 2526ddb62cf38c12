package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hydranet/internal/cache"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

const indexVariables = "HYDRA_EMBEDDING_MODEL (ollama/NAME or openai/NAME) adds vectors, and HYDRA_DATABASE_URL keeps the index in Postgres."

// project is a folder and the engine that indexes it.
type project struct {
	*retrieval.Engine
	folder *retrieval.Folder
	intake runs.Intake
}

// onProject gives a command the --repo flag, and runs it on that folder.
func onProject(cmd *cobra.Command, run func(ctx context.Context, p project, args []string) error) *cobra.Command {
	repo := cmd.Flags().String("repo", "", "the project's folder, `DIR` (default: the root of the repository that you are in)")
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		if *repo == "" {
			*repo = retrieval.RootOf(ctx, ".")
		}
		folder, err := retrieval.ScanFolder(ctx, *repo)
		if err != nil {
			return err
		}
		service.Upkeep.MaintainIfDue(ctx)
		engine, err := retrieval.OpenEnv(ctx, service.Home.Cache(cache.Index), os.Getenv, model.OpenEmbedder)
		if err != nil {
			return err
		}
		defer engine.Close()
		return run(ctx, project{engine, folder, service.Intake}, args)
	})
}

func (p project) snapshot(ctx context.Context, t *terminal) (*retrieval.Snapshot, error) {
	bar, end := t.bar("indexing", "files")
	defer end()
	return p.Index(ctx, p.folder, bar)
}

func indexCommand(t *terminal) *cobra.Command {
	return onProject(&cobra.Command{
		Use: "index", Short: "Index a project ahead of time, and embed all its source code",
		Long: "Index a project. Only new content is parsed, and an interrupted index goes on where it stopped.\n" +
			"`fix` and `search` index on demand, but embed only their best hits; this embeds all source code.\n\n" + indexVariables,
		Example: "  hydra index --repo .\n  HYDRA_EMBEDDING_MODEL=ollama/nomic-embed-text hydra index", Args: arguments(0, 0),
	}, func(ctx context.Context, p project, _ []string) error {
		snapshot, err := p.snapshot(ctx, t)
		if err != nil {
			return err
		}
		bar, end := t.bar("embedding", "chunks")
		note, err := p.Embed(ctx, snapshot, bar)
		if end(); err != nil {
			return fmt.Errorf("the files are indexed, but not embedded: %w", err)
		}
		if note != "" {
			t.progress(note)
		}
		status, err := p.Status(ctx, p.folder)
		if err != nil {
			return err
		}
		return t.show(struct {
			retrieval.Status
			Parsed int `json:"parsed"`
		}{status, snapshot.Parsed()}, fmt.Sprintf("files that were new to the index: %d\n", snapshot.Parsed())+view.Index(status, false))
	})
}

func indexStatusCommand(t *terminal) *cobra.Command {
	var all bool
	cmd := onProject(&cobra.Command{
		Use: "index-status", Short: "Say what is indexed, and what was skipped and why",
		Long:    "Say how much of a project is indexed, and what was skipped and why. It indexes nothing.\n\n" + indexVariables,
		Example: "  hydra index-status --repo . --all", Args: arguments(0, 0),
	}, func(ctx context.Context, p project, _ []string) error {
		status, err := p.Status(ctx, p.folder)
		if err != nil {
			return err
		}
		return t.show(status, view.Index(status, all))
	})
	cmd.Flags().BoolVar(&all, "all", false, "list every skipped path")
	return cmd
}
