package retrieval

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"hydranet/internal/code/retrieval/store"
	"hydranet/internal/fault"
)

const (
	embedBatch = 16
	// maxEmbedded is how many bytes of a chunk or a report are embedded. Their start says what they are about.
	maxEmbedded = 1000
	minEmbedded = 100
	probeText   = "def add(a, b): return the sum of two numbers"
	// sameModel allows for the rounding that differs between machines.
	sameModel = 0.99
)

// Embedder turns texts into vectors.
type Embedder interface {
	Name() string
	Embed(ctx context.Context, texts []string) ([][]float32, error)
	// RefusesText is true of an error of Embed that other texts need not meet.
	RefusesText(err error) bool
}

// vectors is an embedder together with its space in the store.
type vectors struct {
	embedder Embedder
	store    store.Store
	redact   func(string) string

	mu    sync.Mutex
	space store.Space
	// changed is what to tell the user if the space is new, and vectors of another model lie unused.
	changed string
}

// open finds the space whose probe the model reproduces, so that vectors of two models never mix.
func (v *vectors) open(ctx context.Context) (_ store.Space, note string, _ error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.space.ID != 0 {
		return v.space, v.changed, nil
	}
	probe, err := v.request(ctx, store.Space{}, []string{probeText})
	if err != nil {
		return v.space, "", err
	}
	spaces, err := v.store.Spaces(ctx)
	if err != nil {
		return v.space, "", err
	}
	name := v.embedder.Name()
	for _, space := range spaces {
		if space.Model == name && store.Cosine(space.Probe, probe[0]) >= sameModel {
			v.space = space
			return space, "", nil
		}
	}
	space, err := v.store.AddSpace(ctx, name, probe[0])
	if err != nil {
		return v.space, "", err
	}
	if v.space = space; len(spaces) > 0 {
		previous := spaces[len(spaces)-1].Model
		if previous == name {
			previous = "another model of that name"
		}
		v.changed = fmt.Sprintf("the embedding model is now %s, and was %s; the old vectors are kept but not used, and `hydra index` makes new ones", name, previous)
	}
	return space, v.changed, nil
}

var errNoVector = errors.New("returned a vector that is zero or infinite")

// embed returns a vector for each text, or nil for one that the model cannot take. No text holds up the others:
// a refused batch is sent one by one, and a refused text is shortened.
func (v *vectors) embed(ctx context.Context, space store.Space, texts []string) ([][]float32, error) {
	all, err := v.request(ctx, space, texts)
	if !errors.Is(err, errNoVector) && !v.embedder.RefusesText(err) {
		return all, err
	}
	if len(texts) == 1 {
		text := v.redact(texts[0]) // before the cut, which could split a secret
		if half := min(len(texts[0]), len(text), maxEmbedded) / 2; half >= minEmbedded {
			return v.embed(ctx, space, []string{text[:half]})
		}
		return [][]float32{nil}, nil
	}
	all = nil
	for _, text := range texts {
		one, err := v.embed(ctx, space, []string{text})
		if all = append(all, one...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// request returns vectors of length 1 that fit the space, if one is given.
func (v *vectors) request(ctx context.Context, space store.Space, texts []string) ([][]float32, error) {
	sent := make([]string, len(texts))
	for i, text := range texts {
		text = v.redact(text)
		sent[i] = strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxEmbedded)], "\x00", " "), "")
	}
	all, err := v.embedder.Embed(ctx, sent)
	for _, values := range all {
		length := math.Sqrt(store.Cosine(values, values))
		if length == 0 || math.IsInf(length, 0) {
			return nil, fault.New("%s %w", v.embedder.Name(), errNoVector).Remedy("check that it is an embedding model")
		}
		if space.ID != 0 && len(values) != len(space.Probe) {
			return nil, fault.New("the vectors of %s have changed their size", v.embedder.Name()).Remedy("check that the model was not replaced, and run the command again")
		}
		for i := range values {
			values[i] /= float32(length)
		}
	}
	return all, err
}

// place is a chunk of a file in a snapshot.
type place struct{ file, chunk int }

func (s *Snapshot) stored(p place) store.Chunk {
	return store.Chunk{Document: s.files[p.file].key, Position: p.chunk}
}

// embeddable lists the chunks that get vectors: those of source code, each content once.
func (s *Snapshot) embeddable() (places []place) {
	seen := map[string]bool{}
	for i, f := range s.files {
		if f.role == roleSource && !seen[f.key] {
			seen[f.key] = true
			for at := range f.Chunks {
				places = append(places, place{i, at})
			}
		}
	}
	return places
}

// lacking returns those of the places that have no vector yet.
func (v *vectors) lacking(ctx context.Context, space store.Space, s *Snapshot, places []place) ([]place, error) {
	var documents []string
	for _, p := range places {
		documents = append(documents, s.files[p.file].key)
	}
	have, err := v.store.Embedded(ctx, space, slices.Compact(documents))
	return slices.DeleteFunc(slices.Clone(places), func(p place) bool { return have[s.stored(p)] }), err
}

// fill embeds the places, storing each batch as it comes. A text seen before, in any file, is not sent again.
func (v *vectors) fill(ctx context.Context, space store.Space, s *Snapshot, places []place, progress Progress) error {
	places, err := v.lacking(ctx, space, s, places)
	if err != nil {
		return err
	}
	var lines [][]byte
	open, done := -1, 0
	for batch := range slices.Chunk(places, embedBatch) {
		var fresh []store.Vector
		var hashes []string
		texts := map[string]string{}
		for _, p := range batch {
			if p.file != open {
				content, err := s.source.Read(s.files[p.file].File)
				if err != nil {
					return fmt.Errorf("reading %s: %w", s.files[p.file].Path, err)
				}
				open, lines = p.file, slices.Collect(bytes.Lines(content))
			}
			text := s.files[p.file].embeddingText(p.chunk, lines)
			sum := sha256.Sum256([]byte(text))
			hash := hex.EncodeToString(sum[:16])
			fresh, hashes, texts[hash] = append(fresh, store.Vector{Chunk: s.stored(p), Text: hash}), append(hashes, hash), text
		}
		known, err := v.byText(ctx, space, hashes, texts)
		if err != nil {
			return err
		}
		for i := range fresh {
			fresh[i].Values = known[fresh[i].Text]
		}
		fresh = slices.DeleteFunc(fresh, func(vector store.Vector) bool { return vector.Values == nil })
		if err := v.store.PutVectors(ctx, space, fresh); err != nil {
			return err
		}
		if done += len(batch); progress != nil {
			progress(done, len(places))
		}
	}
	return nil
}

func (v *vectors) byText(ctx context.Context, space store.Space, hashes []string, texts map[string]string) (map[string][]float32, error) {
	known, err := v.store.VectorsOfTexts(ctx, space, hashes)
	if err != nil {
		return nil, err
	}
	var wanted, sent []string
	for _, hash := range hashes {
		if known[hash] == nil && !slices.Contains(wanted, hash) {
			wanted, sent = append(wanted, hash), append(sent, texts[hash])
		}
	}
	if len(sent) == 0 {
		return known, nil
	}
	made, err := v.embed(ctx, space, sent)
	for i, values := range made {
		known[wanted[i]] = values
	}
	return known, err
}

// embeddingText is a chunk under its qualified name. It leaves out the path, which content does not decide.
func (d *document) embeddingText(at int, lines [][]byte) string {
	c, name := d.Chunks[at], ""
	if c.Symbol >= 0 {
		name = d.Code.Symbols[c.Symbol].Name + ": "
	}
	return name + string(bytes.Join(bytes.Fields(bytes.Join(lines[c.Start-1:c.End], nil)), []byte(" ")))
}

// Embed gives every chunk of source code a vector, and returns what the user should know.
// Without an embedding model it does nothing. Interrupted, it goes on where it stopped.
func (e *Engine) Embed(ctx context.Context, s *Snapshot, progress Progress) (note string, err error) {
	if e.vectors == nil {
		return noEmbedder, nil
	}
	space, note, err := e.vectors.open(ctx)
	if err != nil {
		return "", err
	}
	places := s.embeddable()
	if err := e.vectors.fill(ctx, space, s, places, progress); err != nil {
		return note, err
	}
	left, err := e.vectors.lacking(ctx, space, s, places)
	if len(left) > 0 {
		file := s.files[left[0].file]
		note = strings.TrimSpace(fmt.Sprintf("%s\nthe model gave no vector for %d of the chunks, such as %s:%d; keywords still find them",
			note, len(left), file.Path, file.Chunks[left[0].chunk].Start))
	}
	return note, err
}
