package retrieval_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/code/retrieval/store/storetest"
	"hydranet/internal/propose/model"
)

// thesaurus is an embedding server for both protocols. Each group of synonyms is one dimension.
type thesaurus struct {
	mu      sync.Mutex
	groups  []string
	texts   []string
	calls   int
	broken  bool
	refuses func(text string) bool
	env     map[string]string
}

func newThesaurus(t *testing.T, model string) *thesaurus {
	s := &thesaurus{groups: []string{"car vehicle", "sum add", "money cash"}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.env = map[string]string{"HYDRA_EMBEDDING_MODEL": model, "OLLAMA_HOST": server.URL, "OPENAI_BASE_URL": server.URL, "OPENAI_API_KEY": "a-secret-of-some-length"}
	return s
}

func (s *thesaurus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var request struct{ Input []string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || s.broken {
		http.Error(w, `{"error": "no such model"}`, http.StatusNotFound)
		return
	}
	if slices.ContainsFunc(request.Input, func(text string) bool { return s.refuses != nil && s.refuses(text) }) {
		http.Error(w, `{"error": "bad input"}`, http.StatusBadRequest)
		return
	}
	s.texts, s.calls = append(s.texts, request.Input...), s.calls+1
	var vectors [][]float64
	var data []any
	for i, text := range request.Input {
		vector := []float64{0.1}
		for _, group := range s.groups {
			words := strings.Fields(group)
			vector = append(vector, float64(strings.Count(text, words[0])+strings.Count(text, words[1])))
		}
		vectors, data = append(vectors, vector), append(data, map[string]any{"index": i, "embedding": vector})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"embeddings": vectors, "data": data})
}

// sent returns the texts since it was last called.
func (s *thesaurus) sent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts := s.texts
	s.texts = nil
	return texts
}

func (s *thesaurus) open(t *testing.T, dir string) *retrieval.Engine {
	engine, err := retrieval.OpenEnv(t.Context(), dir, func(name string) string { return s.env[name] }, model.OpenEmbedder)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	return engine
}

func embedAll(t *testing.T, engine *retrieval.Engine, files tree) (note string) {
	snapshot, err := engine.Index(t.Context(), files, nil)
	require.NoError(t, err)
	note, err = engine.Embed(t.Context(), snapshot, nil)
	require.NoError(t, err)
	return note
}

var garage = tree{"a.py": "def start_vehicle(): pass\n\ndef stop(): pass\n", "b.ts": "const cash = '\x00';\n"}

func TestVectorsFindCodeThatSharesNoWord(t *testing.T) {
	for _, c := range []struct{ model, database string }{{"ollama/e", ""}, {"openai/e", storetest.Start(t).Database(t)}} {
		server := newThesaurus(t, c.model)
		server.env["HYDRA_DATABASE_URL"] = c.database
		engine := server.open(t, t.TempDir())
		require.Empty(t, embedAll(t, engine, garage))
		result, err := engine.Retrieve(t.Context(), garage, retrieval.Query{Issue: "my car is broken", Budget: 200})
		require.NoError(t, err)
		require.Empty(t, result.Notes)
		require.Equal(t, []string{"a.py"}, paths(result))
		require.Contains(t, result.Files[0].Why, "close in meaning at line 1")
		require.Contains(t, result.Context, "start_vehicle")

		status, err := engine.Status(t.Context(), garage)
		require.NoError(t, err)
		require.Equal(t, [2]int{3, 3}, [2]int{status.Embedded, status.Embeddable})
	}
	without := retrieve(t, garage, retrieval.Query{Issue: "my car is broken"})
	require.Empty(t, without.Files)
	require.Contains(t, without.Notes[0], "HYDRA_EMBEDDING_MODEL")
}

func TestARefusedChunkHoldsUpNoOther(t *testing.T) {
	server := newThesaurus(t, "openai/e")
	server.refuses = func(text string) bool { return len(text) > 300 || strings.Contains(text, "stop") }
	engine, files := server.open(t, t.TempDir()), maps.Clone(garage)
	files["long.py"] = "def long():\n" + strings.Repeat("    print('one more line')\n", 30)
	require.Contains(t, embedAll(t, engine, files), "no vector for 1 of the chunks, such as a.py:3")
	status, err := engine.Status(t.Context(), files)
	require.NoError(t, err)
	require.Equal(t, [2]int{3, 4}, [2]int{status.Embedded, status.Embeddable})
}

func TestOnlyNewTextIsEmbedded(t *testing.T) {
	server := newThesaurus(t, "ollama/e")
	engine := server.open(t, t.TempDir())
	embedAll(t, engine, garage)
	require.Len(t, server.sent(), 4, "a probe and three chunks")
	require.Equal(t, 2, server.calls)

	changed := maps.Clone(garage)
	changed["a.py"] += "\ndef park(): return 'a-secret-of-some-length'\n"
	embedAll(t, engine, changed)
	require.Equal(t, []string{"park: def park(): return '[redacted OPENAI_API_KEY]'"}, server.sent())
}

func TestASearchDoesNotWaitForTheWholeRepository(t *testing.T) {
	server := newThesaurus(t, "ollama/e")
	result, err := server.open(t, t.TempDir()).Retrieve(t.Context(), manyFiles(300), retrieval.Query{Issue: "pass"})
	require.NoError(t, err)
	require.Empty(t, result.Notes)
	require.Len(t, server.sent(), 12, "a probe, the query and the best ten files")
}

func TestFilteredFilesAreNeverEmbeddedAndStatusSaysWhy(t *testing.T) {
	files, want := tree{"src/build/kept.py": "kept = 1\n"}, map[string][]string{}
	for _, c := range [][3]string{
		{"dependency or build folder", "a/node_modules/x/i.js", ""}, {"dependency or build folder", "dist/a.js", ""}, {"dependency or build folder", "venv/a.py", ""},
		{"lock file", "package-lock.json", ""}, {"lock file", "poetry.lock", ""},
		{"binary", "a.pyc", ""}, {"binary", "blob.py", "\x00\x01\x00\x02\x00"},
		{"minified", "a.min.js", ""}, {"minified", "bundle.js", strings.Repeat("a=1;", 1000)},
		{"generated", "gen.go", "// Code generated by a tool. DO NOT EDIT.\n"},
		{"may hold secrets", ".env", ""}, {"too large", "big.txt", strings.Repeat("a\n", 1<<18)},
	} {
		files[c[1]], want[c[0]] = c[2]+fmt.Sprintf("dropped = %q\n", c[1]), append(want[c[0]], c[1])
	}
	server := newThesaurus(t, "ollama/e")
	engine := server.open(t, t.TempDir())
	before, err := engine.Status(t.Context(), files)
	require.NoError(t, err)
	require.Equal(t, [2]int{0, 4}, [2]int{before.Files, before.Pending})

	embedAll(t, engine, files)
	require.Equal(t, []string{"kept = 1"}, server.sent()[1:])
	after, err := engine.Status(t.Context(), files)
	require.NoError(t, err)
	require.Equal(t, want, after.Skipped)
	require.Equal(t, [2]int{1, 0}, [2]int{after.Files, after.Pending})
}

func TestAChangedModelIsNoticedAndMixesNoVectors(t *testing.T) {
	server, dir := newThesaurus(t, "ollama/e"), t.TempDir()
	embedAll(t, server.open(t, dir), garage)

	original := server.groups
	for _, groups := range [][]string{{"sum add", "money cash", "car vehicle"}, append(slices.Clone(original), "one more")} {
		server.groups = groups
		engine := server.open(t, dir)
		require.Contains(t, embedAll(t, engine, garage), "another model of that name")
		result, err := engine.Retrieve(t.Context(), garage, retrieval.Query{Issue: "money"})
		require.NoError(t, err)
		require.Equal(t, "b.ts", result.Files[0].Path)
	}
	server.groups = original
	server.sent()
	require.Empty(t, embedAll(t, server.open(t, dir), garage))
	require.Len(t, server.sent(), 1, "only the probe: the first vectors are intact")
}

func TestSearchGoesOnWithoutAFailingEmbedder(t *testing.T) {
	server := newThesaurus(t, "ollama/e")
	server.broken = true
	result, err := server.open(t, t.TempDir()).Retrieve(t.Context(), garage, retrieval.Query{Issue: "stop"})
	require.NoError(t, err)
	require.Equal(t, []string{"a.py"}, paths(result))
	require.Contains(t, result.Notes[0], "ollama pull e")

	server.env["HYDRA_EMBEDDING_MODEL"] = "anthropic/e"
	_, err = retrieval.OpenEnv(t.Context(), t.TempDir(), func(name string) string { return server.env[name] }, model.OpenEmbedder)
	require.ErrorContains(t, err, "ollama/NAME or openai/NAME")
}
