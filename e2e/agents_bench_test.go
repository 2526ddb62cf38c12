package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

// BenchmarkAgentTurn sets a turn of an agent inside hydra against one of the same agent that calls the server itself.
// A turn is the time from one call to the next. Its command changes a file, and prints 2 kB for the next prompt.
// hydra keeps its books while the model and the command work, so it costs most where they take no time.
func BenchmarkAgentTurn(b *testing.B) {
	for _, wait := range []time.Duration{200 * time.Millisecond, 0} {
		b.Run(fmt.Sprint("model-takes-", wait), func(b *testing.B) { benchmarkAgentTurn(b, wait) })
	}
}

func benchmarkAgentTurn(b *testing.B, wait time.Duration) {
	const turns = 40
	took, side, last := timings{}, "", time.Time{}
	u := newSerialUser(b, "median", func(req model.Request) modeltest.Response {
		if n := turn(req); n > 0 {
			took[side] = append(took[side], time.Since(last))
		}
		if last = time.Now(); turn(req) == turns {
			return say("CANNOT FIX: this is a benchmark.")
		}
		time.Sleep(wait)
		return shell(req, fmt.Sprintf("echo %d >> ledger.txt; seq %[1]d 500", turn(req)))
	})
	u.Grow()
	for b.Loop() {
		side = "hydra"
		require.Equal(b, contract.EndedGaveUp, u.Fix(withAgent(endless...)...).Ending)

		side = "direct"
		direct := exec.Command("python3", "-c", agentSource)
		direct.Dir, direct.Env = u.repo, append(slices.Clone(u.env), "HYDRA_TASK_FILE=ISSUE.md")
		out, err := direct.CombinedOutput()
		require.NoError(b, err, "%s", out)
		require.NoError(b, os.Remove(filepath.Join(u.repo, "ledger.txt")))
	}
	took.compare(b, "hydra", "direct")
	b.ReportMetric(took.median("hydra")-took.median("direct"), "added-ms")
	b.ReportMetric(milliseconds(took["hydra"], 0.9)-milliseconds(took["direct"], 0.9), "added-p90-ms")
}
