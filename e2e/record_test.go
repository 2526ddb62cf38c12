package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"hydranet/internal/batch"
	"hydranet/internal/runs/history"
	"hydranet/internal/runs/store"
)

var record = flag.String("record", "", "copy the histories of some tests to this folder, as fixtures for later releases")

// Record saves the last run's history, if the test run was asked to.
func (u *user) Record(name string) {
	if *record == "" {
		return
	}
	dir := filepath.Join(u.home, "runs", u.Hydra("show", "last", "--json").Run)
	segments, _ := filepath.Glob(filepath.Join(dir, "history", "*.pb.gz"))
	require.NoError(u, os.MkdirAll(*record, 0o755))
	for _, segment := range segments {
		content, err := os.ReadFile(segment)
		require.NoError(u, err)
		require.NoError(u, os.WriteFile(filepath.Join(*record, name+"-"+strings.TrimLeft(filepath.Base(segment), "0")), content, 0o644))
	}
}

// RecordBatch saves a batch's history, which only the engine holds.
func (u *user) RecordBatch(name, id string) {
	if *record == "" {
		return
	}
	b, err := batch.Open(&store.Home{Dir: u.home}, id)
	require.NoError(u, err)
	recording, err := client.HistoryFromJSON(strings.NewReader(u.temporal("workflow", "show", "--workflow-id", b.Workflow, "--output", "json")), client.HistoryJSONOptions{})
	require.NoError(u, err)
	require.NoError(u, history.WriteSegment(filepath.Join(*record, name+"-1.v1.pb.gz"), recording))
}
