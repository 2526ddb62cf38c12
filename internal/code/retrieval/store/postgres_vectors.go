package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
)

// The most dimensions that an HNSW index takes, at full and at half precision.
const (
	maxIndexed     = 2000
	maxHalfIndexed = 4000
)

// Each space has a table of its own, since a vector column has one dimension.
func table(space Space) string { return fmt.Sprintf("hydra_vectors_%d", space.ID) }

// indexedAs is the type under which a space's vectors are indexed, or "" if they are too long for any.
func indexedAs(space Space) string {
	switch dimensions := len(space.Probe); {
	case dimensions <= maxIndexed:
		return "vector"
	case dimensions <= maxHalfIndexed:
		return "halfvec"
	}
	return ""
}

func (s *postgresStore) Spaces(ctx context.Context) (spaces []Space, err error) {
	var space Space
	err = s.each(ctx, []any{&space.ID, &space.Model, &space.Probe}, func() { spaces = append(spaces, space) }, `SELECT id, model, probe FROM hydra_spaces ORDER BY id`)
	return spaces, err
}

func (s *postgresStore) AddSpace(ctx context.Context, model string, probe []float32) (Space, error) {
	space := Space{Model: model, Probe: probe}
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `INSERT INTO hydra_spaces (model, probe) VALUES ($1, $2) RETURNING id`, model, probe).Scan(&space.ID); err != nil {
			return err
		}
		schema := `CREATE TABLE %[1]s (document text, position int, text text NOT NULL, embedding vector(%[2]d) NOT NULL, PRIMARY KEY (document, position));
			CREATE INDEX ON %[1]s (text);`
		if indexedAs(space) != "" {
			schema += `CREATE INDEX ON %[1]s USING hnsw ((embedding::%[3]s(%[2]d)) %[3]s_cosine_ops);`
		}
		_, err := tx.Exec(ctx, fmt.Sprintf(schema, table(space), len(probe), indexedAs(space)))
		return err
	})
	return space, s.explain(err)
}

func (s *postgresStore) PutVectors(ctx context.Context, space Space, vectors []Vector) error {
	var batch pgx.Batch
	inOrder := func(a, b Vector) int { return cmp.Or(cmp.Compare(a.Document, b.Document), a.Position-b.Position) }
	for _, v := range slices.SortedFunc(slices.Values(vectors), inOrder) {
		batch.Queue(`INSERT INTO `+table(space)+` VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, v.Document, v.Position, v.Text, pgvector.NewVector(v.Values))
	}
	return s.explain(s.pool.SendBatch(ctx, &batch).Close())
}

func (s *postgresStore) Embedded(ctx context.Context, space Space, documents []string) (map[Chunk]bool, error) {
	found := map[Chunk]bool{}
	var c Chunk
	return found, s.each(ctx, []any{&c.Document, &c.Position}, func() { found[c] = true }, `SELECT document, position FROM `+table(space)+` WHERE document = ANY($1)`, documents)
}

func (s *postgresStore) VectorsOfTexts(ctx context.Context, space Space, texts []string) (map[string][]float32, error) {
	found := map[string][]float32{}
	var text string
	var values []float32
	return found, s.each(ctx, []any{&text, &values}, func() { found[text] = values }, `SELECT DISTINCT ON (text) text, embedding::real[] FROM `+table(space)+` WHERE text = ANY($1)`, texts)
}

func (s *postgresStore) Nearest(ctx context.Context, space Space, query []float32, documents []string, limit int) (found []Neighbour, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		scan := func(order string) error {
			rows, _ := tx.Query(ctx, `SELECT document, position, 1 - (embedding <=> $1) FROM `+table(space)+` WHERE document = ANY($2) ORDER BY `+order+` LIMIT $3`,
				pgvector.NewVector(query), documents, limit)
			found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Neighbour])
			return err
		}
		// A plan made without the list of documents cannot know how much of the table it selects.
		settings := `SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; SET LOCAL hnsw.ef_search = 200;`
		if s.iterative {
			settings += `SET LOCAL hnsw.iterative_scan = strict_order;`
		}
		if _, err := tx.Exec(ctx, settings); err != nil {
			return err
		}
		if kind := indexedAs(space); kind != "" {
			if err := scan(fmt.Sprintf(`embedding::%[1]s(%[2]d) <=> $1::%[1]s(%[2]d)`, kind, len(query))); err != nil || len(found) == limit {
				return err
			}
		}
		// The index picks its candidates before the filter applies, and even an iterative scan gives up in the end.
		return scan(`3 DESC`)
	})
	slices.SortStableFunc(found, func(a, b Neighbour) int { return cmp.Compare(b.Cosine, a.Cosine) })
	return found, s.explain(err)
}
