package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"math"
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
	data := make([]byte, 0, 4*len(values))
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
	}
	return data
}

func unpack(data []byte) []float32 {
	values := make([]float32, len(data)/4)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return values
}

func (s *sqliteStore) Spaces(ctx context.Context) (spaces []Space, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error {
		var space Space
		var probe []byte
		err := rows.Scan(&space.ID, &space.Model, &probe)
		space.Probe = unpack(probe)
		spaces = append(spaces, space)
		return err
	}, `SELECT id, model, probe FROM spaces ORDER BY id`)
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
	return found, s.each(ctx, func(rows *sql.Rows) error {
		var text string
		var data []byte
		err := rows.Scan(&text, &data)
		found[text] = unpack(data)
		return err
	}, `SELECT text, data FROM vectors WHERE space = ? AND text IN (SELECT value FROM json_each(?)) GROUP BY text`, space.ID, jsonList(texts))
}

func (s *sqliteStore) Embedded(ctx context.Context, space Space, documents []string) (map[Chunk]bool, error) {
	found := map[Chunk]bool{}
	return found, s.each(ctx, func(rows *sql.Rows) error {
		var c Chunk
		err := rows.Scan(&c.Document, &c.Position)
		found[c] = true
		return err
	}, `SELECT document, position FROM vectors WHERE space = ? AND document IN (SELECT value FROM json_each(?))`, space.ID, jsonList(documents))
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
		if err := s.each(ctx, func(rows *sql.Rows) error {
			var document string
			err := rows.Scan(&document)
			stale[document] = true
			return err
		}, `SELECT document FROM vectors WHERE id > ?`, c.newest); err != nil {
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
	if err := s.each(ctx, func(rows *sql.Rows) error {
		var v Vector
		var data []byte
		err := rows.Scan(&v.Document, &v.Position, &data)
		v.Values = unpack(data)
		loaded[v.Document] = append(loaded[v.Document], v)
		return err
	}, `SELECT document, position, data FROM vectors WHERE space = ? AND document IN (SELECT value FROM json_each(?))`, space.ID, jsonList(missing)); err != nil {
		return nil, err
	}
	c.space, c.newest, c.documents = space.ID, newest, loaded
	return loaded, nil
}
