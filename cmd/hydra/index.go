package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs/store"
)

const indexVariables = "HYDRA_EMBEDDING_MODEL (ollama/NAME or openai/NAME) adds vectors, and HYDRA_DATABASE_URL keeps the index in Postgres."

func (a *app) codeCommands() []*cobra.Command {
	return []*cobra.Command{a.searchCommand(), a.astGraphCommand(), a.indexCommand(), a.indexStatusCommand()}
}

// project is a folder and the engine that indexes it.
type project struct {
	*retrieval.Engine
	folder *retrieval.Folder
}

// onProject gives a command the --repo flag, and runs it on that folder.
func (a *app) onProject(cmd *cobra.Command, run func(ctx context.Context, p project, args []string) error) *cobra.Command {
	repo := cmd.Flags().String("repo", "", "the project's folder, `DIR` (default: the root of the repository that you are in)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		root := *repo
		if root == "" {
			root = retrieval.RootOf(cmd.Context(), ".")
		}
		folder, err := retrieval.ScanFolder(cmd.Context(), root)
		if err != nil {
			return err
		}
		dir, err := store.Locate(a.getenv)
		if err != nil {
			return err
		}
		home, err := store.OpenHome(dir)
		if err != nil {
			return err
		}
		engine, err := retrieval.OpenEnv(cmd.Context(), home.Cache("index"), a.getenv, model.OpenEmbedder)
		if err != nil {
			return err
		}
		defer engine.Close()
		return run(cmd.Context(), project{engine, folder}, args)
	}
	return cmd
}

func (a *app) snapshot(ctx context.Context, p project) (*retrieval.Snapshot, error) {
	bar, end := a.bar("indexing", "files")
	defer end()
	return p.Index(ctx, p.folder, bar)
}

func (a *app) indexCommand() *cobra.Command {
	return a.onProject(&cobra.Command{
		Use: "index", Short: "Index a project ahead of time, and embed all its source code",
		Long: "Index a project. Only new content is parsed, and an interrupted index goes on where it stopped.\n" +
			"`fix` and `search` index on demand, but embed only their best hits; this embeds all source code.\n\n" + indexVariables,
		Example: "  hydra index --repo .\n  HYDRA_EMBEDDING_MODEL=ollama/nomic-embed-text hydra index", Args: arguments(0, 0),
	}, func(ctx context.Context, p project, _ []string) error {
		snapshot, err := a.snapshot(ctx, p)
		if err != nil {
			return err
		}
		bar, end := a.bar("embedding", "chunks")
		note, err := p.Embed(ctx, snapshot, bar)
		if end(); err != nil {
			return fmt.Errorf("the files are indexed, but not embedded: %w", err)
		}
		if note != "" {
			a.progress(note)
		}
		status, err := p.status(ctx)
		if err != nil {
			return err
		}
		if a.json {
			return a.emit(struct {
				retrieval.Status
				Parsed int `json:"parsed"`
			}{status, snapshot.Parsed()})
		}
		fmt.Fprintf(a.stdout, "files that were new to the index: %d\n", snapshot.Parsed())
		return a.printStatus(status, false)
	})
}
