// Package storetest starts a real Postgres for a test.
package storetest

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// nobody runs the server when the tests run as root, which Postgres refuses.
const nobody = 65534

// Server is a Postgres that listens only on a socket in a private folder, and stops when its test ends.
type Server struct {
	dir       string
	databases int
}

// Start runs the Postgres that scripts/postgres installed.
func Start(t testing.TB) *Server {
	_, here, _, _ := runtime.Caller(0)
	installed := filepath.Join(here, "../../../../../../.tools/postgres")
	if _, err := os.Stat(filepath.Join(installed, "bin/initdb")); err != nil {
		t.Fatal("this test needs Postgres with pgvector\n  run `make test`, or scripts/postgres once")
	}
	// Not t.TempDir: a socket's path must be short, and another user must reach it.
	dir, err := os.MkdirTemp("", "hydra-pg-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var attributes syscall.SysProcAttr
	if os.Getuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(dir, nobody, nobody))
		// The checkout may lie under a folder that only root can enter.
		probe := exec.Command(filepath.Join(installed, "bin/initdb"), "--version")
		if probe.Dir, probe.SysProcAttr = dir, &attributes; probe.Run() != nil {
			require.NoError(t, exec.Command("cp", "-a", installed, dir).Run())
			installed = filepath.Join(dir, "postgres")
		}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(installed, "bin", name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"LC_ALL=C", "TZ=UTC", "PATH=/usr/bin:/bin"}, &attributes
		return cmd
	}
	out, err := command("initdb", "--no-sync", "--auth=trust", "--username=hydra", "--encoding=UTF8").CombinedOutput()
	require.NoError(t, err, "initdb: %s", out)
	server := command("postgres", "-F", "-h", "", "-k", dir, "-p", "5432")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGINT)
		_ = server.Wait()
	})
	s := &Server{dir: dir}
	require.Eventually(t, func() bool { return Exec(t, s.url("postgres"), "SELECT 1") == nil }, 2*time.Minute, 50*time.Millisecond, "Postgres did not start")
	return s
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://hydra@/%s?host=%s&port=5432", database, url.QueryEscape(s.dir))
}

// Socket is the path that the server listens on.
func (s *Server) Socket() string { return filepath.Join(s.dir, ".s.PGSQL.5432") }

// Database creates an empty database and returns its URL.
func (s *Server) Database(t testing.TB) string {
	s.databases++
	name := fmt.Sprintf("test%d", s.databases)
	require.NoError(t, Exec(t, s.url("postgres"), "CREATE DATABASE "+name))
	return s.url(name)
}

// Exec runs SQL on a connection of its own, and scans one row into the targets if any are given.
func Exec(t testing.TB, url, sql string, targets ...any) error {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		return err
	}
	defer conn.Close(t.Context())
	if len(targets) > 0 {
		return conn.QueryRow(t.Context(), sql).Scan(targets...)
	}
	_, err = conn.Exec(t.Context(), sql)
	return err
}
