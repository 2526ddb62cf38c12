package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"
)

// vectorCache holds the vectors of the documents last searched, so that an exact scan reads no disk.
type vectorCache struct {
	sync.Mutex
	space int64
	// newest is the last row that the cache has accounted for, whichever process wrote it.
	newest    int64
	documents map[string][]Vector
}

func pack(values []float32) []byte {
	data, _ := binary.Append([]byte{}, binary.LittleEndian, values) // it fails only for a type of no fixed size
	return data
}

// packed is a target for a column that pack wrote.
type packed []float32

func (p *packed) Scan(column any) error {
	data, _ := column.([]byte)
	*p = make(packed, len(data)/4)
	_, err := binary.Decode(data, binary.LittleEndian, []float32(*p))
	return err
}

func (s *sqliteStore) Spaces(ctx context.Context) (spaces []Space, err error) {
	var space Space
	err = s.each(ctx, []any{&space.ID, &space.Model, (*packed)(&space.Probe)}, func() { spaces = append(spaces, space) }, `SELECT id, model, probe FROM spaces ORDER BY id`)
	return spaces, err
}

func (s *sqliteStore) AddSpace(ctx context.Context, model string, probe []float32) (Space, error) {
	space := Space{Model: model, Probe: probe}
	err := s.db.QueryRowContext(ctx, `INSERT INTO spaces (model, probe) VALUES (?, ?) RETURNING id`, model, pack(probe)).Scan(&space.ID)
	return space, s.explain(err)
}

func (s *sqliteStore) PutVectors(ctx context.Context, space Space, vectors []Vector) error {
	var rows [][]any
	for _, v := range vectors {
		rows = append(rows, []any{space.ID, v.Document, v.Position, v.Text, pack(v.Values)})
	}
	return s.insert(ctx, `INSERT OR IGNORE INTO vectors (space, document, position, text, data) VALUES (?, ?, ?, ?, ?)`, rows)
}

func (s *sqliteStore) VectorsOfTexts(ctx context.Context, space Space, texts []string) (map[string][]float32, error) {
	found := map[string][]float32{}
	var text string
	var values packed
	return found, s.each(ctx, []any{&text, &values}, func() { found[text] = values },
		`SELECT text, data FROM vectors WHERE space = ? AND text IN (SELECT value FROM json_each(?)) GROUP BY text`, space.ID, jsonList(texts))
}

func (s *sqliteStore) Embedded(ctx context.Context, space Space, documents []string) (map[Chunk]bool, error) {
	found := map[Chunk]bool{}
	var c Chunk
	return found, s.each(ctx, []any{&c.Document, &c.Position}, func() { found[c] = true },
		`SELECT document, position FROM vectors WHERE space = ? AND document IN (SELECT value FROM json_each(?))`, space.ID, jsonList(documents))
}

func (s *sqliteStore) Nearest(ctx context.Context, space Space, query []float32, documents []string, limit int) ([]Neighbour, error) {
	loaded, err := s.load(ctx, space, documents)
	if err != nil {
		return nil, err
	}
	var all []Neighbour
	for _, vectors := range loaded {
		for _, v := range vectors {
			all = append(all, Neighbour{v.Chunk, Cosine(query, v.Values)})
		}
	}
	slices.SortFunc(all, func(a, b Neighbour) int {
		if a.Cosine != b.Cosine {
			return cmp.Compare(b.Cosine, a.Cosine)
		}
		return cmp.Or(cmp.Compare(a.Document, b.Document), a.Position-b.Position)
	})
	return all[:min(len(all), limit)], nil
}

// load returns the vectors of the documents, reading only those that are new or have gained some.
func (s *sqliteStore) load(ctx context.Context, space Space, documents []string) (map[string][]Vector, error) {
	c := &s.cache
	c.Lock()
	defer c.Unlock()
	var newest int64
	if err := s.db.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM vectors`).Scan(&newest); err != nil {
		return nil, s.explain(err)
	}
	stale := map[string]bool{}
	if c.space == space.ID {
		var document string
		if err := s.each(ctx, []any{&document}, func() { stale[document] = true }, `SELECT document FROM vectors WHERE id > ?`, c.newest); err != nil {
			return nil, err
		}
	}
	loaded := make(map[string][]Vector, len(documents))
	var missing []string
	for _, document := range documents {
		if vectors, ok := c.documents[document]; ok && c.space == space.ID && !stale[document] {
			loaded[document] = vectors
		} else {
			loaded[document], missing = nil, append(missing, document)
		}
	}
	var v Vector
	if err := s.each(ctx, []any{&v.Document, &v.Position, (*packed)(&v.Values)}, func() { loaded[v.Document] = append(loaded[v.Document], v) },
		`SELECT document, position, data FROM vectors WHERE space = ? AND document IN (SELECT value FROM json_each(?))`, space.ID, jsonList(missing)); err != nil {
		return nil, err
	}
	c.space, c.newest, c.documents = space.ID, newest, loaded
	return loaded, nil
}
