package retrieval

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

const maxReasons = 3

// hit explains a file's score by the signals that gave most to it.
func (s *search) hit(file int) Hit {
	h := Hit{Path: s.files[file].Path, Score: round(s.scores[file]), Signals: map[Signal]float64{}}
	var reasons []string
	shares := map[string]float64{}
	for _, w := range s.weights {
		values := s.signals[w.Signal]
		if values == nil || round(values[file]) == 0 {
			continue
		}
		h.Signals[w.Signal] = round(values[file])
		if reason := s.reason(w.Signal, file); reason != "" && w.Value > 0 {
			if shares[reason] == 0 {
				reasons = append(reasons, reason)
			}
			shares[reason] += w.Value * values[file]
		}
	}
	slices.SortStableFunc(reasons, func(a, b string) int { return cmp.Compare(shares[b], shares[a]) })
	h.Why = cmp.Or(strings.Join(reasons[:min(len(reasons), maxReasons)], "; "), "a faint match")
	return h
}

func round(value float64) float64 { return math.Round(value*1e4) / 1e4 }

func (s *search) reason(name Signal, file int) string {
	switch name {
	case TitleInFile, ProseInFile, ReportInFile, TitleInChunk, ProseInChunk, ReportInChunk, ReportInNames,
		TitlePair, TitleInCode, ReportInCode, UsedName, QuotedName:
		return s.matchedWords("matches ", file, inText)
	case TitleInPath, ReportInPath:
		return s.matchedWords("its path matches ", file, inPath)
	case NamedSymbol:
		return s.matchedWords("defines ", file, asSymbol)
	case CopiedLine:
		return "holds a line that the report shows"
	case NamedPath:
		return "named in the report"
	case QuotedString:
		return "holds a string that the report quotes"
	case Importers:
		if count := s.graph.importers[file]; count > 1 {
			return fmt.Sprintf("imported by %d files", count)
		}
	}
	return s.notes[fileSignal{file, name}]
}

// matchedWords lists the report's most telling words that a field of the file has.
func (s *search) matchedWords(verb string, file int, f field) string {
	matches := slices.DeleteFunc(slices.Clone(s.matches[file]), func(m match) bool { return s.report.terms[m.term].field != f })
	weight := func(m match) float64 {
		return (s.worth[m.term][inTitle] + s.worth[m.term][inWhole]) * bm25(m.count, 1, 1)
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(weight(b), weight(a)) })
	var words []string
	for _, m := range matches {
		if word := s.report.terms[m.term].word; len(words) < 4 && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return ""
	}
	return verb + strings.Join(words, ", ")
}
