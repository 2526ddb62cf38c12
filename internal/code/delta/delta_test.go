package delta

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestAnyEditOfAnyFileArrivesExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		block := noise(rapid.Byte().Draw(t, "seed"), rapid.IntRange(0, 3000).Draw(t, "size"))
		old := slices.Repeat(block, rapid.IntRange(1, 8).Draw(t, "repeats"))
		edited := slices.Clone(old)
		for range rapid.IntRange(0, 4).Draw(t, "edits") {
			from := rapid.IntRange(0, len(edited)).Draw(t, "from")
			edited = slices.Replace(edited, from, rapid.IntRange(from, len(edited)).Draw(t, "to"), rapid.SliceOf(rapid.Byte()).Draw(t, "new")...)
		}
		difference, err := Encode(edited, Sign(old))
		require.NoError(t, err)
		got, err := Apply(old, difference, len(edited))
		require.NoError(t, err)
		require.Equal(t, string(edited), string(got))
	})
}

func TestALineAddedToAMegabyteCostsAHundredthOfIt(t *testing.T) {
	old := noise(1, 1<<20)
	signature := Sign(old)
	difference, err := Encode(slices.Insert(slices.Clone(old), 300_000, []byte("a new line\n")...), signature)
	require.NoError(t, err)
	require.Less(t, len(signature)+len(difference), len(old)/100)
}

func TestNonsenseIsRefusedOrStaysWithinTheLimit(t *testing.T) {
	old := noise(2, 5000)
	rapid.Check(t, func(t *rapid.T) {
		nonsense := rapid.SliceOf(rapid.Byte()).Draw(t, "nonsense")
		_, _ = Encode(old, nonsense)
		got, _ := Apply(old, nonsense, 1000)
		require.LessOrEqual(t, len(got), 1000)
	})
	_, err := Apply(old, []byte{1, 200, 1}, 1<<20)
	require.ErrorIs(t, err, ErrMalformed)
}
