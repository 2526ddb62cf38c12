package retrieval

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// A search embeds only the best chunks of its best files, for a limited time. So it never waits for
// a whole repository, and uses whatever else `hydra index` or earlier searches have embedded.
const (
	eagerFiles  = 10
	eagerChunks = 2
	eagerTime   = 20 * time.Second
	neighbours  = 100
)

const noEmbedder = "no embedding model is set, so search uses keywords and the code graph; set HYDRA_EMBEDDING_MODEL to add vectors"

// scoreMeaning sets the signal from vectors. Any failure only costs that signal, and becomes a note.
func (s *search) scoreMeaning(ctx context.Context, v *vectors, ranked []int) (notes []string) {
	switch {
	case v == nil:
		return []string{noEmbedder}
	case s.weight(Meaning) == 0 || strings.TrimSpace(s.report.gist) == "":
		return nil
	}
	failed := func(err error) []string {
		if errors.Is(err, context.DeadlineExceeded) {
			err = fault.New("%s took more than %s", v.embedder.Name(), eagerTime).Remedy("try again once it has loaded, or use a smaller embedding model")
		}
		return append(notes, "searched without vectors: "+err.Error())
	}
	limited, cancel := context.WithTimeout(ctx, eagerTime)
	defer cancel()
	space, note, err := v.open(limited)
	if err != nil {
		return failed(err)
	}
	if note != "" {
		notes = append(notes, note)
	}
	query, err := v.embed(limited, space, []string{strings.Join(strings.Fields(s.report.gist), " ")})
	if err != nil {
		return failed(err)
	}
	if query[0] == nil {
		return failed(errors.New("the model gave no vector for the query"))
	}
	var eager []place
	for _, file := range s.best(ranked, roleSource, eagerFiles) {
		best := order(s.relevance(file))
		for _, at := range best[:min(len(best), eagerChunks)] {
			eager = append(eager, place{file, at})
		}
	}
	if err := v.fill(limited, space, s.Snapshot, eager, nil); limited.Err() != nil {
		notes = append(notes, "some of the best code has no vectors yet; `hydra index` makes them all")
	} else if err != nil {
		return failed(err)
	}

	var documents []string
	holders := map[string][]int{}
	for i, f := range s.files {
		if f.role == roleSource {
			documents, holders[f.key] = append(documents, f.key), append(holders[f.key], i)
		}
	}
	near, err := v.store.Nearest(ctx, space, query[0], documents, neighbours)
	if err != nil {
		return failed(err)
	}
	// Models differ in their range of cosines, so the farthest neighbour is taken as zero.
	values := s.signal(Meaning)
	for _, n := range near {
		farthest := min(near[len(near)-1].Cosine, near[0].Cosine-0.1)
		value := (n.Cosine - farthest) / (near[0].Cosine - farthest)
		for _, file := range holders[n.Document] {
			line := s.files[file].Chunks[n.Position].Start
			if s.point(file, line, value/2); value > values[file] {
				values[file] = value
				s.note(Meaning, file, fmt.Sprintf("close in meaning at line %d (cosine %.2f)", line, n.Cosine))
			}
		}
	}
	return notes
}
