package server

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.temporal.io/server/schema/sqlite"

	"hydranet/internal/disk"
	"hydranet/internal/runs/engine"
)

// isOlder reports whether a recorded schema is one that today's has grown from.
func isOlder(recorded string) bool {
	main, visibility, _ := strings.Cut(recorded, "/")
	for _, pair := range [][2]string{{main, sqlite.Version}, {visibility, sqlite.VisibilityVersion}} {
		if old, err := semver.NewVersion(pair[0]); err != nil || old.GreaterThan(semver.MustParse(pair[1])) {
			return false
		}
	}
	return true
}

// upgradeDatabase copies every row into a database of today's schema. Temporal ships no way to migrate SQLite, and
// its schemas only gain tables and columns. The old file is replaced only by a whole new one, and the schema is
// recorded last, so after a crash the copy is simply made again.
func upgradeDatabase(files engine.Files) error {
	path, temp := files.Path(engine.DatabaseFile), files.Path(engine.DatabaseFile+".new")
	_ = os.Remove(temp)
	if err := sqlite.SetupSchema(connection(temp, map[string]string{"journal_mode": "off", "synchronous": "off"})); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath())
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1) // a file is attached to one connection
	// Leaving WAL mode puts all of the log into the file, so that none is left to be taken for the new file's.
	if _, err = db.Exec("PRAGMA journal_mode = DELETE; ATTACH ? AS today", temp); err == nil {
		err = copyRows(db)
	}
	if err = errors.Join(err, db.Close(), disk.Sync(temp)); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(temp, path), disk.Sync(files.Dir)); err != nil {
		return err
	}
	return disk.Write(files.Path(engine.SchemaFile), []byte(schema+"\n"))
}

// copyStatements writes one INSERT for each table. It leaves out generated columns, and the tables of text search,
// which triggers fill. A new column that must have a value gets an empty one, as in Temporal's other databases.
const copyStatements = `
WITH tables AS (SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite_%'),
columns (owner, name, value) AS (
	SELECT t.name, c.name, printf('"%w"', c.name) FROM tables t, pragma_table_info(t.name, 'main') c
	UNION ALL
	SELECT t.name, c.name, CASE WHEN c.type LIKE '%INT%' THEN '0' WHEN c.type LIKE '%BLOB%' THEN 'zeroblob(0)' ELSE quote('') END
	FROM tables t, pragma_table_info(t.name, 'today') c
	WHERE c."notnull" AND c.dflt_value IS NULL AND c.name NOT IN (SELECT name FROM pragma_table_info(t.name, 'main')))
SELECT group_concat(statement, ';') FROM (
	SELECT printf('INSERT OR REPLACE INTO today."%w" (%s) SELECT %s FROM main."%w"',
		owner, group_concat(printf('"%w"', name)), group_concat(value), owner) AS statement
	FROM columns GROUP BY owner)`

// copyRows fails on a table or a column that today's schema lacks.
func copyRows(db *sql.DB) error {
	var statements string
	err := db.QueryRow(copyStatements).Scan(&statements)
	if err == nil {
		_, err = db.Exec(statements)
	}
	if err != nil {
		return fmt.Errorf("its rows do not fit: %w", err)
	}
	return nil
}
