package retrieval

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	defaultLimit = 10
	defaultHops  = 2
	// A report names much in passing, but a query of a few words asks for the very thing that it names.
	lookupWords = 5
	lookupBoost = 8
)

// search is the state of one query on one snapshot. Slices indexed by file follow Snapshot.files.
type search struct {
	*Snapshot
	query   Query
	report  *report
	weights []Weight
	// hasSource is false for a tree of only tests or text, whose files then all count as source.
	hasSource bool

	matches     [][]match
	worth       [][scopes]float64 // by term of the report: its rarity times its weight
	chunkLength float64
	signals     map[Signal][]float64
	notes       map[fileSignal]string
	// pointedAt weighs, by file and chunk, the places that a frame or a walk led to.
	pointedAt map[int]map[int]float64
	// traced is the part of that which the frames gave.
	traced map[int]map[int]float64
	scores []float64
	// tried are the files that the walk upstream started from.
	tried []int
}

// Search ranks the files of a snapshot for a query.
func (e *Engine) Search(ctx context.Context, snapshot *Snapshot, q Query) (Result, error) {
	s := newSearch(snapshot, q)
	notes, err := s.score(ctx, e)
	if err != nil {
		return Result{}, err
	}
	result := Result{Files: []Hit{}, Notes: notes}
	ranked := s.untriedFirst(s.rank())

	for _, file := range ranked[:min(len(ranked), cmp.Or(max(q.Limit, 0), defaultLimit))] {
		result.Files = append(result.Files, s.hit(file))
	}
	if q.Budget > 0 {
		if result.Context, err = s.writeContext(s.filesToShow(ranked)); err != nil {
			return Result{}, err
		}
	}
	return result, ctx.Err()
}

// score sets every signal, and says what it had to do without.
func (s *search) score(ctx context.Context, e *Engine) (notes []string, _ error) {
	s.findMatches()
	s.scoreKeywords()
	s.scoreMentions()
	s.scoreStanding()
	if err := s.scorePastFixes(ctx, e); err != nil {
		return nil, err
	}
	notes = s.scoreMeaning(ctx, e.vectors, s.rank())
	if unread := s.skipped[skipUnreadable]; len(unread) > 0 {
		notes = append(notes, fmt.Sprintf("%d of the files could not be read, such as %s", len(unread), unread[0]))
	}
	direct := s.rank()
	s.scoreGraph(direct)
	s.scoreClosely(s.rank())
	s.scoreNeighbours(s.rank())
	s.scoreUpstream(direct)
	return notes, nil
}

func newSearch(snapshot *Snapshot, q Query) *search {
	s := &search{
		Snapshot: snapshot, query: q, report: newReport(q), weights: DefaultWeights(),
		hasSource: slices.ContainsFunc(snapshot.files, func(f *entry) bool { return f.role == roleSource }),
		signals:   map[Signal][]float64{}, notes: map[fileSignal]string{}, pointedAt: map[int]map[int]float64{}, traced: map[int]map[int]float64{},
	}
	for i, w := range s.weights {
		if value, ok := q.Weights[w.Signal]; ok {
			s.weights[i].Value = value
		}
		if (w.Signal == NamedPath || w.Signal == NamedSymbol) && s.report.isLookup() {
			s.weights[i].Value *= lookupBoost
		}
	}
	return s
}

func (s *search) weight(name Signal) float64 {
	return s.weights[slices.IndexFunc(s.weights, func(w Weight) bool { return w.Signal == name })].Value
}

// counts reports whether a file enters the statistics. Tests and docs repeat a report's words, and
// would make the telling ones look common.
func (s *search) counts(f *entry) bool { return f.role == roleSource || !s.hasSource }

func (s *search) signal(name Signal) []float64 {
	if s.signals[name] == nil {
		s.signals[name] = make([]float64, len(s.files))
	}
	return s.signals[name]
}

type fileSignal struct {
	file int
	name Signal
}

func (s *search) note(name Signal, file int, text string) { s.notes[fileSignal{file, name}] = text }

// scale divides a signal by its best value among source files, or by floor if that is more.
// Other files may exceed that best, and are squeezed into the same range in their own order.
func (s *search) scale(name Signal, floor float64) {
	values := s.signal(name)
	best, bestOther := floor, 0.0
	for i, value := range values {
		if s.counts(s.files[i]) {
			best = max(best, value)
		} else {
			bestOther = max(bestOther, value)
		}
	}
	for i, value := range values {
		if value > 0 && s.counts(s.files[i]) {
			values[i] = value / best
		} else if value > 0 {
			values[i] = value / max(best, bestOther)
		}
	}
}

func (s *search) scoreStanding() {
	source, importers, size := s.signal(SourceCode), s.signal(Importers), s.signal(Size)
	logic, familiar := s.signal(Logic), s.signal(FamiliarFolder)
	for i, f := range s.files {
		source[i] = [...]float64{roleSource: 1, roleTest: 0, roleExample: 0.1, roleText: 0.1}[f.role]
		importers[i] = math.Log1p(float64(s.graph.importers[i]))
		size[i] = min(math.Log1p(float64(f.Words)/100)/5, 1)
		logic[i] = min(12*float64(f.calls)/float64(f.Words+50), 1)
		familiar[i] = 1
		for _, t := range f.pathTerms[:f.folderTerms] {
			if _, ok := s.report.byTerm[t]; !ok {
				familiar[i] = max(familiar[i]-0.25, 0)
			}
		}
	}
	s.scale(Importers, math.Log1p(20))
}

// rank adds up the signals so far. It lists the files that have any evidence, best first.
func (s *search) rank() []int {
	s.scores = make([]float64, len(s.files))
	evident := make([]bool, len(s.files))
	for _, w := range s.weights {
		counts := !standing[w.Signal]
		for i, value := range s.signals[w.Signal] {
			s.scores[i] += w.Value * value
			evident[i] = evident[i] || counts && w.Value*value > 0
		}
	}
	var ranked []int
	for i := range s.files {
		if evident[i] {
			ranked = append(ranked, i)
		}
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(s.scores[b], s.scores[a]), a-b) })
	return ranked
}

// best returns the first few of the ranked files that have a role.
func (s *search) best(ranked []int, r role, limit int) (files []int) {
	for _, file := range ranked {
		if s.files[file].role == r && len(files) < limit {
			files = append(files, file)
		}
	}
	return files
}

// order lists the positions of values, highest first.
func order(values []float64) []int {
	positions := make([]int, len(values))
	for i := range positions {
		positions[i] = i
	}
	slices.SortFunc(positions, func(a, b int) int { return cmp.Or(cmp.Compare(values[b], values[a]), a-b) })
	return positions
}
