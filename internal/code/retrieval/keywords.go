package retrieval

import (
	"math"
	"slices"
)

// BM25's k1 and b. Both are below the usual: one mention counts, and large files hold more bugs.
const (
	saturation = 0.9
	lengthBias = 0.6
)

// match is a term of the report that a file has.
type match struct {
	term     int
	count    float64
	postings []posting
}

// findMatches reads every document's terms once. That takes milliseconds on a large repository,
// and in return there is no inverted index to keep up to date.
func (s *search) findMatches() {
	var maybe [1 << 12]uint64 // a bit filter in front of the map
	for t := range s.report.byTerm {
		maybe[t>>20] |= 1 << (t & 63)
	}
	s.matches = make([][]match, len(s.files))
	holders := make([]float64, len(s.report.terms))
	total := 0.0
	var found []match
	for i, f := range s.files {
		found = found[:0]
		for j, t := range f.Terms {
			if maybe[t>>20]&(1<<(t&63)) == 0 {
				continue
			}
			if at, ok := s.report.byTerm[t]; ok {
				m := match{term: at, postings: f.Postings[f.Starts[j]:f.Starts[j+1]]}
				for _, p := range m.postings {
					m.count += countOf(p)
				}
				found = append(found, m)
			}
		}
		for j, t := range f.pathTerms {
			if at, ok := s.report.byTerm[t]; ok && !slices.Contains(f.pathTerms[:j], t) {
				found = append(found, match{term: at, count: 1})
			}
		}
		s.matches[i] = slices.Clone(found)
		if s.counts(f) {
			total++
			for _, m := range found {
				holders[m.term]++
			}
		}
	}
	s.worth = make([][scopes]float64, len(holders))
	for i, t := range s.report.terms {
		n := max(holders[i], 1)
		rarity := math.Log(1 + (total-n+0.5)/(n+0.5))
		if t.field == asSymbol || t.field == asPhrase {
			rarity = 1 / n // a name or a message is evidence shared among the files that have it
		}
		for in := range scopes {
			s.worth[i][in] = rarity * t.weight[in]
		}
	}
}

func bm25(count, length, average float64) float64 {
	return count * (saturation + 1) / (count + saturation*(1-lengthBias+lengthBias*length/average))
}

// fieldSignals and chunkSignals name the signal for each scope of the report. The pairs that are
// missing did not help to find bugs.
var (
	fieldSignals = [...][scopes]Signal{
		inText:   {TitleInFile, ProseInFile, ReportInFile},
		inName:   {inWhole: ReportInNames},
		inPath:   {inTitle: TitleInPath, inWhole: ReportInPath},
		asSymbol: {inWhole: NamedSymbol},
		asPhrase: {inWhole: QuotedString},
	}
	chunkSignals = [scopes]Signal{TitleInChunk, ProseInChunk, ReportInChunk}
	// floors keep weak evidence weak even when there is no better.
	floors = map[Signal]float64{NamedSymbol: 1, QuotedString: 4}
)

func (f *entry) length(of field) float64 {
	return float64([...]int{inText: f.Words, inName: f.NameWords, inPath: len(f.pathTerms)}[of])
}

// scoreKeywords sets the signals that come from terms.
func (s *search) scoreKeywords() {
	var files, chunks float64
	var lengths [asSymbol]float64
	for _, f := range s.files {
		if s.counts(f) {
			files, chunks = files+1, chunks+float64(len(f.Chunks))
			for of := range asSymbol {
				lengths[of] += f.length(of)
			}
		}
	}
	s.chunkLength = (lengths[inText] + 1) / (chunks + 1)
	var buffer [][scopes]float64
	for i, f := range s.files {
		var sums [len(fieldSignals)][scopes]float64
		for _, m := range s.matches[i] {
			of, value := s.report.terms[m.term].field, 1.0
			if of < asSymbol {
				value = bm25(m.count, f.length(of), (lengths[of]+1)/files)
			}
			for in := range scopes {
				sums[of][in] += s.worth[m.term][in] * value
			}
		}
		for of, names := range fieldSignals {
			s.set(names, i, sums[of])
		}
		buffer = s.scoreChunks(i, buffer)
		s.set(chunkSignals, i, highest(buffer))
	}
	for name := range s.signals {
		s.scale(name, floors[name])
	}
}

func (s *search) set(names [scopes]Signal, file int, values [scopes]float64) {
	for in, name := range names {
		if name != "" && values[in] > 0 {
			s.signal(name)[file] = values[in]
		}
	}
}

func highest(scores [][scopes]float64) (best [scopes]float64) {
	for _, score := range scores {
		for in := range scopes {
			best[in] = max(best[in], score[in])
		}
	}
	return best
}

// scoreChunks returns BM25 for each chunk of a file, reusing buffer.
func (s *search) scoreChunks(file int, buffer [][scopes]float64) [][scopes]float64 {
	chunks := s.files[file].Chunks
	scores := append(buffer[:0], make([][scopes]float64, len(chunks))...)
	for _, m := range s.matches[file] {
		if s.report.terms[m.term].field != inText {
			continue
		}
		for _, p := range m.postings {
			value := bm25(countOf(p), float64(chunks[chunkOf(p)].Words), s.chunkLength)
			for in := range scopes {
				scores[chunkOf(p)][in] += s.worth[m.term][in] * value
			}
		}
	}
	return scores
}

// relevance rates the chunks of one file against each other, from 0 to 1.
func (s *search) relevance(file int) []float64 {
	scores := s.scoreChunks(file, nil)
	if len(scores) == 0 {
		return nil
	}
	const tiny = 1e-9
	best, rating := highest(scores), make([]float64, len(scores))
	for i, score := range scores {
		for in := range scopes {
			rating[i] += score[in] / (best[in] + tiny) / float64(scopes)
		}
	}
	for _, m := range s.matches[file] {
		if s.report.terms[m.term].field >= asSymbol {
			for _, p := range m.postings {
				rating[chunkOf(p)] += (s.worth[m.term][inTitle] + s.worth[m.term][inWhole]) / float64(2*len(m.postings))
			}
		}
	}
	for at, weight := range s.pointedAt[file] {
		rating[at] += weight
	}
	top := slices.Max(rating) + tiny
	for i := range rating {
		rating[i] /= top
	}
	return rating
}
