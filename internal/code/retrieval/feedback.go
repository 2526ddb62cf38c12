package retrieval

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Two reports are the same kind of bug from this cosine on. One shared word only means the same subject.
const (
	minLikeness = 0.3
	minShared   = 2
)

// lesson ties a report to the code that its verified fix changed. It keeps hashes, not the report's words.
type lesson struct {
	// Terms has length 1 as a vector.
	Terms map[term]float64 `json:"terms"`
	// Symbols lists, by path, the definitions that changed.
	Symbols map[string][]string `json:"symbols"`
}

// Learn records a verified fix, so that its code ranks higher for similar reports about q.Repository.
// Learning the same report again replaces the lesson, so a retry is harmless.
func (e *Engine) Learn(ctx context.Context, q Query, base, fixed Source) error {
	if q.Repository == "" {
		return nil
	}
	before, err := e.Index(ctx, base, nil)
	if err != nil {
		return err
	}
	after, err := e.Index(ctx, fixed, nil)
	if err != nil {
		return err
	}
	s := newSearch(before, q)
	s.findMatches()
	l := lesson{Terms: s.profile(), Symbols: map[string][]string{}}
	for _, f := range after.files {
		old, existed := before.byPath[f.Path]
		if f.role == roleTest || existed && before.files[old].Hash == f.Hash {
			continue
		}
		var previous []byte
		if existed {
			if previous, err = base.Read(before.files[old].File); err != nil {
				return fmt.Errorf("reading %s: %w", f.Path, err)
			}
		}
		content, err := fixed.Read(f.File)
		if err != nil {
			return fmt.Errorf("reading %s: %w", f.Path, err)
		}
		l.Symbols[f.Path] = f.changedSymbols(previous, content)
	}
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return e.store.PutLesson(ctx, q.Repository, fmt.Sprintf("%x", sha256.Sum256([]byte(q.Issue))), data)
}

func (d *document) changedSymbols(previous, content []byte) (names []string) {
	lines := slices.Collect(bytes.Lines(content))
	for _, c := range d.Chunks {
		if c.Symbol >= 0 && !bytes.Contains(previous, bytes.Join(lines[c.Start-1:c.End], nil)) {
			names = append(names, d.Code.Symbols[c.Symbol].Name)
		}
	}
	return slices.Compact(names)
}

// profile is the report as a vector of length 1, in which rare words and the title count most.
func (s *search) profile() map[term]float64 {
	profile, length := map[term]float64{}, 0.0
	for i, t := range s.report.terms {
		if t.field == inText {
			profile[t.term] = s.worth[i][inTitle] + s.worth[i][inProse] + s.worth[i][inWhole]
			length += profile[t.term] * profile[t.term]
		}
	}
	for t := range profile {
		profile[t] /= math.Sqrt(length)
	}
	return profile
}

func (s *search) scorePastFixes(ctx context.Context, e *Engine) error {
	if s.query.Repository == "" {
		return nil
	}
	stored, err := e.store.Lessons(ctx, s.query.Repository)
	profile, values := s.profile(), s.signal(PastFix)
	for _, data := range stored {
		var l lesson
		if json.Unmarshal(data, &l) != nil {
			continue
		}
		likeness, shared := 0.0, 0
		for _, t := range s.report.terms {
			if product := profile[t.term] * l.Terms[t.term]; product > 0 {
				likeness, shared = likeness+product, shared+1
			}
		}
		for path, symbols := range l.Symbols {
			file, ok := s.byPath[path]
			if !ok || likeness < minLikeness || shared < minShared || likeness <= values[file] {
				continue
			}
			values[file] = min(likeness, 1)
			changed := "it"
			if len(symbols) > 0 {
				changed = strings.Join(symbols[:min(len(symbols), 3)], ", ")
			}
			s.note(PastFix, file, "the fix of a similar bug changed "+changed)
			for _, name := range symbols {
				if symbol, ok := s.files[file].byName[name]; ok {
					s.point(file, s.files[file].Code.Symbols[symbol].NameLine, 1)
				}
			}
		}
	}
	return err
}
