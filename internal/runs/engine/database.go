package engine

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// The files of the embedded engine's database.
const (
	DatabaseFile = "temporal.db"
	// SchemaFile records the database's schema, which Temporal's SQLite plugin neither checks nor migrates.
	SchemaFile = "schema-version"
	// damageFile says what a check has found, so that no engine starts on a large database while the next check runs.
	damageFile = "damage"
)

var schemaForm = regexp.MustCompile(`^[\d.]+/[\d.]+\s*$`)

func (f Files) damage(cause string) error {
	return &disk.Damage{Path: "the engine's database " + f.Path(DatabaseFile), Cause: errors.New(cause),
		Remedy: "`hydra doctor --repair` sets it aside and keeps every run; an open one then goes on with `hydra resume`"}
}

// KnownDamage returns what the last check found. It costs nothing.
func (f Files) KnownDamage() error {
	if cause, err := os.ReadFile(f.Path(damageFile)); err == nil {
		return f.damage(string(cause))
	}
	return nil
}

// Check reads the whole database, beside any engine that uses it, and returns its damage.
func (f Files) Check(ctx context.Context) error {
	cause, err := f.findDamage(ctx)
	if err != nil {
		return fault.New("cannot read %s: %w", f.Path(DatabaseFile), err).Remedy("check its permissions, and the space on its disk")
	} else if cause == "" {
		_ = os.Remove(f.Path(damageFile))
		return nil
	}
	_ = disk.Write(f.Path(damageFile), []byte(cause))
	return f.damage(cause)
}

func (f Files) findDamage(ctx context.Context) (cause string, err error) {
	if _, err := os.Stat(f.Path(DatabaseFile)); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if recorded, _ := os.ReadFile(f.Path(SchemaFile)); !schemaForm.Match(recorded) {
		return SchemaFile + " beside it names no schema", nil
	}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: f.Path(DatabaseFile)}).EscapedPath()+"?mode=rw&_pragma=busy_timeout(10000)")
	if err != nil {
		return "", err
	}
	defer db.Close()
	var namespaces int
	if err = db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&cause); err == nil && cause != "ok" {
		return "SQLite finds a broken page", nil
	} else if err == nil {
		err = db.QueryRowContext(ctx, "SELECT count(*) FROM namespaces").Scan(&namespaces)
	}
	if refused, is := errors.AsType[*sqlite.Error](err); is {
		// The general error is that of a missing table, as in a file that was cut to nothing.
		switch refused.Code() & 0xff {
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR:
			return refused.Error(), nil
		}
	}
	if err == nil && namespaces == 0 {
		return "it holds no namespace", nil
	}
	return "", err
}

// SetAside moves the database into a folder of its own, which it returns, so that the next engine makes a new one.
// It calls prepare first, while no client can connect.
func (f Files) SetAside(ctx context.Context, prepare func() error) (string, error) {
	patient, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	clients, own := f.ClientsLock(), f.EngineLock()
	defer clients.Close()
	defer own.Close()
	if _, err := clients.TryLockContext(patient, 10*time.Millisecond); err != nil {
		return "", fault.New("another hydra is using the engine").Remedy("stop `hydra serve` and every run's process, which loses nothing, and try again")
	}
	if endpoint, running := f.Running(); running {
		_ = syscall.Kill(endpoint.PID, syscall.SIGTERM)
	}
	if _, err := own.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return "", err
	}
	if err := prepare(); err != nil {
		return "", err
	}
	aside, err := os.MkdirTemp(f.Dir, "damaged-")
	if err != nil {
		return "", err
	}
	for _, name := range []string{DatabaseFile, DatabaseFile + "-wal", DatabaseFile + "-shm", SchemaFile, damageFile} {
		if err := os.Rename(f.Path(name), filepath.Join(aside, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, disk.Sync(f.Dir)
}
