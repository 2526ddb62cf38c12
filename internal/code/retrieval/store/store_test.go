package store_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"hydranet/internal/code/retrieval/store"
	"hydranet/internal/code/retrieval/store/storetest"
	"hydranet/internal/disk"
)

// opener opens the same store again each time, as another process would.
type opener func() (store.Store, error)

func (open opener) must(t *testing.T) store.Store {
	s, err := open()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func contract(t *testing.T, fresh func(t *testing.T) opener) {
	for name, test := range map[string]func(*testing.T, opener){
		"documents keep any bytes":                  documentsKeepAnyBytes,
		"lessons stay in their repository":          lessonsStayInTheirRepository,
		"vectors of any size stay in their space":   vectorsStayInTheirSpace,
		"a filter does not starve the neighbours":   aFilterDoesNotStarveTheNeighbours,
		"several processes start and write at once": severalStartAtOnce,
	} {
		t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
	}
}

func TestEmbedded(t *testing.T) {
	contract(t, func(t *testing.T) opener {
		dir := t.TempDir() + "/a ?#% name"
		return func() (store.Store, error) { return store.OpenSQLite(dir) }
	})
}

func TestPostgres(t *testing.T) {
	server := storetest.Start(t)
	contract(t, func(t *testing.T) opener {
		address := server.Database(t)
		return func() (store.Store, error) { return store.OpenPostgres(t.Context(), address) }
	})

	t.Run("each size gets the index that it allows", func(t *testing.T) {
		address := server.Database(t)
		s := opener(func() (store.Store, error) { return store.OpenPostgres(t.Context(), address) }).must(t)
		for size, want := range map[int]string{2000: "vector_cosine_ops", 4000: "halfvec_cosine_ops", 4096: ""} {
			space, err := s.AddSpace(t.Context(), "m", angled(size, 0))
			require.NoError(t, err)
			var index string
			require.NoError(t, storetest.Exec(t, address, fmt.Sprintf(
				`SELECT coalesce(max(substring(indexdef, '\w+_ops')), '') FROM pg_indexes WHERE tablename = 'hydra_vectors_%d' AND indexdef LIKE '%%hnsw%%'`, space.ID), &index))
			require.Equal(t, want, index)
		}
		require.NoError(t, storetest.Exec(t, address, `INSERT INTO hydra_migrations VALUES (99)`))
		_, err := store.OpenPostgres(t.Context(), address)
		require.ErrorContains(t, err, "upgrade hydra")
	})
}

func TestABadDatabaseAddressNamesTheRemedyButNotThePassword(t *testing.T) {
	for _, address := range []string{"postgres://me:hunter2@/db?host=" + url.QueryEscape(t.TempDir()), "postgres://me:hunter2@:bad:port"} {
		_, err := store.OpenPostgres(t.Context(), address)
		require.ErrorContains(t, err, "embedded index")
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func documentsKeepAnyBytes(t *testing.T, open opener) {
	s := open.must(t)
	require.NoError(t, s.PutDocuments(t.Context(), map[string][]byte{"a": []byte("old"), "b": []byte("b")}))
	require.NoError(t, s.PutDocuments(t.Context(), map[string][]byte{"a": []byte("\x00\xff")}))
	found, err := open.must(t).Documents(t.Context(), []string{"a", "b", "missing"})
	require.NoError(t, err)
	require.Equal(t, map[string][]byte{"a": []byte("\x00\xff"), "b": []byte("b")}, found)
	found, err = s.Documents(t.Context(), nil)
	require.NoError(t, err)
	require.Empty(t, found)
}

func lessonsStayInTheirRepository(t *testing.T, open opener) {
	s := open.must(t)
	for _, l := range [][3]string{{"/caf\xe9", "2", "old"}, {"/caf\xe9", "2", "two"}, {"/caf\xe9", "1", "one"}, {"/other", "1", "other"}} {
		require.NoError(t, s.PutLesson(t.Context(), l[0], l[1], []byte(l[2])))
	}
	lessons, err := s.Lessons(t.Context(), "/caf\xe9")
	require.NoError(t, err)
	require.Equal(t, [][]byte{[]byte("one"), []byte("two")}, lessons)
}

// angled is a vector of length 1 at an angle to the first axis.
func angled(size int, angle float64) []float32 {
	values := make([]float32, size)
	values[0], values[size-1] = float32(math.Cos(angle)), float32(math.Sin(angle))
	return values
}

func vectorsStayInTheirSpace(t *testing.T, open opener) {
	s, other, ctx := open.must(t), open.must(t), t.Context()
	var spaces []store.Space
	for _, size := range []int{3, 3072, 4096} {
		space, err := s.AddSpace(ctx, "m", angled(size, 0))
		require.NoError(t, err)
		spaces = append(spaces, space)
		far := store.Vector{Chunk: store.Chunk{Document: "a"}, Text: "far", Values: angled(size, 1)}
		near := store.Vector{Chunk: store.Chunk{Document: "a", Position: 1}, Text: "near", Values: angled(size, 0.5)}
		require.NoError(t, s.PutVectors(ctx, space, []store.Vector{far}))
		found, err := s.Nearest(ctx, space, space.Probe, []string{"a"}, 5)
		require.NoError(t, err)
		require.Len(t, found, 1)

		require.NoError(t, other.PutVectors(ctx, space, []store.Vector{far, near}))
		found, err = s.Nearest(ctx, space, space.Probe, []string{"a", "b"}, 5)
		require.NoError(t, err)
		require.Len(t, found, 2)
		require.Equal(t, near.Chunk, found[0].Chunk)
		require.InDelta(t, math.Cos(0.5), found[0].Cosine, 1e-3)

		embedded, err := s.Embedded(ctx, space, []string{"a", "b"})
		require.NoError(t, err)
		require.Equal(t, map[store.Chunk]bool{far.Chunk: true, near.Chunk: true}, embedded)
		byText, err := s.VectorsOfTexts(ctx, space, []string{"far", "near", "missing"})
		require.NoError(t, err)
		require.Equal(t, map[string][]float32{"far": far.Values, "near": near.Values}, byText)
	}
	listed, err := other.Spaces(ctx)
	require.NoError(t, err)
	require.Equal(t, spaces, listed)
}

func aFilterDoesNotStarveTheNeighbours(t *testing.T, open opener) {
	s, random := open.must(t), rand.New(rand.NewPCG(1, 2))
	space, err := s.AddSpace(t.Context(), "m", angled(3, 0))
	require.NoError(t, err)
	var vectors []store.Vector
	for i := range 1500 {
		v := store.Vector{Chunk: store.Chunk{Document: "theirs", Position: i}, Values: angled(3, random.Float64())}
		if i%3 == 0 {
			v.Document, v.Values = "ours", angled(3, 2+random.Float64())
		}
		vectors = append(vectors, v)
	}
	require.NoError(t, s.PutVectors(t.Context(), space, vectors))
	found, err := s.Nearest(t.Context(), space, space.Probe, []string{"ours"}, 10)
	require.NoError(t, err)
	require.Len(t, found, 10)
	for _, n := range found {
		require.Equal(t, "ours", n.Document)
		require.InDelta(t, math.Cos(2), n.Cosine, 0.1)
	}
}

func severalStartAtOnce(t *testing.T, open opener) {
	documents := map[string][]byte{}
	for i := range 50 {
		documents[fmt.Sprint(i)] = []byte("x")
	}
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			s, err := open()
			if err != nil {
				return err
			}
			defer s.Close()
			return s.PutDocuments(t.Context(), documents)
		})
	}
	require.NoError(t, group.Wait())
	found, err := open.must(t).Documents(t.Context(), []string{"0", "49"})
	require.NoError(t, err)
	require.Len(t, found, 2)
}

func TestEmptyingTheEmbeddedStoreKeepsOnlyItsLessons(t *testing.T) {
	dir := t.TempDir() + "/index"
	s, err := store.OpenSQLite(dir)
	require.NoError(t, err)
	require.NoError(t, s.PutDocuments(t.Context(), map[string][]byte{"large": make([]byte, 4<<20)}))
	require.NoError(t, s.PutLesson(t.Context(), "repo", "key", []byte("lesson")))
	require.NoError(t, s.Close())

	require.NoError(t, store.EmptySQLite(dir))
	bytes, _ := disk.Usage(dir)
	require.Less(t, bytes, int64(1<<20))
	lessons, err := opener(func() (store.Store, error) { return store.OpenSQLite(dir) }).must(t).Lessons(t.Context(), "repo")
	require.NoError(t, err)
	require.Equal(t, [][]byte{[]byte("lesson")}, lessons)
}
