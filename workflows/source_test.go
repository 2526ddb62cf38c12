package workflows

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/search/policy"
	"hydranet/workflows/app"
	"hydranet/workflows/durable"
	"hydranet/workflows/fix"
)

// A file that is left out could change without changing Loop, and open runs would be replayed by other code.
func TestEveryFileOfTheLoopCountsTowardsItsName(t *testing.T) {
	for dir, source := range map[string]fs.FS{"durable": durable.Source, "fix": fix.Source, "app": app.Source, "../internal/search/policy": policy.Source} {
		want, _ := fs.Glob(os.DirFS(dir), "*.go")
		embedded, _ := fs.Glob(source, "*.go")
		require.NotEmpty(t, want)
		require.Equal(t, want, embedded)
	}
}
