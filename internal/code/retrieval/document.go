package retrieval

import (
	"bytes"
	"context"
	"encoding/gob"
	"path"
	"slices"
	"strings"

	"hydranet/internal/code/index"
	"hydranet/internal/lang/structure"
)

const (
	// documentVersion is part of every key, so raising it loses every stored document and vector without a migration.
	documentVersion = "2"
	// documentRevision is raised to have older documents read again. Their vectors stay, and refer to chunks by position.
	documentRevision = 1
)

// document is all that is known of one file's content, whatever its path. It never changes once made.
type document struct {
	Revision int
	Skip     string
	Code     structure.File
	// Config is the content of a file that says how imports resolve.
	Config []byte
	Chunks []chunk
	// Terms is sorted. The postings of Terms[i] are Postings[Starts[i]:Starts[i+1]].
	Terms    []term
	Starts   []uint32
	Postings []posting
	// Words and NameWords are the lengths of the fields inText and inName.
	Words, NameWords int

	// These follow from Code, and are not stored.
	byName map[string]int
	calls  int
}

// posting is a chunk's position in its high 24 bits, and a count in the low 8.
type posting = uint32

func chunkOf(p posting) int     { return int(p >> 8) }
func countOf(p posting) float64 { return float64(p & 0xff) }

// documentKey also holds what of the path decides how the content is read.
func documentKey(f File) string {
	kind := "text"
	if isConfig(f.Path) {
		kind = "config"
	} else if index.DialectOf(f.Path) != nil {
		kind = strings.ToLower(path.Ext(f.Path))
	}
	return documentVersion + ":" + kind + ":" + f.Hash
}

func newDocument(ctx context.Context, name string, content []byte) (*document, error) {
	d := &document{Revision: documentRevision, Skip: skipByContent(content)}
	if d.Skip != "" {
		return d, nil
	}
	var err error
	if d.Code, err = index.Parse(ctx, name, content); err != nil {
		return nil, err
	}
	if isConfig(name) {
		d.Config = content
	}
	lines := slices.Collect(bytes.Lines(content))
	d.Chunks = cutChunks(d.Code.Symbols, lines)
	d.collectTerms(lines)
	d.derive()
	return d, nil
}

func (d *document) collectTerms(lines [][]byte) {
	var seen []uint64 // a term above a chunk's position, so that sorting groups them
	for i := range d.Chunks {
		c := &d.Chunks[i]
		add := func(t term) { seen = append(seen, uint64(t)<<32|uint64(i)) }
		text := bytes.Join(lines[c.Start-1:c.End], nil)
		eachWord(text, func(word []byte) {
			add(hashTerm(inText, word))
			c.Words++
		})
		d.Words += c.Words
		if d.Code.Language != "" {
			c.Tables, c.Routes = tablesNamed(lines[c.Start-1:c.End]), routesNamed(lines[c.Start-1:c.End])
		}
		for _, line := range lines[c.Start-1 : c.End] {
			eachLiteral(line, func(literal []byte) { eachPhrase(literal, add) })
		}
	}
	for _, s := range d.Code.Symbols {
		at := uint64(d.chunkAt(s.NameLine))
		seen = append(seen, uint64(hashTerm(asSymbol, s.Short()))<<32|at)
		if s.Parent >= 0 {
			seen = append(seen, uint64(hashTerm(asSymbol, s.Name))<<32|at)
		}
		eachWord([]byte(s.Short()), func(word []byte) {
			seen = append(seen, uint64(hashTerm(inName, word))<<32|at)
			d.NameWords++
		})
	}
	slices.Sort(seen)
	for i, entry := range seen {
		if i > 0 && entry == seen[i-1] {
			if last := &d.Postings[len(d.Postings)-1]; *last&0xff < 0xff {
				*last++
			}
			continue
		}
		if t := term(entry >> 32); i == 0 || t != term(seen[i-1]>>32) {
			d.Terms, d.Starts = append(d.Terms, t), append(d.Starts, uint32(len(d.Postings)))
		}
		d.Postings = append(d.Postings, posting(entry)<<8|1)
	}
	d.Starts = append(d.Starts, uint32(len(d.Postings)))
}

func (d *document) derive() {
	d.byName = make(map[string]int, len(d.Code.Symbols))
	for i, s := range d.Code.Symbols {
		d.byName[s.Name] = i // the last one wins, as it does when the file runs
		d.calls += len(s.Calls)
	}
}

// chunkAt finds the chunk that holds a line, or the nearest one.
func (d *document) chunkAt(line int) int {
	at, _ := slices.BinarySearchFunc(d.Chunks, line, func(c chunk, line int) int { return c.End - line })
	return max(min(at, len(d.Chunks)-1), 0)
}

func (d *document) encode() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(d)
	return data.Bytes(), err
}

// decodeDocument returns nil for data that is missing or damaged, so that the file is simply read again.
func decodeDocument(data []byte) *document {
	d := &document{}
	if gob.NewDecoder(bytes.NewReader(data)).Decode(d) != nil {
		return nil
	}
	d.derive()
	return d
}
