package retrieval_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval"
)

// tree is a Source in memory. A file whose content is "unreadable" fails to read.
type tree map[string]string

func (t tree) Files() (files []retrieval.File) {
	for path, content := range t {
		files = append(files, retrieval.File{Path: path, Hash: plumbing.ComputeHash(plumbing.BlobObject, []byte(content)).String(), Size: int64(len(content))})
	}
	return files
}

func (t tree) Read(f retrieval.File) ([]byte, error) {
	if t[f.Path] == "unreadable" {
		return nil, os.ErrPermission
	}
	return []byte(t[f.Path]), nil
}

type counted struct {
	tree
	reads atomic.Int32
}

func (c *counted) Read(f retrieval.File) ([]byte, error) {
	c.reads.Add(1)
	return c.tree.Read(f)
}

func openIn(t *testing.T, dir string) *retrieval.Engine {
	engine, err := openEmbedded(t, dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	return engine
}

func retrieve(t *testing.T, src retrieval.Source, q retrieval.Query) retrieval.Result {
	t.Helper()
	result, err := openIn(t, t.TempDir()).Retrieve(t.Context(), src, q)
	require.NoError(t, err)
	return result
}

func paths(result retrieval.Result) (names []string) {
	for _, hit := range result.Files {
		names = append(names, hit.Path)
	}
	return names
}

var shop = tree{
	"shop/__init__.py":      "",
	"shop/invoice.py":       "from .pricing import line_amount\n\n\ndef invoice_total(items):\n    return sum(line_amount(i) for i in items)\n",
	"shop/pricing.py":       "from shop import units\n\n\ndef line_amount(item):\n    return units.to_minor(item.price)\n",
	"shop/units.py":         "def to_minor(x):\n    return int(x * 100)\n",
	"shop/mail.py":          "def send(to):\n    return to\n",
	"tests/test_invoice.py": "from shop.invoice import invoice_total\n\n\ndef test_total():\n    assert invoice_total(ITEMS) == 1999\n",
}

func TestUpstreamCodeAppearsOnlyAfterAnAttemptDies(t *testing.T) {
	q := retrieval.Query{
		Issue:   "The invoice total is one cent short",
		Failure: "    def test_total():\n>       assert invoice_total(ITEMS) == 1999\nE       assert 1998 == 1999\n\n/workspace/tests/test_invoice.py:5: AssertionError\n",
		Budget:  2000,
	}
	first := retrieve(t, shop, q)
	require.Equal(t, "shop/invoice.py", first.Files[0].Path)
	require.Contains(t, first.Context, "### shop/invoice.py:1-5\n```python\n"+shop["shop/invoice.py"]+"```\n")
	require.Contains(t, first.Context, "def line_amount")
	require.Contains(t, first.Context, "def test_total")
	require.NotContains(t, first.Context, "int(x * 100)")

	q.Tried, q.Depth = []string{"shop/invoice.py"}, 1
	second := retrieve(t, shop, q)
	require.Contains(t, second.Context, "int(x * 100)")
	require.Less(t, strings.Index(second.Context, "int(x * 100)"), strings.Index(second.Context, "def invoice_total"))
	require.NotContains(t, second.Context, "def send")
	require.ElementsMatch(t, []string{"shop/pricing.py", "shop/units.py"}, paths(second)[:2])
	require.Contains(t, second.Files[0].Why, "upstream of what was tried")
}

func TestAfterAnAttemptDiesTheReportStillCountsAndAFarCauseIsStillShown(t *testing.T) {
	files := maps.Clone(shop)
	for i := range 8 {
		files[fmt.Sprintf("shop/print%d.py", i)] = "def print_invoice(invoice):\n    return f'total {invoice.total}, short by a cent'\n"
	}
	result := retrieve(t, files, retrieval.Query{Issue: "The invoice total is one cent short", Tried: []string{"shop/invoice.py"}, Depth: 1, Budget: 2000})
	require.Contains(t, result.Files[0].Path, "shop/print")
	require.Contains(t, result.Context, "int(x * 100)")
}

func TestEachKindOfEvidenceFindsItsFile(t *testing.T) {
	files := tree{
		"app/a.py":     "def parseHTTPHeader(raw):\n    pass\n",
		"app/b.py":     "def check(n):\n    raise ValueError('the widget has no more sprockets')\n",
		"app/c.py":     "# sprockets: no widget has more\nclass Ledger:\n    def settle(self):\n        pass\n",
		"app/d.py":     "def one():\n    pass\n",
		"app/utils.py": "def two():\n    pass\n",
		"web/e.ts":     "export function three() {}\n",
	}
	for issue, want := range map[string][2]string{
		"parsing http headers fails":                              {"app/a.py", "matches"},
		"ValueError: the widget has no more sprockets":            {"app/b.py", "quotes"},
		"`Ledger.settle` hangs":                                   {"app/c.py", "defines"},
		"see https://example.com/o/r/blob/main/app/d.py#L1":       {"app/d.py", "named"},
		`File "C:\env\site-packages\app\d.py", line 2, in one`:    {"app/d.py", "traceback at line 2"},
		"It fails like this:\n    at x (/workspace/web/e.ts:1:3)": {"web/e.ts", "traceback"},
		"app/d.py:2: in one\n/env/other/utils.py:1: in anything":  {"app/d.py", "traceback"},
	} {
		best := retrieve(t, files, retrieval.Query{Issue: issue}).Files[0]
		require.Equal(t, want[0], best.Path, issue)
		require.Contains(t, best.Why, want[1], issue)
	}
}

func TestReadingCloselyTellsApartFilesWithTheSameWords(t *testing.T) {
	for _, c := range []struct {
		signal             retrieval.Signal
		issue, decoy, real string
	}{
		{retrieval.UsedName, "it goes wrong when max_retries is large", "x = maxRetries", "x = max_retries"},
		{retrieval.QuotedName, "it goes wrong when `backoff` is large", "x = 1 # backoff", "x = backoff"},
		{retrieval.TitlePair, "the cache size is never read", "x = size + cache", "x = cache + size"},
		{retrieval.TitleInCode, "the cache is never read at all", `x = """cache"""`, "x = cache"},
		{retrieval.CopiedLine, "it should be changed as follows\n-  total = price * count - rebate", "total = price - count * rebate", "total=price*count-rebate"},
	} {
		hits := retrieve(t, tree{"a.py": c.decoy + "\n", "b.py": c.real + "\n"}, retrieval.Query{Issue: c.issue}).Files
		require.Equal(t, "b.py", hits[0].Path, c.signal)
		require.Greater(t, hits[0].Signals[c.signal], hits[1].Signals[c.signal], c.signal)
	}
}

func TestAFileNamedLikeTheBestTestRanksHigher(t *testing.T) {
	files := tree{"app/alpha.py": "def frob(): pass\n", "app/omega.py": "def frob(): pass\n", "tests/test_omega.py": "# frob\n"}
	require.Equal(t, "app/omega.py", retrieve(t, files, retrieval.Query{Issue: "frob"}).Files[0].Path)
}

func TestAShortQueryFindsWhatItNamesBeforeWhatUsesIt(t *testing.T) {
	for _, query := range []string{"shop/units.py", "to_minor", "shop.units"} {
		require.Equal(t, "shop/units.py", retrieve(t, shop, retrieval.Query{Issue: query}).Files[0].Path, query)
	}
}

func TestOfTwoEqualFilesTheMoreImportedRanksFirst(t *testing.T) {
	files := tree{"a.py": "def frob(): pass\n", "b.py": "def frob(): pass\n", "c.py": "import b\n", "d.py": "import b\n"}
	require.Equal(t, []string{"b.py", "a.py"}, paths(retrieve(t, files, retrieval.Query{Issue: "frob"})))
}

func TestNothingToFindIsNoError(t *testing.T) {
	require.Empty(t, retrieve(t, tree{}, retrieval.Query{Issue: "x", Budget: 100, Depth: 2}).Files)
	require.Empty(t, retrieve(t, shop, retrieval.Query{Budget: 100}).Files)
}

func TestOneBadFileDoesNotBlockTheRest(t *testing.T) {
	files := tree{"a.ts": "export const needle = '\x00\xff';\n", "b.py": "unreadable", "c.py": "def (((needle\n"}
	result := retrieve(t, files, retrieval.Query{Issue: "needle", Budget: 500})
	require.ElementsMatch(t, []string{"a.ts", "c.py"}, paths(result))
	require.Contains(t, result.Notes, "1 of the files could not be read, such as b.py")
	require.Contains(t, result.Context, "needle = '\ufffd\ufffd'")
}

func manyFiles(n int) tree {
	files := tree{}
	for i := range n {
		files[fmt.Sprintf("m%d.py", i)] = fmt.Sprintf("def f%d(): pass\n", i)
	}
	return files
}

func TestOnlyNewContentIsRead(t *testing.T) {
	dir := t.TempDir()
	_, err := openIn(t, dir).Index(t.Context(), shop, nil)
	require.NoError(t, err)

	clone := &counted{tree: maps.Clone(shop)}
	clone.tree["shop/mail.py"] = "def post(): pass\n"
	clone.tree["moved.py"] = shop["shop/units.py"]
	engine := openIn(t, dir)
	snapshot, err := engine.Index(t.Context(), clone, nil)
	require.NoError(t, err)
	require.EqualValues(t, 1, clone.reads.Load())
	result, err := engine.Search(t.Context(), snapshot, retrieval.Query{Issue: "post"})
	require.NoError(t, err)
	require.Equal(t, []string{"shop/mail.py"}, paths(result))
}

func TestAnInterruptedIndexResumes(t *testing.T) {
	dir, files := t.TempDir(), manyFiles(5000)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := openIn(t, dir).Index(ctx, files, func(int, int) { cancel() })
	require.ErrorIs(t, err, context.Canceled)

	rest := &counted{tree: files}
	result, err := openIn(t, dir).Retrieve(t.Context(), rest, retrieval.Query{Issue: "f4321"})
	require.NoError(t, err)
	require.Equal(t, "m4321.py", result.Files[0].Path)
	require.Less(t, int(rest.reads.Load()), len(files))
}

func TestEnginesShareACacheAndReplaceADamagedOne(t *testing.T) {
	dir, files := t.TempDir(), manyFiles(200)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index-v1.db"), []byte(strings.Repeat("not a database", 100)), 0o600))
	var group sync.WaitGroup
	results, errs := make([]retrieval.Result, 4), make([]error, 4)
	for i := range results {
		group.Go(func() {
			var engine *retrieval.Engine
			if engine, errs[i] = openEmbedded(t, dir); errs[i] == nil {
				defer engine.Close()
				results[i], errs[i] = engine.Retrieve(t.Context(), files, retrieval.Query{Issue: "f7", Budget: 100})
			}
		})
	}
	group.Wait()
	for i := range results {
		require.NoError(t, errs[i])
		require.Equal(t, "m7.py", results[i].Files[0].Path)
		require.Equal(t, results[0], results[i])
	}
}

// openEmbedded opens the index of an empty environment: SQLite, and no embedding model.
func openEmbedded(t testing.TB, dir string) (*retrieval.Engine, error) {
	return retrieval.OpenEnv[retrieval.Embedder](t.Context(), dir, func(string) string { return "" }, nil)
}
