package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestARunLimitedToASliceNeitherSeesNorChangesTheRest(t *testing.T) {
	u := newGuest(t, "median", replies(
		bash("git grep -c unrelated HEAD; ls . apps; mkdir apps/admin; echo mine >apps/admin/views.py"),
		edit("apps/admin/views.py", "", "mine"),
		edit("rates.py", "RATE = 1", "RATE = 2")))
	u.Git("rm", "-q", "hydra.config.json")
	u.Commit(map[string]string{
		"rates.py":               "RATE = 1\n",
		"apps/cart/test_cart.py": "import rates\ndef test_rate(): assert rates.RATE == 2\n",
		"apps/admin/views.py":    "unrelated = 1\n",
	})
	require.NoError(t, os.WriteFile(filepath.Join(u.repo, "apps/admin/views.py"), []byte("unrelated = 2\n"), 0o644))

	r := u.Fix("--path", "apps/cart", "--test", "pytest apps/cart")
	u.Is(r, contract.Verified)
	require.Equal(t, "rates.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	requests := u.server.Requests()
	require.Contains(t, lastMessage(requests[1]), "\n.:\napps\nrates.py\n\napps:\ncart\n[Undone, since this run is limited to apps/cart")
	require.NotContains(t, lastMessage(requests[1]), "HEAD:")
	require.Contains(t, lastMessage(requests[2]), "is outside apps/cart")
}

func TestAPathThatIsNoFolderOfTheRepositoryIsRefused(t *testing.T) {
	u := newGuest(t, "median", noModel)
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(u.repo, "out")))
	short, err := os.MkdirTemp("", "") // a socket's path may be only about 100 bytes long
	require.NoError(t, err)
	defer os.RemoveAll(short)
	socket, err := net.Listen("unix", filepath.Join(short, "docker.sock"))
	require.NoError(t, err)
	defer socket.Close()

	for path, why := range map[string]string{
		"/": "lies outside", "..": "lies outside", socket.Addr().String(): "lies outside", "out": "symbolic link that leads out",
		".git": "belongs to git", "stats.py": "not a folder", "absent": "no such folder",
	} {
		r := u.Hydra("sandbox", "run", "--repo", u.repo, "--path", path, "--", "true")
		require.Equal(t, 2, r.Code, path)
		require.True(t, strings.Contains(r.Stderr, "is refused") && strings.Contains(r.Stderr, why), r.Stderr)
	}
	u.LeftNothing()
}
