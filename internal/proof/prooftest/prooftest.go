// Package prooftest gives tests the verdict on a patch, from real sandboxes and runners, with no engine and no model.
package prooftest

import (
	"crypto/rand"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/cache"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/proof"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/sandbox/sandboxtest"
)

// Files map paths to contents.
type Files map[string]string

// With returns the files with others added or replaced.
func (f Files) With(others ...Files) Files {
	all := maps.Clone(f)
	for _, other := range others {
		maps.Copy(all, other)
	}
	return all
}

// Edit returns the files with a text replaced in one of them. It panics if the text is not there.
func (f Files) Edit(name, old, replacement string) Files {
	if !strings.Contains(f[name], old) {
		panic(name + " lacks " + old)
	}
	return f.With(Files{name: strings.Replace(f[name], old, replacement, 1)})
}

// Append returns the files with a text added to one of them.
func (f Files) Append(name, text string) Files { return f.With(Files{name: f[name] + text}) }

// Repository is a base with its baseline.
type Repository struct {
	prover   *proof.Prover
	Baseline proof.Baseline
	removed  []workspace.Change
}

// Options are what a user may pass.
type Options struct {
	Test, Issue string
	// Given is the patch of `hydra verify`, where the baseline must know it.
	Given Files
	// NoPatchYet takes the baseline as `hydra fix` does.
	NoPatchYet bool
	// Online lets set-up fetch the project's dependencies. Allowed are the files whose tests may change.
	Online  bool
	Allowed []string
	// Hosts are those of this machine that set-up may reach.
	Hosts []string
}

// New commits the files and runs their baseline, with default settings on bubblewrap. PATH must hold the runners.
func New(t *testing.T, base Files, options Options) *Repository {
	t.Helper()
	dir := t.TempDir()
	for name, text := range base {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), mode))
	}
	require.NoError(t, workspace.Init(t.Context(), dir, "Start"))
	home, err := store.OpenHome(t.TempDir())
	require.NoError(t, err)
	run, err := home.NewRun()
	require.NoError(t, err)
	origin, err := workspace.Inspect(t.Context(), dir)
	require.NoError(t, err)
	require.NoError(t, workspace.Copy(t.Context(), &origin, run.RepoDir()))

	settings := config.Defaults()
	settings.Sandbox, settings.Test, settings.Offline, settings.Warm = sandbox.BackendBubblewrap, options.Test, !options.Online, 0
	settings.AllowTestChange, settings.AllowHosts = options.Allowed, options.Hosts
	e, err := home.Site(os.Getenv).Start(t.Context(), run, origin, settings, func(string) {})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	require.Empty(t, e.Environment.SetupFailure)
	r := &Repository{prover: &proof.Prover{Executor: e, Settings: settings, Issue: options.Issue, CacheDir: home.Cache(cache.Baselines)}}
	if !options.NoPatchYet {
		r.prover.Given = r.tree(t, base.With(options.Given))
	}
	r.Baseline, err = r.prover.Baseline(t.Context())
	require.NoError(t, err)
	require.Empty(t, r.Baseline.Unusable)
	return r
}

func (r *Repository) tree(t *testing.T, files Files) string {
	contents := map[string][]byte{}
	for name, text := range files {
		contents[name] = []byte(text)
	}
	tree, err := r.prover.Executor.Repo.WithContents(r.prover.Executor.Origin.Base.Tree, contents)
	require.NoError(t, err)
	tree, err = r.prover.Executor.Repo.With(tree, r.removed)
	require.NoError(t, err)
	return tree
}

// Remove takes a file out of every later patch's tree.
func (r *Repository) Remove(name string) { r.removed = append(r.removed, workspace.Change{Path: name}) }

// Judge gives the verdict on the base with these files written over it.
func (r *Repository) Judge(t *testing.T, files Files) verdict.Decision {
	t.Helper()
	d, err := r.prover.Verify(t.Context(), r.tree(t, files), r.Baseline, nil)
	require.NoError(t, err)
	return d
}

// Cover returns the lines of some files that the failing tests run on the base.
func (r *Repository) Cover(t *testing.T, files ...string) map[string][]int {
	t.Helper()
	c, err := r.prover.Cover(t.Context(), r.prover.Executor.Origin.Base.Tree, r.Baseline, files)
	require.NoError(t, err)
	return c.Failing
}

// UseRunners puts the test runners that `make setup` installs on PATH.
func UseRunners(t *testing.T) { t.Setenv("PATH", sandboxtest.Path(t)) }

// Expect judges the base with these files written over it. With no code the verdict must be verified, and otherwise
// it must have a doubt of each code.
func (r *Repository) Expect(t *testing.T, files Files, codes ...contract.DoubtCode) verdict.Decision {
	t.Helper()
	d := r.Judge(t, files)
	var found []contract.DoubtCode
	for _, doubt := range d.Doubts {
		found = append(found, doubt.Code)
	}
	explanation := strings.Join(d.Reasons, "\n") + "\n" + verdict.Explain(d.Failing, d.Output)
	require.Equal(t, len(codes) == 0, d.Verdict == contract.Verified, explanation)
	require.Subset(t, found, codes, explanation)
	return d
}

// Style holds the base with these files written over it to the project's formatters and linters, and returns the files
// as they leave them.
func (r *Repository) Style(t *testing.T, files Files) (mended Files, style contract.StyleCheck) {
	t.Helper()
	tree := r.tree(t, files)
	stylist, err := r.prover.Stylist(tree)
	require.NoError(t, err)
	defer stylist.Close()
	tree, err = stylist.Mend(t.Context(), tree)
	require.NoError(t, err)
	mended = Files{}
	for name := range files {
		content, err := fs.ReadFile(r.prover.Executor.Repo.FS(tree), name)
		require.NoError(t, err)
		mended[name] = string(content)
	}
	style, findings, err := stylist.Check(t.Context(), tree, true)
	require.NoError(t, err)
	style.Findings = findings
	return mended, style
}

// Try runs a command on the base with these files written over it, as an attempt does: always in the same sandbox.
func (r *Repository) Try(t *testing.T, files Files, command string) (report testreport.Report) {
	t.Helper()
	step := executor.Step{Attempt: 1, Key: rand.Text(), Tree: r.tree(t, files)}
	require.NoError(t, r.prover.Executor.InPlace(t.Context(), step, func(box sandbox.Sandbox) (_ bool, err error) {
		report, err = testreport.Run(t.Context(), box, r.prover.Options(command))
		return report.Lost, err
	}))
	return report
}
