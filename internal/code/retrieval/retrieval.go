// Package retrieval finds the code that a bug report is about, and writes it up for a prompt.
//
// Each file becomes a document, cached by its content. A Snapshot joins the documents of one tree
// into a graph. A search scores every file by several signals and adds them up with fitted weights.
package retrieval

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"hydranet/internal/code/retrieval/store"
	"hydranet/internal/secret"
)

// File is one file of a Source. Path is relative, with forward slashes; Hash is its git blob id.
type File struct {
	Path string `json:"path"`
	Hash string `json:"hash"`
	Size int64  `json:"size"`
}

// Source is a tree of files. Read must be safe for concurrent use.
type Source interface {
	Files() []File
	Read(File) ([]byte, error)
}

// Query is what is known of a bug.
type Query struct {
	Issue string `json:"issue"`
	// Failure is the output of the failing tests.
	Failure string `json:"failure,omitempty"`
	// Tried are the files that dead attempts changed, and Depth counts those attempts.
	// From Depth 1 on, other files come first, and those up to Depth+1 hops upstream of them rank higher.
	Tried []string `json:"tried,omitempty"`
	Depth int      `json:"depth,omitempty"`
	// Budget is the most tokens that Result.Context may take. With 0 there is no Context.
	Budget int `json:"budget,omitempty"`
	// Limit is the most files to return; 0 means 10.
	Limit int `json:"limit,omitempty"`
	// Hops is how far the graph is walked from the best hits; 0 means 2, and NoWalk not at all.
	Hops int `json:"hops,omitempty"`
	// Repository names the project whose past fixes count: its root folder. Without it, none do.
	Repository string `json:"repository,omitempty"`
	// Weights replaces the weights of the signals that it names. A weight of 0 turns one off.
	Weights map[Signal]float64 `json:"weights,omitempty"`
}

// NoWalk is the Query.Hops that turns the walk off.
const NoWalk = -1

// Hit is a file that may hold the bug.
type Hit struct {
	Path  string  `json:"path"`
	Score float64 `json:"score"`
	Why   string  `json:"why"`
	// Signals are the values that Score weighs, each from 0 to 1.
	Signals map[Signal]float64 `json:"signals,omitempty"`
}

// Result lists files, best first. Context shows their relevant code verbatim.
type Result struct {
	Files   []Hit  `json:"files"`
	Context string `json:"context,omitempty"`
	// Notes say what the search had to do without.
	Notes []string `json:"notes,omitempty"`
}

// Engine indexes and searches trees. It is safe for concurrent use.
type Engine struct {
	store store.Store
	// vectors is nil without an embedding model.
	vectors *vectors

	// mu lets one tree be indexed at a time, so that the next reuses its documents.
	mu   sync.Mutex
	last *Snapshot
}

// OpenEnv returns an engine whose cache is in cacheDir, which several processes may share. HYDRA_DATABASE_URL moves the
// index to Postgres, and HYDRA_EMBEDDING_MODEL adds vectors, from an embedder that open returns. ctx bounds only the opening.
func OpenEnv[E Embedder](ctx context.Context, cacheDir string, getenv func(string) string, open func(string, func(string) string) (E, error)) (*Engine, error) {
	e := &Engine{}
	if name := strings.TrimSpace(getenv("HYDRA_EMBEDDING_MODEL")); name != "" {
		embedder, err := open(name, getenv)
		if err != nil {
			return nil, fmt.Errorf("HYDRA_EMBEDDING_MODEL: %w", err)
		}
		e.vectors = &vectors{embedder: embedder, redact: secret.Redactor(getenv)}
	}
	var err error
	if url := getenv("HYDRA_DATABASE_URL"); url != "" {
		e.store, err = store.OpenPostgres(ctx, url)
	} else {
		e.store, err = store.OpenSQLite(cacheDir)
	}
	if err != nil {
		return nil, err
	}
	if e.vectors != nil {
		e.vectors.store = e.store
	}
	return e, nil
}

// Close releases the store.
func (e *Engine) Close() error { return e.store.Close() }

// Retrieve indexes whatever of src is new, and searches it.
func (e *Engine) Retrieve(ctx context.Context, src Source, q Query) (Result, error) {
	snapshot, err := e.Index(ctx, src, nil)
	if err != nil {
		return Result{}, err
	}
	return e.Search(ctx, snapshot, q)
}
