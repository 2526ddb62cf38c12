package retrieval

import (
	"context"

	"hydranet/internal/lang/structure"
)

// Lead is how well the functions of one file match a query.
type Lead struct {
	Path string `json:"path"`
	// Functions holds the outermost ones that match at all, by their qualified names.
	Functions map[string]Match `json:"functions,omitempty"`
}

// Match is the evidence for one function, each part from 0 to 1.
type Match struct {
	// Words compares it with every function of the repository, and Named says that the query spells its name.
	Words float64 `json:"words,omitempty"`
	Named float64 `json:"named,omitempty"`
	// Trace is 1 for the innermost frame of a stack trace that lies in source code, and less for those around it.
	Trace float64 `json:"trace,omitempty"`
}

// Leads lists the source files of a tree, the likeliest first, until they have about that many bytes.
func (e *Engine) Leads(ctx context.Context, src Source, q Query, bytes int64) ([]Lead, error) {
	snapshot, err := e.Index(ctx, src, nil)
	if err != nil {
		return nil, err
	}
	s := newSearch(snapshot, q)
	if _, err := s.score(ctx, e); err != nil {
		return nil, err
	}
	s.rank()
	var files []int
	var best [scopes]float64
	for _, file := range order(s.scores) {
		if f := s.files[file]; f.role == roleSource && len(f.Code.Symbols) > 0 && bytes > 0 {
			files, bytes = append(files, file), bytes-f.Size
			best = highest(append(s.scoreChunks(file, nil), best))
		}
	}
	leads := make([]Lead, len(files))
	for i, file := range files {
		leads[i] = s.lead(file, best)
	}
	return leads, nil
}

func (s *search) lead(file int, best [scopes]float64) Lead {
	f := s.files[file]
	matches := make([]Match, len(f.Chunks))
	for at, score := range s.scoreChunks(file, nil) {
		for in := range scopes {
			matches[at].Words += round(score[in] / max(best[in], 1e-9) / float64(scopes))
		}
	}
	for _, m := range s.matches[file] {
		for _, p := range m.postings {
			if t := s.report.terms[m.term]; t.field == asSymbol {
				matches[chunkOf(p)].Named = max(matches[chunkOf(p)].Named, t.weight[inWhole])
			}
		}
	}
	for at, weight := range s.traced[file] {
		matches[at].Trace = weight
	}
	lead := Lead{Path: f.Path, Functions: map[string]Match{}}
	for at, c := range f.Chunks {
		if c.Symbol >= 0 && f.Code.Symbols[c.Symbol].Kind != structure.Class && matches[at] != (Match{}) {
			lead.Functions[f.Code.Symbols[c.Symbol].Name] = matches[at]
		}
	}
	return lead
}
