package retrieval

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"hydranet/internal/lang/structure"
	"hydranet/internal/text"
)

// smallFile is the size in lines up to which a file is shown whole if there is room: a model
// edits more surely what it sees without gaps.
const smallFile = 150

// Limits on the chunks that are shown of one file.
const (
	maxChunks = 40
	minRating = 0.15
)

// excerpt is the part of one file that the context shows.
type excerpt struct {
	*entry
	lines  []string
	rating []float64
	shown  []bool // by line, from 1
	text   string
	tokens int
}

// span is a range of lines, inclusive.
type span struct{ start, end int }

// writeContext fills the budget with whole chunks, the most relevant first. A function is never cut.
func (s *search) writeContext(files []int) (string, error) {
	type candidate struct {
		*excerpt
		chunk int
		value float64
	}
	var excerpts []*excerpt
	var candidates []candidate
	for place, file := range files {
		content, err := s.source.Read(s.files[file].File)
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", s.files[file].Path, err)
		}
		x := newExcerpt(s.files[file], content, s.relevance(file))
		excerpts = append(excerpts, x)
		for rank, at := range order(x.rating) {
			if rank > 0 && (rank >= maxChunks || x.rating[at] < minRating) {
				break
			}
			// Worth falls faster from file to file than within one, and a long chunk must earn its room.
			value := max(x.rating[at], 2*minRating) / (1 + float64(rank)/5) / (1 + float64(place))
			candidates = append(candidates, candidate{x, at, value / math.Cbrt(float64(x.Chunks[at].Words+50))})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.value, a.value) })

	room := s.query.Budget
	for _, c := range candidates {
		needed := c.withHeaders(c.chunk)
		// The imports come along, unless they would crowd out the code itself.
		if !c.show(&room, slices.Concat(needed, c.importLines()), room/2) {
			c.show(&room, needed, room)
		}
	}
	var context strings.Builder
	for _, x := range excerpts {
		if x.text != "" {
			x.show(&room, x.importLines(), room)
		}
		if len(x.lines) <= smallFile {
			x.show(&room, []span{{1, len(x.lines)}}, room)
		}
		context.WriteString(x.text)
	}
	return strings.TrimSuffix(context.String(), "\n"), nil
}

func newExcerpt(f *entry, content []byte, rating []float64) *excerpt {
	text := strings.ToValidUTF8(strings.TrimPrefix(string(content), "\ufeff"), "\ufffd")
	text = strings.NewReplacer("\r\n", "\n", "\x00", "\ufffd").Replace(text)
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	return &excerpt{entry: f, lines: lines, rating: rating, shown: make([]bool, len(lines)+1)}
}

// withHeaders is a chunk and the headers of the classes round it.
func (x *excerpt) withHeaders(at int) []span {
	c := x.Chunks[at]
	spans := []span{{c.Start, c.End}}
	for symbol := c.Symbol; symbol >= 0; symbol = x.Code.Symbols[symbol].Parent {
		if s := x.Code.Symbols[symbol]; s.Kind == structure.Class {
			spans = append(spans, span{s.StartLine, s.HeaderEnd})
		}
	}
	return spans
}

func (x *excerpt) importLines() (spans []span) {
	for _, imp := range x.Code.Imports {
		if !imp.Nested && len(x.Chunks) > 0 && x.Chunks[x.chunkAt(imp.StartLine)].Symbol < 0 {
			spans = append(spans, span{imp.StartLine, imp.EndLine})
		}
	}
	return spans
}

// show adds spans if that costs no more than limit, and takes the cost from room.
func (x *excerpt) show(room *int, spans []span, limit int) bool {
	shown := slices.Clone(x.shown)
	for _, s := range spans {
		for line := s.start; line <= min(s.end, len(x.lines)); line++ {
			shown[line] = true
		}
	}
	content := x.render(shown)
	tokens := text.Tokens(content)
	if tokens-x.tokens > limit {
		return false
	}
	*room -= tokens - x.tokens
	x.shown, x.text, x.tokens = shown, content, tokens
	return true
}

// render writes each run of shown lines as "### path:first-last" and a fenced block. Lines carry no
// numbers, since a model copies them into its edits.
func (x *excerpt) render(shown []bool) string {
	var runs []span
	adjoins := false // only blank lines lie between the last run and here
	for line := 1; line <= len(x.lines); line++ {
		switch {
		case shown[line] && adjoins:
			runs[len(runs)-1].end = line
		case shown[line]:
			runs, adjoins = append(runs, span{line, line}), true
		case strings.TrimSpace(x.lines[line-1]) != "":
			adjoins = false
		}
	}
	var b strings.Builder
	for _, run := range runs {
		code, fence := strings.Join(x.lines[run.start-1:run.end], "\n"), "```"
		for strings.Contains(code, fence) {
			fence += "`"
		}
		fmt.Fprintf(&b, "### %s:%d-%d\n%s%s\n%s\n%s\n\n", x.Path, run.start, run.end, fence, x.Code.Language, code, fence)
	}
	return b.String()
}
