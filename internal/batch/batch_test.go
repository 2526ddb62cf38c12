package batch

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/parquet-go/parquet-go"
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
	for _, content := range []string{
		good, "\ufeff" + good + "\r\n\r\n", string(wide), "[\n" + good + "\n]", strings.ReplaceAll(good, ", ", ",\n  "),
		"// nightly\n" + good + ", // the first\n# an old one:\n/* " + good + "\n" + good + " */\n",
		"[ // all\n" + strings.Replace(good, "}", ", /* more */ }", 1) + ",\n]", "# one\n" + strings.Replace(good, "}", ",}", 1),
	} {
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
		"nested more than 64 deep": strings.Repeat("[", 1_000_000),
		"comment is never closed":  "/* " + good,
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
	report.Cases = append(report.Cases, lang.Case{ID: "t/a.py::test_xfail", Status: lang.Skipped, FailedAsExpected: true})
	p := newPassed(report, []byte("class K:\n    def test_doc(self):\n        \"\"\"\n        It says \"so\".\n        And more.\n        \"\"\"\n"))
	for name, want := range map[string]bool{
		"t/a.py::C::test_x[1 2]": true, "t/a.py::C::test_x[1": true, "t/a.py::C::test_x": false, "t/a.py::test_skipped": false, "t/a.py::test_absent": false,
		"test_y (app.tests.K)": true, "test_y (app.tests.K.test_y)": true, "test_y (app.tests.L)": false, "test_y (p.tests.K)": false,
		`It says "so".`: true, "And more.": false, "test_bare": true, "t/a.py::test_xfail": true, "bare": false, "test_y": false,
	} {
		require.Equal(t, want, p.passes(name), name)
	}
}

func TestASkippedTestHasNotBrokenAndAnAbsentOneHas(t *testing.T) {
	p := newPassed(testreport.Report{Cases: []lang.Case{{ID: "a.py::test_skipped", Status: lang.Skipped}}})
	require.True(t, p.holds("a.py::test_skipped"))
	require.False(t, p.holds("a.py::test_absent"))
}

func TestSWEBenchIsReadAsItIsPublished(t *testing.T) {
	type row struct {
		ID         string   `parquet:"instance_id,optional"`
		Repo       string   `parquet:"repo,optional"`
		Commit     string   `parquet:"base_commit,optional"`
		Statement  string   `parquet:"problem_statement,optional,zstd"`
		TestPatch  string   `parquet:"test_patch,optional,snappy"`
		Image      string   `parquet:"image,optional"`
		EvalScript string   `parquet:"eval_script,optional"`
		FailToPass []string `parquet:"FAIL_TO_PASS,list"`
		PassToPass string   `parquet:"PASS_TO_PASS,optional"`
	}
	var table strings.Builder
	require.NoError(t, parquet.Write(&table, []row{{"a__b-1", "a/b", "c0ffee", "naïve", "diff", "other/sweb.eval.x86_64.b:v5", "#!/bin/bash", []string{"x", "y"}, `["z"]`}}))
	tasks, err := read(t, t.TempDir(), table.String())
	require.NoError(t, err)
	require.Equal(t, []Task{{ID: "a__b-1", Repo: "a/b", Commit: "c0ffee", Issue: "naïve", Settings: map[string]string{}, Hidden: &Hidden{
		TestPatch: "diff", FailToPass: []string{"x", "y"}, PassToPass: []string{"z"}, Image: "other/sweb.eval.x86_64.b:v5",
	}}}, tasks)
	require.Equal(t, "linux/amd64", platformOf(publishedImage(tasks[0])))
	_, err = read(t, t.TempDir(), table.String()[:table.Len()/2])
	require.ErrorContains(t, err, "is not a whole Parquet file")
}
