package workers

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdmissionFollowsTheLoad(t *testing.T) {
	cores := max(runtime.GOMAXPROCS(0), 2)
	require.True(t, new(admission).admits(load{open: 25 * cores}), "runs that wait for a model leave room")
	for _, full := range []load{{busy: busyPerCore * cores}, {open: openPerCore * cores}, {unseated: busyPerCore * cores}} {
		require.False(t, new(admission).admits(full), "%+v", full)
	}

	var door admission
	door.admits(load{busy: 10 * cores})
	require.False(t, door.admits(load{}), "a lull between two bursts is no room")
	for range 20 {
		door.admits(load{})
	}
	require.True(t, door.admits(load{}))
}
