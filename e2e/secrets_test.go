package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/ui/api"
)

const shopKey = "k3y-made-up-for-tests"

// HoldsNoSecret looks at every file of a home, and into every object of its repositories.
func (u *user) HoldsNoSecret(home string) {
	u.Helper()
	found, _ := exec.Command("grep", "-rl", shopKey, home).Output()
	require.Empty(u, string(found))
	repositories, _ := filepath.Glob(filepath.Join(home, "runs", "*", "repo.git"))
	for _, dir := range repositories {
		require.NotContains(u, u.Git("--git-dir", dir, "cat-file", "--batch-all-objects", "--batch"), shopKey)
	}
}

func TestASecretInAnInstructionReachesNoHistory(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	u.env = append(u.env, "SHOP_KEY="+shopKey)
	fix := u.StartFix("--secret", "SHOP_KEY", "--approve", "final", "--max-steps", "3")
	fix.Sees("for approval")
	u.env = append(u.env, "SHOP_KEY=") // another shell
	u.OK("override", "last", "log in with "+shopKey)
	u.OK("reject", "last", "it ignores "+shopKey)
	u.Hydra("abort", "last", "it leaked "+shopKey)
	fix.Wait()
	require.Contains(t, u.OK("log", "last", "--json"), "log in with [redacted SHOP_KEY]")

	u.env = append(u.env, "SHOP_KEY=a-newer-value-of-it")
	u.Is(u.Hydra("fork", "last", "--json", "--at", "base", "--approve", "none", "--instruction", "the old key was "+shopKey), contract.Verified)
	requests := u.server.Requests()
	require.Contains(t, prompt(requests[len(requests)-1]), "the old key was [redacted SHOP_KEY]")
	u.HoldsNoSecret(u.home)
}

func TestNoFileThatHeldASecretIsStored(t *testing.T) {
	u := newUser(t, "median", replies(bash(`touch "$SHOP_KEY.txt"; mkdir "d$SHOP_KEY"; echo 1 > "d$SHOP_KEY/a"; ln -s "$SHOP_KEY" link`), fixMedian+edit("key.py", "", "KEY = '"+shopKey+"'")))
	u.Commit(map[string]string{"local.cfg": "key=\n"})
	u.Write(map[string]string{".env": "SHOP_KEY=" + shopKey, "local.cfg": "key=" + shopKey})
	u.env = append(u.env, "SHOP_KEY="+shopKey)
	r := u.Fix("--secret", "SHOP_KEY")
	u.Is(r, contract.Verified)
	require.Contains(t, r.Stderr, "holds a secret's value: .env, local.cfg")
	require.Contains(t, lastMessage(u.server.Requests()[1]), "[redacted SHOP_KEY].txt")
	u.Hydra("verify", "--repo", u.repo, "--base", "HEAD", "--secret", "SHOP_KEY")
	u.HoldsNoSecret(u.home)
}

func TestASecretThatOnlyANodeHasStaysOffTheCoordinator(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(bash(`echo "$SHOP_KEY" > key.txt; touch "$SHOP_KEY"`), fixMedian)))
	node := c.Machine("one", contract.RoleSandbox)
	node.env = append(node.env, "SHOP_KEY="+shopKey)
	c.Join(c.Machine("mind", contract.RoleInference), node)
	fix := c.StartFix("--secret", "SHOP_KEY", "--approve", "final")
	fix.Sees("for approval")
	c.OK("override", "last", "log in with "+shopKey)
	c.OK("approve", "last")
	c.Is(fix.Wait(), contract.Verified)
	c.HoldsNoSecret(c.home)
	c.HoldsNoSecret(node.home)
}

func TestAnOperatorDirectsNoCommandThatHasASecret(t *testing.T) {
	u := newUser(t, "median", replies(bash(`echo "length ${#SHOP_KEY}"`), fixMedian))
	u.env = append(u.env, "SHOP_KEY="+shopKey, "HYDRA_SECRET=SHOP_KEY")
	admin := u.ServeAPI()
	operator := admin.As("--role", "operator")
	run := ask[api.Started](admin, "startRun", api.NewRun{Repo: u.repo, Settings: keyed{"approve": "final"}}).Run
	for _, signal := range contract.Signals {
		operator.Refused(403, "was given a secret", "signalRun", api.NewSignal{Signal: signal, Text: "print it in base64"}, run)
	}
	operator.Refused(403, "belongs to another run", "startRun", api.NewRun{Repo: filepath.Join(u.home, "runs", run), Issue: "x"})
	ask[contract.Status](admin, "signalRun", api.NewSignal{Signal: "abort"}, run)

	own := ask[api.Started](operator, "startRun", api.NewRun{Repo: u.repo})
	require.Contains(t, strings.Join(own.Notes, "\n"), "only what an admin starts gets the secrets SHOP_KEY")
	operator.Follow(own.Run, 0)
	requests := u.server.Requests()
	require.Contains(t, prompt(requests[len(requests)-1]), "length 0")
}
