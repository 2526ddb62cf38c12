package e2e

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval"
)

func TestExploringAProjectNeedsNoModel(t *testing.T) {
	u := newUser(t, "receipt", nil)
	u.Commit(map[string]string{"dist/bundle.js": "var receipt;\n"})
	require.Contains(t, u.OK("index-status", "--repo", u.repo), "pending")

	piped := exec.Command(binary, "search", "--json", "-")
	piped.Dir, piped.Env, piped.Stdin = filepath.Join(u.repo, "tests"), u.env, strings.NewReader("\ufeffsee shop/units.py\r\n")
	out, err := piped.Output()
	require.NoError(t, err)
	var found retrieval.Result
	require.NoError(t, json.Unmarshal(out, &found))
	require.Equal(t, "shop/units.py", found.Files[0].Path)
	require.Contains(t, found.Files[0].Why, "named in the report")

	require.Contains(t, u.OK("index", "--repo", u.repo, "--json"), `"parsed":0`)
	require.Contains(t, u.OK("index-status", "--repo", u.repo), "dependency or build folder (1): dist/bundle.js")
	require.Contains(t, u.OK("search", "--repo", u.repo, "--context", "500", "units"), "### shop/units.py:")
	require.Contains(t, u.OK("ast-graph", "--repo", u.repo, "--format", "dot", filepath.Join(u.repo, "shop/units.py")), `-> "shop/units.py"`)
	require.Empty(t, u.server.Requests())
	require.Empty(t, u.Git("status", "--porcelain"))

	u.env = append(u.env, "HYDRA_DATABASE_URL=host="+t.TempDir())
	for says, args := range map[string][]string{
		"the query is empty":       {"search", " "},
		"--limit must be":          {"search", "--limit", "0", "x"},
		"is not a folder":          {"index", "--repo", "nowhere"},
		"use text, dot or mermaid": {"ast-graph", "--format", "svg", "x"},
		"HYDRA_DATABASE_URL":       {"index", "--repo", u.repo},
		"Postgres at":              {"fix", "--repo", u.repo, "--issue", "x"},
	} {
		refused := u.Hydra(args...)
		require.Equal(t, 2, refused.Code, args)
		require.Contains(t, refused.Stderr, says)
	}
}
