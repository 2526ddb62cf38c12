package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

var projects = flag.String("projects", "", "a folder of fresh clones")

// BenchmarkProjects runs `hydra fix` with no flags on each clone, as far as its baseline: the scripted model does
// nothing. A suite that is too large for a baseline is run by a second model, which adds a blank line to the
// largest source file. Set-up uses the caller's own toolchains and registries.
func BenchmarkProjects(b *testing.B) {
	if *projects == "" {
		b.Skip("pass -projects; docs/benchmarks.md says how")
	}
	clones, err := os.ReadDir(*projects)
	require.NoError(b, err)
	for _, clone := range clones {
		for _, backend := range sandboxtest.Backends {
			b.Run(clone.Name()+"/"+backend, func(b *testing.B) {
				large := false
				u := newSerialUser(b, "median", func(req model.Request) modeltest.Response {
					if !large {
						return noModel(req)
					}
					return replies(bash(`echo >> "$(git ls-files -z '*.py' | grep -zv test | xargs -0 ls -S | head -n 1)"`))(req)
				})
				u.env = slices.Concat(os.Environ(), u.env, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "HYDRA_SANDBOX=" + backend})
				fix := func() result {
					p := u.Start("fix", "--json", "--repo", filepath.Join(*projects, clone.Name()), "--issue", "Nothing is wrong.")
					<-p.exited
					return p.Wait()
				}
				progress := fix().Stderr
				require.NotContains(b, progress, "going on without")
				b.Log(regexp.MustCompile(`sandbox: .*`).FindString(progress))
				results := u.Events(contract.ToolResult)
				require.NotEmpty(b, results, progress)
				baseline := results[0].Summary
				b.Log(baseline)
				if large = strings.Contains(baseline, "is large"); large {
					proof := fix().Proof
					require.Positive(b, proof.StillPass, proof.Reasons)
					b.Logf("%d passed", proof.StillPass)
					return
				}
				require.Regexp(b, `\d passed`, baseline)
				require.NotContains(b, baseline, "incomplete")
			})
		}
	}
}
