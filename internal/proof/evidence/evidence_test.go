package evidence

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var (
	head    = strings.Repeat("a1", 20)
	now     = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	secrets = NewSecrets([]string{"DEPLOY_TOKEN=violet-anchor-1987", "MINE=only named words", "ROOT_PASSWORD=onlylowercase", "DB_PASSWORD=postgres"}, "MINE")
	// planted maps a secret to a line that holds it. The shapes are put together here so that no scanner takes them for real.
	planted = map[string]string{
		"violet-anchor-1987":             "deploying with %s",
		"onlylowercase":                  "login failed for %s",
		"CorrectHorseBattery":            "password=%s",
		"only named words":               "%s",
		"sk-" + strings.Repeat("x1", 16): "key %s",
		"ghp_" + strings.Repeat("A", 36): "remote: %s",
		"AKIA" + strings.Repeat("Z", 16): "id=%s;",
		"MIIEvQIBADANBg":                 "-----BEGIN RSA " + "PRIVATE KEY-----\n%s",
		"hunter2":                        "postgres://app:%s@db/app",
		"b3BhcXVlLXZhbHVl":               "Authorization: Bearer %s",
		"wJalr9XUtnFEMI":                 `{"aws_secret_access_key": "%s"}`,
	}
)

func draft() Draft {
	return Draft{
		Evidence: Evidence{
			Created: now, Provider: "docker", ImageDigest: "sha256:" + strings.Repeat("0", 64), HeadCommit: head,
			Commands: []Command{{Command: "pytest -q", Tests: &Tests{Passed: 3}, LogSummary: "3 passed"}},
		},
		Files: map[string][]byte{"files/report.xml": []byte("<testsuite/>")},
	}
}

// gate is a folder with sound evidence, and the policy that it is held against.
type gate struct {
	*testing.T
	Policy
	file string
}

func newGate(t *testing.T, d Draft) *gate {
	g := &gate{t, Policy{Head: head, Now: now, MaxAge: DefaultMaxAge, Secrets: secrets}, filepath.Join(t.TempDir(), "evidence.json")}
	_, err := d.Write(g.file, secrets)
	require.NoError(t, err)
	return g
}

func (g *gate) artifact() string {
	return filepath.Join(filepath.Dir(g.file), "evidence.artifacts", "files", "report.xml")
}

func (g *gate) write(file, text string) { require.NoError(g, os.WriteFile(file, []byte(text), 0o644)) }

func (g *gate) replace(old, new string) {
	text, err := os.ReadFile(g.file)
	require.NoError(g, err)
	require.Contains(g, string(text), old)
	g.write(g.file, strings.Replace(string(text), old, new, 1))
}

func (g *gate) set(key string, value any) {
	var object map[string]any
	text, _ := os.ReadFile(g.file)
	require.NoError(g, json.Unmarshal(text, &object))
	if object[key] = value; value == nil {
		delete(object, key)
	}
	text, _ = json.Marshal(object)
	g.write(g.file, string(text))
}

func TestSoundEvidencePasses(t *testing.T) {
	g := newGate(t, draft())
	g.Require, g.Head = []string{"pytest -q"}, strings.ToUpper(head)
	g.set("extensions", map[string]any{"job": []any{1e300, "invalid token: SyntaxError", "user postgres"}})
	g.replace("{", "\ufeff{\r\n")
	require.Equal(t, Decision{Passed: true, Head: g.Head, Blocks: []Block{}, Commands: []string{"pytest -q"}}, Verify(g.file, g.Policy))
}

func TestEachWayOfFailingClosed(t *testing.T) {
	for name, c := range map[string]struct {
		code  Code
		spoil func(*gate)
	}{
		"no file":                  {Missing, func(g *gate) { g.file += ".absent" }},
		"a folder":                 {Missing, func(g *gate) { g.file = filepath.Dir(g.file) }},
		"a pipe":                   {Missing, func(g *gate) { g.file += ".pipe"; require.NoError(g, syscall.Mkfifo(g.file, 0o600)) }},
		"too large":                {Oversized, func(g *gate) { g.replace("{", "{"+strings.Repeat(" ", MaxSize)) }},
		"empty":                    {Malformed, func(g *gate) { g.write(g.file, "") }},
		"null":                     {Malformed, func(g *gate) { g.write(g.file, "null") }},
		"cut short":                {Malformed, func(g *gate) { g.replace("\n}\n", "") }},
		"two values":               {Malformed, func(g *gate) { g.replace("\n}\n", "}{}") }},
		"a key twice":              {Malformed, func(g *gate) { g.replace(`"exit_status": 0`, `"exit_status": 1, "exit_status": 0`) }},
		"a key in other case":      {Malformed, func(g *gate) { g.replace(`"exit_status": 0`, `"exit_status": 1, "EXIT_STATUS": 0`) }},
		"no exit status":           {Malformed, func(g *gate) { g.replace(`"exit_status": 0,`, "") }},
		"a null exit status":       {Malformed, func(g *gate) { g.replace(`"exit_status": 0`, `"exit_status": null`) }},
		"a negative count":         {Malformed, func(g *gate) { g.replace(`"failed": 0`, `"failed": -1`) }},
		"no image":                 {Malformed, func(g *gate) { g.set("image_digest", nil) }},
		"no version":               {Malformed, func(g *gate) { g.set("schema", nil) }},
		"no time":                  {Malformed, func(g *gate) { g.set("created", "yesterday") }},
		"a later version":          {UnknownVersion, func(g *gate) { g.set("schema", "hydra.sandbox_smoke.v2") }},
		"another head":             {OtherHead, func(g *gate) { g.Head = strings.Repeat("b2", 20) }},
		"a prefix of the head":     {OtherHead, func(g *gate) { g.Head = head[:12] }},
		"old":                      {Stale, func(g *gate) { g.Now = now.Add(25 * time.Hour) }},
		"from the future":          {Stale, func(g *gate) { g.Now = now.Add(-time.Hour) }},
		"no commands":              {NoCommands, func(g *gate) { g.set("commands", []any{}) }},
		"passed, with exit 1":      {CommandFailed, func(g *gate) { g.replace(`"exit_status": 0`, `"exit_status": 1`) }},
		"passed, with a failure":   {CommandFailed, func(g *gate) { g.replace(`"failed": 0`, `"failed": 1`) }},
		"passed, with no test":     {CommandFailed, func(g *gate) { g.replace(`"passed": 3`, `"passed": 0`) }},
		"passed, but timed out":    {CommandFailed, func(g *gate) { g.replace(`"exit_status": 0`, `"exit_status": 0, "timed_out": true`) }},
		"passed, but incomplete":   {CommandFailed, func(g *gate) { g.replace(`"exit_status": 0`, `"exit_status": 0, "problem": "ended early"`) }},
		"a command is required":    {CommandMissing, func(g *gate) { g.Require = []string{"pytest -q", "pytest"} }},
		"the producer says failed": {ProducerFailed, func(g *gate) { g.set("verdict", Failed) }},
		"a changed artifact":       {ArtifactChanged, func(g *gate) { g.write(g.artifact(), "<testsuitE/>") }},
		"a longer artifact":        {ArtifactChanged, func(g *gate) { g.write(g.artifact(), "<testsuite/>\n") }},
		"a missing artifact":       {ArtifactChanged, func(g *gate) { require.NoError(g, os.Remove(g.artifact())) }},
		"an artifact outside": {ArtifactChanged, func(g *gate) {
			outside := filepath.Join(g.TempDir(), "report.xml")
			require.NoError(g, os.Rename(g.artifact(), outside))
			require.NoError(g, os.Symlink(outside, g.artifact()))
		}},
		"an escaped secret":  {Secret, func(g *gate) { g.replace("3 passed", `violet\u002danchor-1987`) }},
		"a secret's own key": {Secret, func(g *gate) { g.set("extensions", map[string]string{"api_key": "f00dfeed1234"}) }},
		"a secret in an artifact": {Secret, func(g *gate) {
			g.write(g.artifact(), "violet-anchor-1987")
			g.set("artifacts", []Artifact{{"evidence.artifacts/files/report.xml", digest([]byte("violet-anchor-1987")), 18}})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGate(t, draft())
			c.spoil(g)
			decision := Verify(g.file, g.Policy)
			require.False(t, decision.Passed)
			require.Len(t, decision.Blocks, 1)
			require.Equal(t, c.code, decision.Blocks[0].Code, decision.Blocks[0].Reason)
			require.NotEmpty(t, decision.Blocks[0].Remedy)
		})
	}
}

func TestALeakedSecretBlocksAndIsNotRepeated(t *testing.T) {
	for value, line := range planted {
		g := newGate(t, draft())
		g.set("failure_reason", fmt.Sprintf(line, value))
		decision := Verify(g.file, g.Policy)
		require.Equal(t, Secret, decision.Blocks[0].Code, line)
		require.NotContains(t, fmt.Sprint(decision), value)
	}
}

func TestACommandIsRequiredAsItWasTypedAndItsNoteHoldsNoSecret(t *testing.T) {
	const typed = "API_TOKEN=dummy12345 pytest"
	d := draft()
	ran := Command{Command: typed}
	ran.After("", "make", []string{"DEPLOY_TOKEN=violet-anchor-1987"})
	d.Commands = append(d.Commands, ran)
	require.Equal(t, "after the build `make`; with DEPLOY_TOKEN=[redacted DEPLOY_TOKEN]", d.Finish(secrets).Commands[len(d.Commands)-1].Note)
	g := newGate(t, d)
	g.Require = []string{typed}
	require.Empty(t, Verify(g.file, g.Policy).Blocks)
	g.Require = []string{typed + " -x"}
	blocks := Verify(g.file, g.Policy).Blocks
	require.Equal(t, CommandMissing, blocks[0].Code)
	require.NotContains(t, fmt.Sprint(blocks), "dummy12345")
}

func TestAPlainVariableOfTheSameNameDoesNotUnmaskASecret(t *testing.T) {
	t.Setenv("LICENCE", "amber-lantern")
	found := SecretsOf([]string{"LICENCE=decoy", "DB_PASSWORD=plain-but-secret"}, []string{"LICENCE"})
	require.Equal(t, "[redacted LICENCE] [redacted DB_PASSWORD]", found.Clean("amber-lantern plain-but-secret"))
}

func TestPlantedSecretsAppearInNoEvidence(t *testing.T) {
	for value, line := range planted {
		line = fmt.Sprintf(line, value)
		d := draft()
		d.FailureReason = "cannot open /home/someone/work/key.pem: " + line
		// The padding puts the secret across the cut of the summary.
		d.Commands = append(d.Commands, Command{Command: "echo " + line, Problem: line, LogSummary: strings.Repeat(" ", maxSummary/2-20) + line + strings.Repeat(" ", maxSummary)})
		d.Files["files/dump"] = []byte("\x00violet-anchor-1987")
		g := newGate(t, d)
		require.NoError(t, filepath.WalkDir(filepath.Dir(g.file), func(name string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(name)
			for _, private := range []string{value[:7], "violet", "someone"} {
				require.NotContains(t, string(content), private, name)
			}
			return err
		}))
		require.Equal(t, CommandFailed, Verify(g.file, g.Policy).Blocks[0].Code)
	}
}

func TestWhateverALogHoldsItsEvidencePasses(t *testing.T) {
	parts := []string{"\x1b[31m", "\xff", "token=", "://", ":", "@", "sk-", "1234567890abcdefghij", "\n", `"`, " ", strings.Repeat("é", 700), "violet-", "anchor-1987"}
	rapid.Check(t, func(r *rapid.T) {
		d := draft()
		d.Commands[0].LogSummary = strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(r, "log"), "")
		e, blocked := parse(d.Finish(secrets).JSON(), secrets)
		require.Nil(r, blocked)
		require.Equal(r, Passed, e.Verdict)
	})
}

func TestDamagedEvidenceNeverTurnsAFailureIntoAPass(t *testing.T) {
	d := draft()
	d.Commands[0].ExitStatus, d.Commands[0].Tests.Failed = 1, 1
	sound := string(d.Finish(secrets).JSON())
	rapid.Check(t, func(r *rapid.T) {
		from := rapid.IntRange(0, len(sound)).Draw(r, "from")
		to := min(len(sound), from+rapid.IntRange(0, 30).Draw(r, "length"))
		patch := rapid.SampledFrom([]string{"", "0", "null", `"`, "[", "}", ",", "\x00"}).Draw(r, "patch")
		if e, blocked := parse([]byte(sound[:from]+patch+sound[to:]), secrets); blocked == nil {
			require.NotEmpty(r, Policy{Head: head, Now: now, MaxAge: time.Hour}.judge(e))
		}
	})
}

func TestThePublishedExamplesMeanWhatTheirNamesSay(t *testing.T) {
	for name, passes := range map[string]bool{"passed.json": true, "failed.json": false} {
		file := filepath.Join("..", "..", "..", "examples", "evidence", name)
		raw, err := os.ReadFile(file)
		require.NoError(t, err)
		e, blocked := parse(raw, Secrets{})
		require.Nil(t, blocked)
		require.Equal(t, passes, Verify(file, Policy{Head: e.HeadCommit, Now: e.Created, MaxAge: time.Hour}).Passed)
	}
}
