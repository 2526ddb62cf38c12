package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"hydranet/internal/fault"
)

// migrations[i] takes the schema from version i to i+1. Add to the end; never change one that has shipped.
var migrations = []string{
	`CREATE EXTENSION IF NOT EXISTS vector;
	CREATE TABLE hydra_documents (key text PRIMARY KEY, data bytea NOT NULL);
	CREATE TABLE hydra_spaces (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, model text NOT NULL, probe real[] NOT NULL);
	CREATE TABLE hydra_lessons (repository bytea, key text, data bytea NOT NULL, PRIMARY KEY (repository, key));`,
}

type postgresStore struct {
	pool *pgxpool.Pool
	name string
	// iterative is whether pgvector can go on scanning an index until enough rows pass a filter.
	iterative bool
}

// OpenPostgres connects to a database that has pgvector, and brings its schema up to date.
func OpenPostgres(ctx context.Context, url string) (Store, error) {
	config, err := pgxpool.ParseConfig(strings.TrimSpace(url))
	if err != nil {
		// The parser's message may quote the password.
		return nil, fault.New("HYDRA_DATABASE_URL is not a Postgres address").Remedy("write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, or unset it to use the embedded index")
	}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = 10 * time.Second
	}
	s := &postgresStore{name: fmt.Sprintf("Postgres at %s:%d/%s", conn.Host, conn.Port, conn.Database)}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, s.explain(err)
	}
	if err := s.migrate(ctx); err != nil {
		s.pool.Close()
		return nil, err
	}
	return s, nil
}

func (s *postgresStore) migrate(ctx context.Context) error {
	var version int
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		// The lock lets nodes that start together migrate one after the other.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('hydra_migrations'));
			CREATE TABLE IF NOT EXISTS hydra_migrations (version int PRIMARY KEY)`); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM hydra_migrations`).Scan(&version); err != nil {
			return err
		}
		for ; version < len(migrations); version++ {
			if _, err := tx.Exec(ctx, fmt.Sprintf("%s\nINSERT INTO hydra_migrations VALUES (%d)", migrations[version], version+1)); err != nil {
				return err
			}
		}
		return tx.QueryRow(ctx, `SELECT string_to_array(extversion, '.')::int[] >= '{0,8}' FROM pg_extension WHERE extname = 'vector'`).Scan(&s.iterative)
	})
	if err == nil && version > len(migrations) {
		return fault.New("the index in %s has version %d, and this hydra knows version %d", s, version, len(migrations)).Remedy("upgrade hydra")
	}
	return s.explain(err)
}

func (s *postgresStore) explain(err error) error {
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	if err == nil || !unreachable && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		return err
	}
	remedy := "check that it is running and that HYDRA_DATABASE_URL is right, or unset that to use the embedded index"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.Contains(refusal.Message, "extension") {
		remedy = "install pgvector on the server, and have a superuser run CREATE EXTENSION vector in that database"
	}
	return fault.New("cannot use the index in %s: %s", s, strings.Join(strings.Fields(err.Error()), " ")).Remedy("%s", remedy)
}

// each runs a query, and calls visit after scanning each row into the targets.
func (s *postgresStore) each(ctx context.Context, targets []any, visit func(), query string, args ...any) error {
	rows, _ := s.pool.Query(ctx, query, args...) // the rows carry the error
	_, err := pgx.ForEachRow(rows, targets, func() error { visit(); return nil })
	return s.explain(err)
}

func (s *postgresStore) Documents(ctx context.Context, keys []string) (map[string][]byte, error) {
	found := map[string][]byte{}
	var key string
	var data []byte
	return found, s.each(ctx, []any{&key, &data}, func() { found[key] = data }, `SELECT key, data FROM hydra_documents WHERE key = ANY($1)`, keys)
}

func (s *postgresStore) PutDocuments(ctx context.Context, documents map[string][]byte) error {
	var batch pgx.Batch
	for _, key := range slices.Sorted(maps.Keys(documents)) { // one order, so that two writers cannot deadlock
		batch.Queue(`INSERT INTO hydra_documents VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET data = excluded.data`, key, documents[key])
	}
	return s.explain(s.pool.SendBatch(ctx, &batch).Close())
}

func (s *postgresStore) PutLesson(ctx context.Context, repository, key string, lesson []byte) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO hydra_lessons VALUES ($1, $2, $3) ON CONFLICT (repository, key) DO UPDATE SET data = excluded.data`, []byte(repository), key, lesson)
	return s.explain(err)
}

func (s *postgresStore) Lessons(ctx context.Context, repository string) (lessons [][]byte, err error) {
	var data []byte
	err = s.each(ctx, []any{&data}, func() { lessons = append(lessons, data) }, `SELECT data FROM hydra_lessons WHERE repository = $1 ORDER BY key`, []byte(repository))
	return lessons, err
}

func (s *postgresStore) String() string { return s.name }

func (s *postgresStore) Close() error {
	s.pool.Close()
	return nil
}
