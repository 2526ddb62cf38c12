package retrieval

import (
	"math"
	"slices"
)

// BM25's usual constants.
const (
	saturation = 1.2
	lengthBias = 0.75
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
	s.rarity = make([]float64, len(holders))
	for i, n := range holders {
		n = max(n, 1)
		if f := s.report.terms[i].field; f == asSymbol || f == asPhrase {
			s.rarity[i] = 1 / n // a name or a message is evidence shared among the files that have it
		} else {
			s.rarity[i] = math.Log(1 + (total-n+0.5)/(n+0.5))
		}
	}
}

func bm25(count, length, average float64) float64 {
	return count * (saturation + 1) / (count + saturation*(1-lengthBias+lengthBias*length/average))
}

// emphasis is how much a term's repetition in the report counts.
func emphasis(count float64) float64 {
	if count <= 1 {
		return count
	}
	return 1 + math.Log(count)
}

// scoreKeywords sets the signals that come from terms.
func (s *search) scoreKeywords() {
	var files, chunks, words, nameWords, pathWords float64
	for _, f := range s.files {
		if s.counts(f) {
			files, chunks = files+1, chunks+float64(len(f.Chunks))
			words, nameWords, pathWords = words+float64(f.Words), nameWords+float64(f.NameWords), pathWords+float64(len(f.pathTerms))
		}
	}
	s.chunkLength = (words + 1) / (chunks + 1)
	s.inTitle, s.inWhole = make([]float64, len(s.rarity)), make([]float64, len(s.rarity))
	for i, t := range s.report.terms {
		s.inTitle[i], s.inWhole[i] = s.rarity[i]*min(t.title, 1), s.rarity[i]*emphasis(t.whole)
	}
	type pair struct{ title, whole []float64 }
	text, names := pair{s.signal(TitleInFile), s.signal(ReportInFile)}, pair{s.signal(TitleInNames), s.signal(ReportInNames)}
	paths, symbols := pair{s.signal(TitleInPath), s.signal(ReportInPath)}, pair{s.signal(TitleSymbol), s.signal(ReportSymbol)}
	best, quoted := pair{s.signal(TitleInChunk), s.signal(ReportInChunk)}, s.signal(QuotedString)
	var title, whole []float64
	for i, f := range s.files {
		add := func(to pair, m match, value float64) {
			to.title[i] += s.inTitle[m.term] * value
			to.whole[i] += s.inWhole[m.term] * value
		}
		for _, m := range s.matches[i] {
			switch s.report.terms[m.term].field {
			case inText:
				add(text, m, bm25(m.count, float64(f.Words), (words+1)/files))
			case inName:
				add(names, m, bm25(m.count, float64(f.NameWords), (nameWords+1)/files))
			case inPath:
				add(paths, m, bm25(1, float64(len(f.pathTerms)), (pathWords+1)/files))
			case asSymbol:
				add(symbols, m, 1)
			case asPhrase:
				quoted[i] += s.rarity[m.term]
			}
		}
		if title, whole = s.scoreChunks(i, title, whole); len(title) > 0 {
			best.title[i], best.whole[i] = slices.Max(title), slices.Max(whole)
		}
	}
	for _, signal := range []Signal{TitleInFile, ReportInFile, TitleInChunk, ReportInChunk, TitleInNames, ReportInNames, TitleInPath, ReportInPath} {
		s.scale(signal, 0)
	}
	// The floors keep weak evidence weak even when there is no better.
	s.scale(TitleSymbol, 1)
	s.scale(ReportSymbol, 1)
	s.scale(QuotedString, 4)
}

// scoreChunks returns BM25 for each chunk of a file, in the buffers it is given.
func (s *search) scoreChunks(file int, title, whole []float64) (_, _ []float64) {
	chunks := s.files[file].Chunks
	title, whole = append(title[:0], make([]float64, len(chunks))...), append(whole[:0], make([]float64, len(chunks))...)
	for _, m := range s.matches[file] {
		if s.report.terms[m.term].field != inText {
			continue
		}
		for _, p := range m.postings {
			value := bm25(countOf(p), float64(chunks[chunkOf(p)].Words), s.chunkLength)
			title[chunkOf(p)] += s.inTitle[m.term] * value
			whole[chunkOf(p)] += s.inWhole[m.term] * value
		}
	}
	return title, whole
}

// relevance rates the chunks of one file against each other, from 0 to 1.
func (s *search) relevance(file int) []float64 {
	title, rating := s.scoreChunks(file, nil, nil)
	if len(rating) == 0 {
		return nil
	}
	bestTitle, bestWhole := slices.Max(title)+1e-9, slices.Max(rating)+1e-9
	for i := range rating {
		rating[i] = (title[i]/bestTitle + rating[i]/bestWhole) / 2
	}
	for _, m := range s.matches[file] {
		if t := s.report.terms[m.term]; t.field == asSymbol || t.field == asPhrase {
			for _, p := range m.postings {
				rating[chunkOf(p)] += (s.inTitle[m.term] + min(s.inWhole[m.term], 1)) / float64(2*len(m.postings))
			}
		}
	}
	for at, weight := range s.pointedAt[file] {
		rating[at] += weight
	}
	best := slices.Max(rating) + 1e-9
	for i := range rating {
		rating[i] /= best
	}
	return rating
}
