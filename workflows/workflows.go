// Package workflows lists the workflows of a run, and says how a run crosses from one release's to another's.
//
// A history is replayed only by the code that wrote it. Any other reads it as data, and goes on in a new segment. So
// the packages below this one may change freely, except batch, whose histories are still replayed.
package workflows

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/search/policy"
	"hydranet/workflows/app"
	"hydranet/workflows/durable"
	"hydranet/workflows/fix"
)

// Registry is a worker, a replayer or a test environment.
type Registry interface {
	RegisterWorkflowWithOptions(workflow any, options workflow.RegisterOptions)
}

// Register offers the workflows of a run.
func Register(w Registry) {
	w.RegisterWorkflowWithOptions(fix.Fix, workflow.RegisterOptions{Name: contract.FixWorkflow})
	w.RegisterWorkflowWithOptions(fix.VerifyChange, workflow.RegisterOptions{Name: contract.VerifyWorkflow})
	w.RegisterWorkflowWithOptions(app.App, workflow.RegisterOptions{Name: contract.AppWorkflow})
}

// Loop names these workflows by their source, so that nobody has to remember to raise a version.
var Loop = sync.OnceValue(func() string {
	sum := sha256.New()
	for _, source := range []fs.FS{durable.Source, fix.Source, app.Source, policy.Source} {
		names, _ := fs.Glob(source, "*.go")
		for _, name := range names {
			if text, _ := fs.ReadFile(source, name); !strings.HasSuffix(name, "_test.go") {
				sum.Write(text)
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
})

// Migrate returns the state in which these workflows take up a run that another Loop began.
func Migrate(in contract.FixInput, past contract.Past) (json.RawMessage, error) {
	if in.AppOnly {
		return app.Migrate(past)
	}
	return fix.Migrate(in, past)
}
