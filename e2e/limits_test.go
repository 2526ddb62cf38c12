package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInputPastItsLimitIsRefusedBeforeAnyWork(t *testing.T) {
	u := newUser(t, "median", noModel)
	huge := filepath.Join(t.TempDir(), "huge.md")
	require.NoError(t, os.WriteFile(huge, nil, 0o600))
	require.NoError(t, os.Truncate(huge, 1<<30+1))
	many, long, named := filepath.Join(t.TempDir(), "many.jsonl"), plainTask("long"), plainTask("named")
	require.NoError(t, os.WriteFile(many, []byte(strings.Repeat("{}\n", 100_001)), 0o600))
	long["issue"], named["issue"] = strings.Repeat("word ", 1<<20), huge
	refused := func(want string, args ...string) {
		r := u.Hydra(args...)
		require.Equal(t, 2, r.Code, r.Stderr)
		require.Regexp(t, want+`\n  \S`, r.Stderr)
	}
	refused("the issue is over 4 MB", "fix", "--repo", u.repo, "--issue", huge)
	refused("huge.md is over 64 MB", "verify", "--repo", u.repo, "--patch", huge)
	refused("huge.md is over 1024 MB", "batch", huge)
	refused("has over 100000 entries", "batch", many)
	refused("the issue is over 4 MB", "batch", u.Tasks(long))
	refused("huge.md is over 4 MB", "batch", u.Tasks(named))
	refused("huge.md is over 16 MB", "batch", u.Tasks(plainTask("a")), "--only", huge)
	refused("huge.md is over 1024 MB", "batch", u.Tasks(plainTask("a")), "--grade", huge)
	var variables []string
	for range 11 {
		variables = append(variables, "--env", "NAME="+strings.Repeat("v", 100_000))
	}
	refused("the text of all settings is over 1 MB", append(u.fixArguments(), variables...)...)
	u.Write(map[string]string{"hydra.config.json": strings.Repeat(" ", 1<<20+1)})
	refused("hydra.config.json is over 1 MB", u.fixArguments()...)
	require.NoDirExists(t, filepath.Join(u.home, "runs"))
	require.NoDirExists(t, filepath.Join(u.home, "batches"))
}
