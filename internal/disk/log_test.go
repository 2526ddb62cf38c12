package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALargeLogStartsAfreshUnderItsWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	writer, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, writer.Truncate(3*maxLog))
	for _, line := range []string{"old\n", "new\n"} {
		_, err = writer.WriteString(line)
		require.NoError(t, err)
		CapLog(path)
	}
	log, _ := os.ReadFile(path)
	require.Equal(t, "new\n", string(log))
	older, _ := os.ReadFile(path + ".1")
	require.Equal(t, "old\n", string(older[maxLog-4:]))
}
