package retrieval

import (
	"cmp"
	"context"
	"slices"
)

// Status is how much of a tree is indexed.
type Status struct {
	Store string `json:"store"`
	// Files counts what is indexed, and Pending what is new or changed since.
	Files     int            `json:"files"`
	Pending   int            `json:"pending"`
	Languages map[string]int `json:"languages"`
	Symbols   int            `json:"symbols"`
	Chunks    int            `json:"chunks"`
	// Skipped lists the paths left out, by reason. Unparsed lists those indexed as plain text, likewise.
	Skipped  map[string][]string `json:"skipped"`
	Unparsed map[string][]string `json:"unparsed"`
	// Of the Embeddable chunks, which are those of source code, Embedded have a vector from EmbeddingModel.
	EmbeddingModel string `json:"embedding_model,omitempty"`
	Embeddable     int    `json:"embeddable"`
	Embedded       int    `json:"embedded"`
}

// Status describes the index of src. It parses nothing, and does not call the embedding model.
func (e *Engine) Status(ctx context.Context, src Source) (Status, error) {
	e.mu.Lock()
	s, err := e.assemble(ctx, src, onlyStored, nil)
	e.mu.Unlock()
	if err != nil {
		return Status{}, err
	}
	places := s.embeddable()
	status := Status{
		Store: e.store.String(), Files: len(s.files), Pending: len(s.skipped[skipPending]), Embeddable: len(places),
		Languages: map[string]int{}, Skipped: s.skipped, Unparsed: map[string][]string{},
	}
	delete(status.Skipped, skipPending)
	if folder, is := src.(*Folder); is && len(folder.Ignored) > 0 {
		status.Skipped["ignored"] = folder.Ignored
	}
	for _, f := range s.files {
		status.Languages[cmp.Or(f.Code.Language, "text")]++
		status.Symbols, status.Chunks = status.Symbols+len(f.Code.Symbols), status.Chunks+len(f.Chunks)
		if reason := f.Code.Unparsed; reason != "" {
			status.Unparsed[reason] = append(status.Unparsed[reason], f.Path)
		}
	}
	if e.vectors == nil {
		return status, nil
	}
	status.EmbeddingModel = e.vectors.embedder.Name()
	spaces, err := e.store.Spaces(ctx)
	for _, space := range slices.Backward(spaces) {
		if space.Model == status.EmbeddingModel {
			lacking, err := e.vectors.lacking(ctx, space, s, places)
			status.Embedded = len(places) - len(lacking)
			return status, err
		}
	}
	return status, err
}
