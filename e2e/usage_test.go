package e2e

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

// deadAddress is a port of the test's own that nothing listens on any more.
func deadAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestBadInputGetsItsRemedyBeforeAnyTokenIsSpent(t *testing.T) {
	flags := func(given ...string) func(*user) []string { return func(*user) []string { return given } }
	env := func(variable string, given ...string) func(*user) []string {
		return func(u *user) []string { u.env = append(u.env, variable); return given }
	}
	files := func(content map[string]string) func(*user) []string {
		return func(u *user) []string { u.Commit(content); return nil }
	}
	for name, c := range map[string]struct {
		arrange func(*user) []string
		want    string
	}{
		"no repository": {func(u *user) []string { return []string{"--repo", u.TempDir()} }, "is not a git repository"},
		"no commits":    {func(u *user) []string { u.Git("checkout", "-q", "--orphan", "new"); return nil }, "has no commits"},
		"no issue file": {flags("--issue", "bug.md"), "bug.md does not exist"},
		"empty issue":   {flags("--issue", " "), "the issue is empty"},
		"no server":     {env("OLLAMA_HOST=" + deadAddress(t)), "127.0.0.1"},
		"no model":      {flags("--model", "ollama/unknown"), "ollama pull"},
		"no provider":   {flags("--model", "gpt"), "openai/"},
		"no key": {func(u *user) []string {
			u.env = append(u.env, "ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=", "HTTPS_PROXY=http://"+deadAddress(t))
			return []string{"--model", "anthropic/some"}
		}, "ANTHROPIC_API_KEY"},
		"no room":       {flags("--max-reply-tokens", "100000"), "raise --context-window"},
		"no cluster":    {env("HYDRA_TEMPORAL_ADDRESS=" + deadAddress(t)), "no Temporal server answers"},
		"no runner":     {flags("--test", "pytset tests"), "the test command cannot start"},
		"no test file":  {flags("--test", "pytest tests/test_typo.py"), "test_typo.py"},
		"no such test":  {flags("--test", "pytest -k nothing_matches"), "--test"},
		"no dependency": {files(map[string]string{"stats.py": "import not_installed_anywhere\n"}), "not_installed_anywhere"},
		"bad flag":      {flags("--max-steps", "many"), "whole number"},
		"bad variable":  {env("HYDRA_TIMEOUT=5"), "HYDRA_TIMEOUT"},
		"bad config":    {files(map[string]string{"hydra.config.json": "{\n\"test\" \"pytest\"}"}), "line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "median", replies(fixMedian))
			r := u.Fix(c.arrange(u)...)
			require.Equal(t, 2, r.Code, r.Stderr)
			require.Regexp(t, `(?s)hydra: .+\n  \S`, r.Stderr, "a cause and a remedy")
			require.Contains(t, r.Stderr, c.want)
			require.Empty(t, u.server.Requests())
		})
	}
}

func TestFilesSavedOnWindowsReadLikeCleanOnes(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("médian ignores order\r\n\r\nsecond line\r\n")
	require.NoError(t, err)
	u.Commit(map[string]string{"ISSUE.md": utf16, "hydra.config.json": "\ufeff{\r\n\"test\": \"pytest tests/test_median.py\"\r\n}\r\n"})
	u.Is(u.Fix(), contract.Verified)
	require.Contains(t, prompt(u.server.Requests()[0]), "# The bug\n\nmédian ignores order\n\nsecond line\n")
}

func TestTheInstalledBinaryRunsItsDemoInAnyFolder(t *testing.T) {
	u := newUser(t, "median", replies())
	u.env = append(u.env, "HYDRA_MODEL=", "HYDRA_SANDBOX=", "OLLAMA_HOST="+deadAddress(t))
	r := u.Hydra("demo")
	require.Zero(t, r.Code, r.Stderr)
	require.Contains(t, r.Stderr, "SCRIPTED")
	require.Regexp(t, `(?s)\+    return round.*VERIFIED.*1 Reaper firing.*scripted.*Next:\n  git -C`, r.Stdout)
	require.NotContains(t, r.Stdout+r.Stderr, "\x1b", "a pipe gets no colour")
}

func TestTheDemoUsesAModelThatIsReachable(t *testing.T) {
	u := newUser(t, "median", fallsForTheSymptom)
	u.env = append(u.env, "HYDRA_MODEL=")
	r := u.Hydra("demo", "--json")
	u.Is(r, contract.Verified)
	require.Equal(t, "ollama/qwen3.5:9b", r.Model)
}

func TestDoctorNamesEachRemedy(t *testing.T) {
	u := newUser(t, "median", replies())
	require.Regexp(t, `(?s)ok +git.*ok +model.*ok +disk.*ok +engine`, u.OK("doctor"))
	require.Empty(t, u.server.Requests())
	require.Regexp(t, "ok +projects +Python in \\., tested with `python3 -m ", u.OK("doctor", "--repo", u.repo))
	require.Regexp(t, `(?s)price: unknown.*FAIL tool call +the first turn called no tool`, u.Hydra("doctor", "--model", "gemini/new").Stdout)
	u.env = append(u.env, "PATH=/nowhere")
	r := u.Hydra("doctor", "--model", "ollama/unknown")
	require.Equal(t, 2, r.Code)
	for _, remedy := range []string{"install git", "install bubblewrap", "ollama pull unknown"} {
		require.Contains(t, r.Stdout, remedy)
	}
	u.env = append(u.env, "HYDRA_MAX_STEPS=many")
	require.Regexp(t, `FAIL settings +HYDRA_MAX_STEPS cannot be "many"\n.*\n$`, u.Hydra("doctor").Stdout, "nothing is checked against settings that nobody chose")
}

func TestSeveralRunsShareAHomeAtOnceAndClosedOnesNeedNoEngine(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	require.Equal(t, "[]\n", u.OK("runs", "--json"))
	good, bad, detached := u.StartFix(), u.StartFix("--max-steps", "1"), u.Fix("--detach")
	u.Is(good.Wait(), contract.Verified)
	failed := bad.Wait()
	u.Is(failed, contract.Failed)
	require.Contains(t, u.OK("log", "--follow", detached.Run), "RUN_COMPLETE       #1 verified")
	require.NotContains(t, u.OK("log", detached.Run), "HUMAN_INPUT", "nobody sent a signal")

	u.KillEngine()
	require.NoError(t, os.RemoveAll(filepath.Join(u.home, "engine")))
	var listed []runs.Summary
	require.NoError(t, json.Unmarshal([]byte(u.OK("runs", "--json", "--verdict", "failed")), &listed))
	require.Len(t, listed, 1)
	require.Equal(t, failed.Run, listed[0].Run)
	require.Equal(t, 4, strings.Count(u.OK("runs"), "\n"))
	require.Contains(t, u.OK("diff", detached.Run[:7]), "+    values = sorted(values)")
	require.NoDirExists(t, filepath.Join(u.home, "engine"))
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	u := newUser(t, "median", replies())
	for _, command := range strings.Fields("fix demo resume fork runs show log diff pause abort approve reject override doctor gc cluster") {
		require.Contains(t, u.OK(command, "--help"), "Examples:\n  hydra "+command)
	}
}

func TestTheShellCompletesCommandsAndRuns(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	require.Equal(t, "last\n:4\n", u.OK("__complete", "show", ""))
	require.NoDirExists(t, u.home)
	run := u.Fix().Run
	for _, command := range []string{"show", "pause", "override", "dashboard"} {
		require.Equal(t, run+"\n:4\n", u.OK("__complete", command, run[:2]))
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		require.Contains(t, u.OK("completion", shell), "__complete")
	}
	require.Regexp(t, `^hydra \S+ \(go1\.`, u.OK("version"))
}
