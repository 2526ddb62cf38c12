package retrieval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// seedFiles is how many of the best hits a walk starts from.
const seedFiles = 5

// seeds picks the most relevant code of some files, the first file counting most.
func (s *search) seeds(files []int, chunksEach int) map[node]float64 {
	seeds := map[node]float64{}
	for place, file := range files {
		rating := s.relevance(file)
		for _, at := range order(rating)[:min(len(rating), chunksEach)] {
			n := node{file, s.files[file].Chunks[at].Symbol}
			seeds[n] = max(seeds[n], max(rating[at], 0.1)/float64(place+1))
		}
	}
	return seeds
}

// scoreGraph walks from the best hits, and from the best matching tests, to the code that they use.
func (s *search) scoreGraph(ranked []int) {
	hops := cmp.Or(s.query.Hops, defaultHops)
	s.scoreWalk(UsedByHits, s.graph.walk(s.seeds(s.bestHits(ranked), 3), hops))
	s.scoreWalk(UsedByTests, s.graph.walk(s.seeds(s.best(ranked, roleTest, seedFiles), 3), min(hops, 1)))
}

func (s *search) bestHits(ranked []int) []int {
	hits := s.best(ranked, roleSource, seedFiles)
	// In a small repository the fifth best hit may be no hit at all.
	evidence := func(file int) float64 { return s.scores[file] - s.weight(SourceCode) }
	for len(hits) > 1 && evidence(hits[len(hits)-1]) < evidence(hits[0])/2 {
		hits = hits[:len(hits)-1]
	}
	return hits
}

func (s *search) scoreWalk(name Signal, reached map[node]arrival) {
	values := s.signal(name)
	strengths := map[node]float64{}
	for n, a := range reached {
		strengths[n] = a.strength
	}
	// A file's best node comes last, so its arrival is the one that stays.
	for _, n := range slices.Backward(strongest(strengths, len(strengths))) {
		a := reached[n]
		values[n.file] = a.strength
		s.note(name, n.file, fmt.Sprintf("%s %s it", s.files[a.from].Path, a.kind))
		if n.symbol >= 0 {
			s.point(n.file, s.files[n.file].Code.Symbols[n.symbol].NameLine, min(a.strength, 1))
		}
	}
	s.scale(name, 0)
}

// scoreUpstream walks from what dead attempts changed, or from the best hit if they changed no code.
func (s *search) scoreUpstream(ranked []int) {
	if s.query.Depth < 1 {
		return
	}
	for _, name := range s.query.Tried {
		if file, ok := s.byPath[strings.TrimPrefix(name, "/workspace/")]; ok && s.files[file].role != roleTest && !slices.Contains(s.tried, file) {
			s.tried = append(s.tried, file)
		}
	}
	if len(s.tried) == 0 {
		s.tried = s.best(ranked, roleSource, 1)
	}
	seeds := map[node]float64{}
	for _, file := range s.tried {
		maps.Copy(seeds, s.seeds([]int{file}, 8))
	}
	reached := s.graph.walk(seeds, s.query.Depth+1)
	maps.DeleteFunc(reached, func(n node, _ arrival) bool { return slices.Contains(s.tried, n.file) })
	s.scoreWalk(Upstream, reached)
	// Strength falls fast with distance, but the far code is the point of this walk. So only the order is kept.
	values := s.signal(Upstream)
	for place, file := range order(values) {
		if values[file] > 0 {
			values[file] = 1 / (1 + float64(place)/8)
			s.note(Upstream, file, "upstream of what was tried: "+s.notes[fileSignal{file, Upstream}])
		}
	}
}

// untriedFirst moves the best few other files before those that were tried. These stay close behind, since most dead
// attempts were in the right place.
func (s *search) untriedFirst(ranked []int) []int {
	const leading = 3
	var first, rest []int
	for _, file := range ranked {
		if len(s.tried) > 0 && len(first) < leading && !slices.Contains(s.tried, file) && s.isLead(file) {
			first = append(first, file)
		} else {
			rest = append(rest, file)
		}
	}
	return append(first, rest...)
}
