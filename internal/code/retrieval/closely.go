package retrieval

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"hydranet/internal/code/index"
	"hydranet/internal/lang/structure"
)

// shortlist is how many of the best files are read again, for what the index does not keep: spelling, the order
// of words, and the difference between code and its comments. Evidence is then worth what it does to tell
// these few apart, however rare it is in the rest of the repository.
const shortlist = 30

// minLine is the length, without spaces, from which a line that a report and a file share is no accident.
const minLine = 20

// sought is what a report lets a reader look for.
type sought struct {
	// names are written as code is; quoted stand between backticks.
	names, quoted map[string]bool
	lines         map[string]bool
	titlePairs    map[[2]term]bool
	words         map[term]int // positions in report.terms
}

// reading is what one file has of that.
type reading struct {
	found map[Signal]map[any]bool
	// chunks lists the report's words that each chunk's code has, by position in report.terms.
	chunks [][]int
	sizes  []int
}

var (
	backticked = regexp.MustCompile("`[^`\n]+`")
	// linePrefix is what a diff or a console puts before a line of code.
	linePrefix = regexp.MustCompile(`^\s*(?:[-+>]|\d+)\s`)
	importLine = regexp.MustCompile(`^\s*(?:from|import) `)
)

func newSought(r *report) *sought {
	w := &sought{names: map[string]bool{}, quoted: map[string]bool{}, lines: map[string]bool{}, titlePairs: map[[2]term]bool{}, words: r.byTerm}
	for line := range strings.Lines(r.unframed) {
		eachIdentifier([]byte(line), func(name []byte) {
			if looksLikeCode(string(name)) {
				w.names[string(name)] = true
			}
		})
		for _, span := range backticked.FindAllString(line, -1) {
			eachIdentifier([]byte(span), func(name []byte) { w.names[string(name)], w.quoted[string(name)] = true, true })
		}
		if dense := squeeze(nil, []byte(linePrefix.ReplaceAllString(line, ""))); len(dense) >= minLine && !importLine.MatchString(line) {
			w.lines[string(dense)] = true
		}
	}
	eachPair([]byte(r.title), func(pair [2]term) { w.titlePairs[pair] = true })
	return w
}

// squeeze appends a line without its spaces.
func squeeze(to, line []byte) []byte {
	for _, c := range line {
		if c >= 0x80 || !unicode.IsSpace(rune(c)) {
			to = append(to, c)
		}
	}
	return to
}

// eachPair yields every two words that follow each other, stop words apart.
func eachPair(text []byte, yield func([2]term)) {
	var pair [2]term
	var buffer []byte
	eachIdentifier(text, func(name []byte) {
		eachPart(&buffer, name, func(word []byte) {
			if word = stem(word); !stopWords[string(word)] {
				if pair = [2]term{pair[1], hashTerm(inText, word)}; pair[0] != 0 {
					yield(pair)
				}
			}
		})
	})
}

func (w *sought) read(f *entry, content []byte) reading {
	r := reading{found: map[Signal]map[any]bool{UsedName: {}, QuotedName: {}, CopiedLine: {}, TitlePair: {}}}
	eachPair(content, func(pair [2]term) {
		if w.titlePairs[pair] {
			r.found[TitlePair][pair] = true
		}
	})
	lines := slices.Collect(bytes.Lines(withoutComments(content, f.Path)))
	var dense, buffer []byte
	distinct := map[term]bool{}
	for _, c := range f.Chunks {
		var words []int
		clear(distinct)
		for _, line := range lines[min(c.Start-1, len(lines)):min(c.End, len(lines))] {
			if dense = squeeze(dense[:0], line); w.lines[string(dense)] {
				r.found[CopiedLine][string(dense)] = true
			}
			eachIdentifier(line, func(name []byte) {
				id := hashTerm(asSymbol, name)
				if distinct[id] {
					return
				}
				distinct[id] = true
				if w.names[string(name)] {
					if r.found[UsedName][string(name)] = true; w.quoted[string(name)] {
						r.found[QuotedName][string(name)] = true
					}
				}
				eachPart(&buffer, name, func(word []byte) {
					if at, ok := w.words[hashTerm(inText, stem(word))]; ok && !slices.Contains(words, at) {
						words = append(words, at)
					}
				})
			})
		}
		r.chunks, r.sizes = append(r.chunks, words), append(r.sizes, len(distinct))
	}
	return r
}

// withoutComments blanks comments, and keeps the lines where they are.
// It does not know strings, so a mark inside one costs a little code.
func withoutComments(content []byte, name string) []byte {
	marks := structure.CComments
	if dialect := index.DialectOf(name); dialect != nil {
		marks = dialect.Comments
	}
	code := bytes.Clone(content)
	for i := 0; i < len(code); i++ {
		for _, mark := range marks {
			if code[i] != mark[0][0] || !bytes.HasPrefix(code[i:], []byte(mark[0])) {
				continue
			}
			length := bytes.Index(code[i+len(mark[0]):], []byte(mark[1]))
			if length < 0 {
				continue
			}
			for end := i + len(mark[0]) + length + len(mark[1]); i < end; i++ {
				if code[i] != '\n' {
					code[i] = ' '
				}
			}
			i--
			break
		}
	}
	return code
}

// scoreClosely sets the signals that need the text of the best files. One that cannot be read goes without.
func (s *search) scoreClosely(ranked []int) {
	files := ranked[:min(len(ranked), shortlist)]
	wanted, readings := newSought(s.report), make([]reading, len(files))
	var readers sync.WaitGroup
	for i, file := range files {
		if f := s.files[file]; f.role != roleText {
			readers.Go(func() {
				if content, err := s.source.Read(f.File); err == nil {
					readings[i] = wanted.read(f, content)
				}
			})
		}
	}
	readers.Wait()

	// A whole share of evidence is one thing that a single file has.
	unique := math.Log(shortlist + 1)
	for _, name := range []Signal{UsedName, QuotedName, CopiedLine, TitlePair} {
		holders := map[any]int{}
		for _, r := range readings {
			for item := range r.found[name] {
				holders[item]++
			}
		}
		for i, r := range readings {
			var rarities []float64
			for item := range r.found[name] {
				rarities = append(rarities, math.Log(float64(len(files)+1)/float64(holders[item])))
			}
			slices.Sort(rarities) // so that the sum rounds the same way every time
			for _, rarity := range rarities {
				s.signal(name)[files[i]] += rarity
			}
		}
		s.scale(name, unique)
	}
	s.scoreCode(files, readings)
}

// scoreCode rates each file by the chunk whose code has most of the title's words, and of the report's.
func (s *search) scoreCode(files []int, readings []reading) {
	const usualSize = 40 // distinct identifiers
	holders, chunks := make([]float64, len(s.report.terms)), 1.0
	for _, r := range readings {
		for _, words := range r.chunks {
			chunks++
			for _, at := range words {
				holders[at]++
			}
		}
	}
	for name, in := range map[Signal]scope{TitleInCode: inTitle, ReportInCode: inWhole} {
		values := s.signal(name)
		for i, r := range readings {
			for c, words := range r.chunks {
				sum := 0.0
				for _, at := range words {
					sum += s.report.terms[at].weight[in] * math.Log(chunks/holders[at])
				}
				values[files[i]] = max(values[files[i]], sum/math.Pow(0.7+0.3*float64(r.sizes[c])/usualSize, 0.7))
			}
		}
		s.scale(name, 5)
	}
}
