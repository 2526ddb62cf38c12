package testreport_test

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/sandboxtest"
)

const (
	passed  = lang.Passed
	failed  = lang.Failed
	errored = lang.Errored
	skipped = lang.Skipped
)

type (
	files    = map[string]string
	statuses = map[string]lang.Status
)

// project is a few files in a sandbox that has the real runners.
type project struct {
	*testing.T
	dir string
	box sandbox.Sandbox
}

func newProject(t *testing.T, tree files) project {
	return newProjectIn(t, environment.Options{Backend: sandbox.BackendBubblewrap}, tree)
}

func newProjectIn(t *testing.T, options environment.Options, tree files) project {
	t.Helper()
	t.Setenv("PATH", sandboxtest.Path(t))
	options.Dir = sandboxtest.Folder(t, tree)
	env, err := environment.Prepare(t.Context(), options)
	require.NoError(t, err)
	box, err := env.Start(t.Context(), options.Dir, sandbox.Owner{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })
	return project{T: t, dir: options.Dir, box: box}
}

func (p project) runWith(options testreport.Options) testreport.Report {
	p.Helper()
	report, err := testreport.Run(p.Context(), p.box, options)
	require.NoError(p, err)
	return report
}

func (p project) run(command string) testreport.Report {
	p.Helper()
	return p.runWith(testreport.Options{Command: command, Timeout: 3 * time.Minute, PerTest: time.Minute})
}

// expect requires a structured, trusted report with exactly these results.
func (p project) expect(report testreport.Report, want statuses) {
	p.Helper()
	require.Equal(p, want, statusesOf(report), report.Output)
	require.Equal(p, len(want), report.Count(passed)+report.Count(failed)+report.Count(errored)+report.Count(skipped))
	require.Equal(p, testreport.SourceStructured, report.Source)
	require.Empty(p, report.Problem, report.Output)
}

func (p project) narrowed(command string, files ...string) testreport.Report {
	p.Helper()
	narrow, ok := testreport.Narrow(command, files)
	require.True(p, ok, command)
	return p.run(narrow)
}

func (p project) listing() []string {
	var names []string
	require.NoError(p, fs.WalkDir(os.DirFS(p.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

func statusesOf(report testreport.Report) statuses {
	found := statuses{}
	for _, c := range report.Cases {
		if c.Parent == "" {
			found[c.ID] = c.Status
		}
	}
	return found
}

func caseOf(report testreport.Report, id string) lang.Case {
	for _, c := range report.Cases {
		if c.ID == id {
			return c
		}
	}
	return lang.Case{}
}
