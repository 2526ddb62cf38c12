package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"hydranet/internal/cache"
	"hydranet/internal/fault"
)

// The schema's version is in the file's name, so that two versions of hydra never share a file.
const (
	sqliteFile   = "index-v1.db"
	sqliteSchema = `
		CREATE TABLE IF NOT EXISTS documents (key TEXT PRIMARY KEY, data BLOB NOT NULL);
		CREATE TABLE IF NOT EXISTS spaces (id INTEGER PRIMARY KEY, model TEXT NOT NULL, probe BLOB NOT NULL);
		CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, space INTEGER NOT NULL, document TEXT NOT NULL,
			position INTEGER NOT NULL, text TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (space, document, position));
		CREATE INDEX IF NOT EXISTS vectors_by_text ON vectors (space, text);
		CREATE TABLE IF NOT EXISTS lessons (repository TEXT, key TEXT, data BLOB NOT NULL, PRIMARY KEY (repository, key));`
)

type sqliteStore struct {
	db    *sql.DB
	path  string
	cache vectorCache
	holds cache.Holds
}

// OpenSQLite opens the embedded store in dir, and creates it if need be.
func OpenSQLite(dir string) (_ Store, err error) {
	path, err := filepath.Abs(filepath.Join(dir, sqliteFile))
	if err != nil {
		return nil, err
	}
	s := &sqliteStore{path: path}
	defer func() {
		if err != nil {
			s.holds.Release()
		}
	}()
	if err := cmp.Or(s.holds.Add(filepath.Dir(path)), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, s.explain(err)
	}
	// Switching a new file to WAL does not wait for other processes, so they take turns here.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, s.explain(err)
	}
	defer lock.Close()
	if err = s.connect(); damaged(err) {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			_ = os.Remove(path + suffix) // what cannot be removed fails the next connect
		}
		err = s.connect()
	}
	if err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *sqliteStore) connect() (err error) {
	address := url.URL{Scheme: "file", Path: s.path, RawQuery: "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)"}
	if s.db, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	if _, err = s.db.Exec(sqliteSchema); err != nil {
		s.db.Close()
	}
	return err
}

func damaged(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && (e.Code()&0xff == sqlite3.SQLITE_CORRUPT || e.Code()&0xff == sqlite3.SQLITE_NOTADB)
}

func (s *sqliteStore) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case damaged(err):
		return fault.New("the index %s is damaged: %w", s.path, err).Remedy("delete it; it will be built again")
	}
	return fault.New("cannot use the index %s: %w", s.path, err).Remedy("check that its folder is writable and its disk has room")
}

// each runs a query, and calls visit after scanning each row into the targets.
func (s *sqliteStore) each(ctx context.Context, targets []any, visit func(), query string, args ...any) error {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return s.explain(err)
		}
		visit()
	}
	return s.explain(rows.Err())
}

// insert runs a statement once for each row, in one transaction.
func (s *sqliteStore) insert(ctx context.Context, statement string, rows [][]any) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	for _, row := range rows {
		if _, err := tx.ExecContext(ctx, statement, row...); err != nil {
			return s.explain(err)
		}
	}
	return s.explain(tx.Commit())
}

// jsonList passes any number of keys as one parameter, for json_each.
func jsonList(keys []string) string {
	list, _ := json.Marshal(keys)
	return string(list)
}

func (s *sqliteStore) Documents(ctx context.Context, keys []string) (map[string][]byte, error) {
	found := map[string][]byte{}
	var key string
	var data []byte
	return found, s.each(ctx, []any{&key, &data}, func() { found[key] = data }, `SELECT key, data FROM documents WHERE key IN (SELECT value FROM json_each(?))`, jsonList(keys))
}

func (s *sqliteStore) PutDocuments(ctx context.Context, documents map[string][]byte) error {
	var rows [][]any
	for key, data := range documents {
		rows = append(rows, []any{key, data})
	}
	return s.insert(ctx, `INSERT OR REPLACE INTO documents VALUES (?, ?)`, rows)
}

func (s *sqliteStore) PutLesson(ctx context.Context, repository, key string, lesson []byte) error {
	return s.insert(ctx, `INSERT OR REPLACE INTO lessons VALUES (?, ?, ?)`, [][]any{{repository, key, lesson}})
}

func (s *sqliteStore) Lessons(ctx context.Context, repository string) (lessons [][]byte, err error) {
	var data []byte
	err = s.each(ctx, []any{&data}, func() { lessons = append(lessons, data) }, `SELECT data FROM lessons WHERE repository = ? ORDER BY key`, repository)
	return lessons, err
}

func (s *sqliteStore) String() string { return s.path }

func (s *sqliteStore) Close() error {
	defer s.holds.Release()
	return s.db.Close()
}

// EmptySQLite frees the embedded store in dir of all that can be made again, which is all but its lessons. No process may have it open.
func EmptySQLite(dir string) error {
	s := &sqliteStore{path: filepath.Join(dir, sqliteFile)}
	var lessons int
	err := s.connect()
	if err == nil {
		_, err = s.db.Exec(`BEGIN; DELETE FROM vectors; DELETE FROM spaces; DELETE FROM documents; COMMIT; VACUUM`)
		err = cmp.Or(err, s.db.QueryRow(`SELECT count(*) FROM lessons`).Scan(&lessons), s.db.Close())
	}
	if err == nil && lessons == 0 || damaged(err) {
		return os.RemoveAll(dir)
	}
	return s.explain(err)
}
