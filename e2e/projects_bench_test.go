package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/sandbox/sandboxtest"
)

var projects = flag.String("projects", "", "a folder of fresh clones")

// BenchmarkProjects runs `hydra fix` with no flags on each clone, as far as its baseline: the scripted model does
// nothing. Set-up uses the caller's own toolchains and registries.
func BenchmarkProjects(b *testing.B) {
	if *projects == "" {
		b.Skip("pass -projects; docs/benchmarks.md says how")
	}
	clones, err := os.ReadDir(*projects)
	require.NoError(b, err)
	for _, clone := range clones {
		for _, backend := range sandboxtest.Backends {
			b.Run(clone.Name()+"/"+backend, func(b *testing.B) {
				u := newSerialUser(b, "median", noModel)
				u.env = slices.Concat(os.Environ(), u.env, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "HYDRA_SANDBOX=" + backend})
				fix := u.Start("fix", "--repo", filepath.Join(*projects, clone.Name()), "--issue", "Nothing is wrong.")
				<-fix.exited
				for line := range strings.Lines(fix.stderr.String()) {
					require.NotContains(b, line, "going on without", fix.stderr.String())
					if strings.Contains(line, "sandbox:") {
						b.Log(strings.TrimSpace(line))
					}
				}
				results := u.Events(contract.ToolResult)
				require.NotEmpty(b, results, fix.stderr.String())
				require.Equal(b, contract.Baseline, results[0].Tool)
				require.Regexp(b, `\d passed`, results[0].Summary)
				require.NotContains(b, results[0].Summary, "incomplete")
				b.Log(results[0].Summary)
			})
		}
	}
}
