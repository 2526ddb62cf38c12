package retrieval

import (
	"math"
	"slices"
)

// scoreNeighbours sets the signals that tie a file to the best hits and tests. A report names the public face of
// a feature, and the bug is often in the helper behind it.
func (s *search) scoreNeighbours(ranked []int) {
	if s.query.Hops != NoWalk {
		s.scoreImported(s.bestHits(ranked))
	}
	s.scoreNamesakes(s.best(ranked, roleTest, seedFiles), s.best(ranked, roleSource, 2*shortlist))
}

func (s *search) scoreImported(hits []int) {
	values := s.signal(ImportedByHits)
	for place, hit := range slices.Backward(hits) {
		seen := map[int]bool{}
		for _, e := range s.graph.imports(hit) {
			if file := e.to.file; !seen[file] {
				seen[file] = true
				values[file] += 1 / float64(place+1) / math.Log(3+float64(s.graph.importers[file]))
				s.note(ImportedByHits, file, s.files[hit].Path+" "+edgeImport+" it")
			}
		}
	}
	s.scale(ImportedByHits, 0)
}

func (s *search) scoreNamesakes(tests, files []int) {
	distinct := func(f *entry) []term { return slices.Compact(slices.Sorted(slices.Values(f.pathTerms))) }
	weights, holders, sources := map[term]float64{}, map[term]float64{}, 0.0
	for place, test := range tests {
		for _, t := range distinct(s.files[test]) {
			weights[t] += 1 / float64(place+1)
		}
	}
	for _, f := range s.files {
		if f.role == roleSource {
			sources++
			for _, t := range distinct(f) {
				holders[t]++
			}
		}
	}
	values := s.signal(NamedLikeTests)
	for _, file := range files {
		for _, t := range distinct(s.files[file]) {
			values[file] += weights[t] * math.Log(sources/holders[t])
		}
	}
	s.scale(NamedLikeTests, 0)
}
