// Package store keeps what retrieval has learnt, so that no file is parsed or embedded twice.
// The embedded store is a SQLite file; the shared one is Postgres with pgvector.
package store

import "context"

// Store is safe for concurrent use, also by several processes. A write is all or nothing.
type Store interface {
	// Documents returns those of the keys that are stored.
	Documents(ctx context.Context, keys []string) (map[string][]byte, error)
	// PutDocuments stores any bytes, replacing what a key held.
	PutDocuments(ctx context.Context, documents map[string][]byte) error

	// Spaces lists the spaces, oldest first.
	Spaces(ctx context.Context) ([]Space, error)
	// AddSpace makes an empty space for vectors as long as the probe.
	AddSpace(ctx context.Context, model string, probe []float32) (Space, error)
	// PutVectors ignores a chunk that already has a vector in the space.
	PutVectors(ctx context.Context, space Space, vectors []Vector) error
	// Embedded returns the chunks of the documents that have a vector.
	Embedded(ctx context.Context, space Space, documents []string) (map[Chunk]bool, error)
	// VectorsOfTexts finds vectors by Vector.Text, whichever chunk they were made for.
	VectorsOfTexts(ctx context.Context, space Space, texts []string) (map[string][]float32, error)
	// Nearest returns the chunks of the documents that are nearest to query, nearest first. The choice
	// may be approximate, but there are fewer than limit only if the documents have no more.
	Nearest(ctx context.Context, space Space, query []float32, documents []string, limit int) ([]Neighbour, error)

	// PutLesson stores a lesson under a key of the repository's, replacing what the key held.
	PutLesson(ctx context.Context, repository, key string, lesson []byte) error
	// Lessons returns a repository's lessons, in the order of their keys.
	Lessons(ctx context.Context, repository string) ([][]byte, error)

	// String names the store for a person, without credentials.
	String() string
	Close() error
}

// Space holds the vectors of one embedding model, which mean nothing beside another's.
type Space struct {
	ID    int64
	Model string
	// Probe is the model's vector for a fixed text. It tells apart two models of one name.
	Probe []float32
}

// Chunk is a position in a document.
type Chunk struct {
	Document string
	Position int
}

// Vector is the embedding of a chunk. Text is a hash of what was embedded. Values has length 1.
type Vector struct {
	Chunk
	Text   string
	Values []float32
}

// Neighbour is a chunk and its cosine similarity to a query.
type Neighbour struct {
	Chunk
	Cosine float64
}

// Cosine compares two vectors of length 1. It is 0 if their dimensions differ.
func Cosine(a, b []float32) float64 {
	if len(a) != len(b) {
		return 0
	}
	var sum float32
	for i, value := range a {
		sum += value * b[i]
	}
	return float64(sum)
}
