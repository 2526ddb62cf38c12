package config

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"hydranet/internal/contract"
	"hydranet/internal/text"
)

func loadFrom(t *testing.T, user, repo string, env map[string]string, args ...string) (contract.Settings, []string, error) {
	var warnings []string
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	from := Sources{Home: t.TempDir(), Repo: t.TempDir(), Flags: Bind(set), Getenv: func(name string) string { return env[name] }, Warn: func(w string) { warnings = append(warnings, w) }}
	require.NoError(t, os.WriteFile(filepath.Join(from.Home, FileName), []byte(user), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(from.Repo, FileName), []byte(repo), 0o600))
	require.NoError(t, set.Parse(args))
	s, err := Load(from)
	return s, warnings, err
}

func TestFlagsBeatTheEnvironmentTheRepositoryAndTheUser(t *testing.T) {
	s, warnings, err := loadFrom(t,
		`{"version": 1, "test": "user", "suite": "user", "image": "user", "model": "user", /* a comment */ "timeout": "3h",}`,
		`{"test": "repo", "suite": "repo", "image": "repo", "reaper": {"threshold": 0.9}}`,
		map[string]string{"HYDRA_TEST": "env", "HYDRA_SUITE": "env"}, "--test", "flag", "--reaper=false")
	require.NoError(t, err)
	require.Empty(t, warnings)
	require.Equal(t, []any{"flag", "env", "repo", "user", 3 * time.Hour, 0.9, false}, []any{s.Test, s.Suite, s.Image, s.Model, s.Budget.Time, s.Reaper.Threshold, s.Reaper.Enabled})
}

func TestARepositoryMayLowerLimitsButNeverRaiseThemOrPickAModel(t *testing.T) {
	s, warnings, err := loadFrom(t, "", `{"max_steps": 10, "max_tokens": 1e12, "memory": "64g", "model": "openai/costly", "apply": true, "allow_test_change": ["."]}`, nil)
	require.NoError(t, err)
	require.Len(t, warnings, 5)
	want := Defaults()
	want.Budget.Steps = 10
	require.Equal(t, want, s)
}

func TestABadFileIsNamedWithItsRemedy(t *testing.T) {
	for content, want := range map[string]string{
		`{"maxSteps": 5}`:               `did you mean "max_steps"`,
		`{"max_steps": 0}`:              "1 or more",
		`{"timeout": 30}`:               "with its unit",
		`{"test": ["pytest"]}`:          "a string",
		`{"reaper": {"threshold": 75}}`: "from 0 to 1",
		`{"test": "a", "test": "b"}`:    "twice",
		`{"version": 2}`:                "upgrade hydra",
		`[]`:                            "a JSON object",
		"{\n\n\"test\": 'a'}":           "line 3",
	} {
		_, _, err := loadFrom(t, "", content, nil)
		require.ErrorContains(t, err, FileName)
		require.ErrorContains(t, err, want)
	}
}

func TestTextReadsTheSameHoweverWindowsSavedIt(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	rapid.Check(t, func(t *rapid.T) {
		content := "The report says: " + rapid.StringOfN(rapid.SampledFrom([]rune("ab {}\"\né漢")), 0, 12, -1).Draw(t, "text")
		saved, err := encodings[rapid.IntRange(0, len(encodings)-1).Draw(t, "encoding")].NewEncoder().String(strings.ReplaceAll(content, "\n", "\r\n"))
		require.NoError(t, err)
		read, err := text.Decode([]byte(saved))
		require.NoError(t, err)
		require.Equal(t, content, read)
	})
}

func TestTextWhoseEncodingCouldOnlyBeGuessedIsRefused(t *testing.T) {
	for _, saved := range []string{"caf\xe9 is wrong", "c\x00a\x00f\x00"} {
		readable, err := text.Decode([]byte(saved))
		require.ErrorContains(t, err, "save it as UTF-8")
		require.Contains(t, readable, "caf")
	}
}

func TestCommandsRunInThePackageUnlessTheRootGivesThem(t *testing.T) {
	repo := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(repo, "my shop"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(repo, FileName), []byte(`{"setup": "make deps", "suite": "make test", "build": "make"}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(repo, "my shop", FileName), []byte(`{"suite": "pytest"}`), 0o600))
	flags, err := Given(map[string]string{"test": "pytest -k total", "build": ""})
	require.NoError(t, err)
	s, err := Load(Sources{Home: t.TempDir(), Repo: repo, Package: "my shop", Getenv: func(string) string { return "" }, Flags: flags, Warn: func(string) {}})
	require.NoError(t, err)
	require.Equal(t, []string{"make deps", "", "cd 'my shop' && pytest", "cd 'my shop' && pytest -k total"}, []string{s.Setup, s.Build, s.Suite, s.Test})
}

func TestACommandMayNameASecretButNotSpellItOut(t *testing.T) {
	env := map[string]string{"SHOP_KEY": "correct-horse"}
	_, _, err := loadFrom(t, "", "", env, "--secret", "SHOP_KEY", "--test", "pytest --key $SHOP_KEY")
	require.NoError(t, err)
	_, _, err = loadFrom(t, "", "", env, "--secret", "SHOP_KEY", "--test", "pytest --key correct-horse")
	require.ErrorContains(t, err, "write $SHOP_KEY")
	require.NotContains(t, err.Error(), "correct-horse")
}

func TestAgentsRaceOnlyIfOneSourceNamesThemAndNeverComeFromARepository(t *testing.T) {
	const mine = `{"agent": ["codex@0.1.2=openai/a:b", "aider"]}`
	s, warnings, err := loadFrom(t, mine, `{"agent_command": "make mischief"}`, nil)
	require.NoError(t, err)
	require.Equal(t, []contract.Agent{{Name: "codex", Version: "0.1.2", Model: "openai/a:b"}, {Name: "aider"}}, s.Agents)
	require.Len(t, warnings, 1)

	s, _, err = loadFrom(t, mine, "", nil, "--agent", "Claude, hydra", "--agent-command", "mine a,b")
	require.NoError(t, err)
	require.ElementsMatch(t, []contract.Agent{{Name: "claude"}, {Name: "hydra"}, {Name: "command", Command: "mine a,b"}}, s.Agents)

	_, _, err = loadFrom(t, `{"agent": "codex@latest; ls"}`, "", nil)
	require.ErrorContains(t, err, "an exact version")
}

func TestTheHomesOwnSettingsComeFromItsFileAndItsVariables(t *testing.T) {
	home, repo, env := t.TempDir(), t.TempDir(), map[string]string{}
	getenv := func(name string) string { return env[name] }
	for _, dir := range []string{home, repo} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(`{"cache_limit": "1g", "keep_runs": "2d"}`), 0o600))
	}
	var warnings string
	_, err := Load(Sources{Home: home, Repo: repo, Getenv: getenv, Warn: func(line string) { warnings += line }})
	require.NoError(t, err)
	require.Contains(t, warnings, `ignoring "keep_runs", which only the file in HYDRA_HOME`)

	env["HYDRA_CACHE_LIMIT"] = "2g"
	upkeep, err := LoadUpkeep(home, getenv)
	require.NoError(t, err)
	require.Equal(t, Upkeep{CacheLimit: 2 << 30, KeepRuns: 48 * time.Hour}, upkeep)

	env["HYDRA_CACHE_LIMIT"] = "much"
	_, err = Load(Sources{Home: home, Getenv: getenv})
	require.ErrorContains(t, err, "HYDRA_CACHE_LIMIT cannot be")
}
