package batch

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func read(t require.TestingT, dir, content string) ([]Task, error) {
	path := filepath.Join(dir, "tasks.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return ReadTasks(path)
}

const good = `{"id": 7, "repo": "shop", "issue": "naïve", "test": "pytest"}`

func TestATaskFileIsReadHoweverItWasSaved(t *testing.T) {
	dir := t.TempDir()
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(good + "\r\n")) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{good, "\ufeff" + good + "\r\n\r\n", string(wide), "[\n" + good + "\n]", strings.ReplaceAll(good, ", ", ",\n  ")} {
		tasks, err := read(t, dir, content)
		require.NoError(t, err, content)
		require.Equal(t, []Task{{ID: "7", Repo: filepath.Join(dir, "shop"), Issue: "naïve", Settings: map[string]string{"test": "pytest"}}}, tasks)
	}
}

func TestABadLineSaysWhatIsWrongWithIt(t *testing.T) {
	for want, line := range map[string]string{
		"not a JSON object":        `{"id": "x",`,
		"both an issue and a test": `{"id": "x", "repo": "shop"}`,
		`"test" cannot be a JSON`:  `{"repo": "shop", "issue": "x", "test": ["pytest"]}`,
		`there is no key "tests"`:  `{"repo": "shop", "issue": "x", "tests": "pytest"}`,
		"no issue file .*ISUE.md":  `{"repo": "shop", "issue": "ISUE.md"}`,
		"an earlier task has":      good,
		"lacks base_commit":        `{"instance_id": "x", "repo": "a/b", "problem_statement": "x"}`,
	} {
		tasks, err := read(t, t.TempDir(), good+"\n\n"+line)
		require.NoError(t, err)
		require.Empty(t, tasks[0].Problem)
		require.Regexp(t, "^line 3: .*"+want+".*\n  ", tasks[1].Problem)
	}
	_, err := read(t, t.TempDir(), "id,repo\n1,shop\n")
	require.ErrorContains(t, err, "holds no task that can be read")
}

func TestNoLineCostsAnotherItsTask(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		issue := "x" + rapid.String().Draw(t, "issue") + "x"
		line, _ := json.Marshal(map[string]string{"id": "mine", "repo": "shop", "issue": issue})
		nonsense := rapid.StringMatching(`[\[\]{}",:a1 \\]{1,20}`).Draw(t, "nonsense")
		tasks, err := read(t, dir, good+"\n"+nonsense+"\n"+string(line))
		require.NoError(t, err)
		require.Equal(t, issue, tasks[len(tasks)-1].Issue)
	})
}

func TestEachFormOfATestsNameFindsOnlyItsOwnTest(t *testing.T) {
	var report testreport.Report
	for id, status := range map[string]lang.Status{
		"t/a.py::C::test_x[1 2]": lang.Passed, "t/a.py::test_skipped": lang.Skipped, "t/a.py::test_bare": lang.Passed,
		"tests/app/tests.py::K::test_y": lang.Passed, "tests/app/tests.py::K::test_doc": lang.Passed, "tests/app/tests.py::L::test_y": lang.Failed,
	} {
		report.Cases = append(report.Cases, lang.Case{ID: id, Status: status})
	}
	p := newPassed(report, []byte("class K:\n    def test_doc(self):\n        \"\"\"\n        It says \"so\".\n        And more.\n        \"\"\"\n"))
	for name, want := range map[string]bool{
		"t/a.py::C::test_x[1 2]": true, "t/a.py::C::test_x[1": true, "t/a.py::C::test_x": false, "t/a.py::test_skipped": false, "t/a.py::test_absent": false,
		"test_y (app.tests.K)": true, "test_y (app.tests.K.test_y)": true, "test_y (app.tests.L)": false, "test_y (p.tests.K)": false,
		`It says "so".`: true, "And more.": false, "test_bare": true, "bare": false, "test_y": false,
	} {
		require.Equal(t, want, p.has(name), name)
	}
}
