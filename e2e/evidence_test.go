package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/proof/evidence"
	"hydranet/internal/sandbox/sandboxtest"
)

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// Gate verifies evidence on a machine with no HYDRA_HOME, no git and no sandbox, and returns what blocks.
func (u *user) Gate(file, head string, flags ...string) []evidence.Code {
	u.Helper()
	gate := exec.Command(binary, append([]string{"evidence", "verify", "--json", file, "--head", head}, flags...)...)
	gate.Env = []string{}
	out, _ := gate.Output()
	var codes []evidence.Code
	for _, block := range decode[evidence.Decision](u, string(out)).Blocks {
		codes = append(codes, block.Code)
	}
	require.Equal(u, min(1, len(codes)), gate.ProcessState.ExitCode())
	return codes
}

// filesBelow joins the contents of a folder's files.
func filesBelow(t testing.TB, dir string) string {
	var all strings.Builder
	require.NoError(t, filepath.WalkDir(dir, func(name string, _ os.DirEntry, err error) error {
		content, _ := os.ReadFile(name)
		all.Write(content)
		return err
	}))
	return all.String()
}

func TestEvidenceIsAboutACommitAndNotTheWorkingTree(t *testing.T) {
	u := newGuest(t, "median", nil)
	buggy := u.Git("rev-parse", "HEAD")
	u.Commit(map[string]string{"stats.py": "from statistics import mean, median\n"})
	fixed := u.Git("rev-parse", "HEAD")
	require.NoError(t, os.WriteFile(filepath.Join(u.repo, "stats.py"), []byte("uncommitted nonsense"), 0o644))
	status, file := u.Git("status", "--porcelain", "--branch"), filepath.Join(t.TempDir(), "out", "evidence.json")

	made := decode[evidence.Evidence](t, u.OK("evidence", "make", "--json", "--repo", u.repo, "--sandbox", "docker", "--image", sandboxtest.Image,
		"--out", file, "--run", "git log --oneline", "--artifact", "*.xml", "--", "pytest", "-q", "--junitxml=report.xml"))
	require.Equal(t, fixed, made.HeadCommit)
	require.Regexp(t, "^sha256:", made.ImageDigest)
	require.Equal(t, &evidence.Tests{Passed: 3}, made.Commands[1].Tests)
	require.Empty(t, u.Gate(file, fixed, "--require", "pytest -q --junitxml=report.xml"))
	require.Equal(t, []evidence.Code{evidence.OtherHead, evidence.CommandMissing}, u.Gate(file, buggy, "--require", "ruff check"))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(file), "evidence.artifacts", "files", "report.xml"), nil, 0o644))
	require.Equal(t, []evidence.Code{evidence.ArtifactChanged}, u.Gate(file, fixed))

	require.Equal(t, 1, u.Hydra("evidence", "make", "--repo", u.repo, "--head", "HEAD~1", "--out", file, "--", "python3 -m pytest").Code)
	require.Equal(t, []evidence.Code{evidence.CommandFailed}, u.Gate(file, buggy))
	require.Contains(t, u.Hydra("evidence", "make", "--repo", u.repo, "--head", "nowhere", "--out", file, "--", "true").Stderr, `no commit "nowhere"`)
	require.Equal(t, []evidence.Code{evidence.Missing}, u.Gate(file, buggy), "a make that broke off leaves no earlier evidence behind")

	require.NoError(t, os.WriteFile(file, []byte(u.OK("evidence", "make", "--repo", u.repo, "--", "python3 -m pytest")), 0o644))
	require.Empty(t, u.Gate(file, fixed), "printed evidence stands alone")
	require.Contains(t, u.Hydra("evidence", "make", "--repo", u.repo, "--out", filepath.Join(u.repo, "stats.py"), "--", "true").Stderr, "is not evidence")
	require.Equal(t, status, u.Git("status", "--porcelain", "--branch"))
	u.LeftNothing()
}

func TestSecretsThatACommandPrintsReachNoEvidence(t *testing.T) {
	u := newUser(t, "median", nil)
	named, ambient, committed := "amber-kettle-4471", "quiet-harbour-9902", "ghp_"+strings.Repeat("b7", 18)
	u.env = append(u.env, "LICENCE="+named, "DEPLOY_TOKEN="+ambient)
	u.Commit(map[string]string{"notes.txt": ambient + "\n" + committed + "\n"})
	dir := t.TempDir()
	r := u.Hydra("evidence", "make", "--json", "--repo", u.repo, "--secret", "LICENCE", "--out", filepath.Join(dir, "e.json"), "--artifact", "copy.txt",
		"--", fmt.Sprintf("echo $LICENCE %s | tee copy.txt; cat notes.txt; exit 3", ambient))
	require.Equal(t, 1, r.Code, r.Stderr)
	require.Contains(t, decode[evidence.Evidence](t, r.Stdout).Commands[0].LogSummary, "[redacted LICENCE]")
	for _, planted := range []string{named, ambient, committed} {
		require.NotContains(t, filesBelow(t, dir)+r.Stdout+r.Stderr, planted)
	}
}

func TestTheGateAcceptsEvidenceMadeWithSandcastle(t *testing.T) {
	u := newGuest(t, "median", nil)
	dir := t.TempDir()
	producer, err := os.ReadFile("../examples/evidence/sandcastle/produce.mjs")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "produce.mjs"), producer, 0o644))
	require.NoError(t, os.Symlink(sandboxtest.Tool(t, "node/node_modules"), filepath.Join(dir, "node_modules")))
	image := exec.Command("docker", "build", "--quiet", "--network", "none", "-")
	image.Stdin = strings.NewReader(fmt.Sprintf("FROM %s\nUSER %d\nSTOPSIGNAL SIGKILL\nENTRYPOINT [\"tail\", \"-f\", \"/dev/null\"]\n", sandboxtest.Image, os.Getuid()))
	id, err := image.Output()
	require.NoError(t, err)

	file, head := filepath.Join(dir, "out", "evidence.json"), u.Git("rev-parse", "HEAD")
	for command, blocks := range map[string][]evidence.Code{"python3 -m pytest tests/test_mean.py": nil, "python3 -m pytest": {evidence.CommandFailed}} {
		produce := exec.Command("node", filepath.Join(dir, "produce.mjs"), u.repo, strings.TrimSpace(string(id)), file, command)
		out, _ := produce.CombinedOutput()
		require.FileExists(t, file, "%s", out)
		require.Equal(t, blocks, u.Gate(file, head, "--require", command))
	}
}

func TestEveryRunWritesEvidenceAndOnlyAVerifiedOnePasses(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	head := u.Git("rev-parse", "HEAD")
	fixed := u.Fix()
	u.Is(fixed, contract.Verified)
	require.Empty(t, u.Gate(fixed.Evidence, u.Git("rev-parse", fixed.Branch), "--require", "python3 -m pytest"))
	require.Equal(t, []evidence.Code{evidence.OtherHead}, u.Gate(fixed.Evidence, head))

	unproved := u.Fix("--test", "true")
	u.Is(unproved, contract.Unverified)
	require.Equal(t, []evidence.Code{evidence.ProducerFailed}, u.Gate(unproved.Evidence, u.Git("rev-parse", unproved.Branch)))

	starved := u.Fix("--max-tokens", "1")
	u.Is(starved, contract.Failed)
	require.Equal(t, []evidence.Code{evidence.NoCommands}, u.Gate(starved.Evidence, head))
}
