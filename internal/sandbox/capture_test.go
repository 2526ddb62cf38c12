package sandbox

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

func TestAStreamEndsAtItsMarkHoweverItIsChunked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		output := rapid.StringOf(rapid.RuneFrom([]rune("MAR x\n"))).Draw(t, "output")
		limit := rapid.IntRange(1, 40).Draw(t, "limit")
		var s stream
		facts := s.expect("MARK", limit, nil)
		for rest := output + "MARK0 1\nlate"; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = s.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		require.Equal(t, "0 1", <-facts)

		want := output
		if over := len(output) - limit; over > 0 {
			want = fmt.Sprintf("%s\n[... %d bytes omitted ...]\n%s", output[:limit/2], over, output[limit/2+over:])
		}
		text, truncated := s.finish()
		require.Equal(t, want, text)
		require.Equal(t, len(output) > limit, truncated)
	})
}

func TestClipDoesNotSplitACharacter(t *testing.T) {
	require.Equal(t, "é\n[... 14 bytes omitted ...]\né", Clip(strings.Repeat("é", 10), 6))
}
