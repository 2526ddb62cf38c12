package runs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hydranet/internal/cache"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/forge/github"
	"hydranet/internal/runs/store"
	"hydranet/internal/secret"
)

// verifyTitle comes before the name of the change in the title of its run.
const verifyTitle = "Verify "

// VerifySettings are those that bear on a verification.
var VerifySettings = []string{
	"test", "suite", "allow_test_change", "trust_exit_code", "command_timeout", "suite_timeout", "test_timeout", "timeout",
	"sandbox", "image", "memory", "disk", "setup", "build", "env", "services", "system_packages", "secret", "warm", "offline", "allow_host", "registry_credentials",
	"app", "app_start", "app_port", "app_health", "app_e2e", "app_ignore_log", "app_start_timeout",
}

// Verification asks for the verdict on a change that exists already.
type Verification struct {
	Origin workspace.Origin
	// Base is a revision, or empty for the default branch.
	Base string
	// At most one of these names the change. With none, it is the working tree.
	Head        string
	Patch       *workspace.PatchFile
	PullRequest string
	// Issue may be empty.
	Issue    string
	Flags    *config.Flags
	Progress func(string)
	// Restrict, if set, takes from the base's settings what the caller may not have.
	Restrict func(*contract.Settings)
}

// PrepareVerification is Prepare for a run that calls no model, and only judges a change. The settings and the
// environment are the base's, so that a change has no say in how it is judged.
func (s Intake) PrepareVerification(ctx context.Context, v Verification) (_ store.Run, _ func(), err error) {
	m := &store.Manifest{}
	end, err := s.begin(ctx, m)
	if err != nil {
		return store.Run{}, nil, err
	}
	defer func() { end(err) }()
	return s.record(ctx, m, v.Progress, func(run store.Run) (err error) {
		scratch := filepath.Join(run.Dir, "incoming")
		defer func() { err = errors.Join(err, disk.RemoveAll(scratch)) }()
		change, name, err := s.findChange(ctx, v, filepath.Join(scratch, "objects"))
		if err != nil {
			return err
		}
		if change.Committed() && change.Head == change.Base {
			return change.Empty(ctx)
		}
		if err := s.copyBase(ctx, v, change, m, run, filepath.Join(scratch, "base")); err != nil {
			return err
		}
		redact := secret.Redactor(s.Getenv, m.Input.Settings.Secrets...)
		m.Issue, m.Input.Task.Title = redact(v.Issue), title(redact(verifyTitle+name))
		m.Input.Task.Verifies = &contract.Change{Base: change.Base}
		if change.Committed() {
			m.Input.Task.Verifies.Head = change.Head
		}
		v.Origin.HoldsSecret = secret.Detector(s.Getenv, m.Input.Settings.Secrets...)
		withSecret := v.Origin.FindSecrets(ctx, change.Uncommitted)
		s.noteSecretFiles(withSecret, m.Input.Settings, v.Progress)
		change.Uncommitted = slices.DeleteFunc(change.Uncommitted, func(name string) bool { return slices.Contains(withSecret, name) })
		if err := storeCandidate(ctx, change, m, run); err != nil {
			return err
		}
		v.Progress(fmt.Sprintf("change: %s, on the base %.12s", redact(name), change.Base))
		return nil
	})
}

// findChange also returns the change's name, for people.
func (s Intake) findChange(ctx context.Context, v Verification, objects string) (change workspace.Comparison, name string, err error) {
	switch {
	case v.Patch != nil:
		change, err = v.Origin.ComparePatch(ctx, v.Base, *v.Patch)
		return change, v.Patch.Name, err
	case v.PullRequest != "":
		pull, err := github.ReadPullRequest(ctx, v.PullRequest, s.Getenv)
		if err != nil {
			return change, "", err
		}
		remote := workspace.Remote{Source: pull.Source(v.Origin.RemoteURLs(ctx)), Base: pull.Base, Head: pull.Head, HeadRef: pull.Ref()}
		change, err = v.Origin.CompareRemote(ctx, v.Base, remote, objects)
		return change, fmt.Sprintf("%s (%s)", pull, pull.Title), err
	}
	if change, err = v.Origin.Compare(ctx, v.Base, v.Head); err != nil || !change.Committed() {
		return change, "the working tree", err
	}
	return change, fmt.Sprintf("%.12s (%s)", change.Head, change.Subject(ctx)), nil
}

func (s Intake) copyBase(ctx context.Context, v Verification, change workspace.Comparison, m *store.Manifest, run store.Run, dir string) error {
	base, err := change.ExportBase(ctx, dir)
	if err != nil {
		return err
	}
	base.Package = v.Origin.Package
	settings, err := s.Settings(base.Origin, v.Flags, v.Progress)
	if err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), base.Root+"/", fmt.Sprintf("%.12s:", change.Base)))
	}
	// A slice would leave the rest of the change unjudged, and nothing is delivered or approved.
	settings.Paths, settings.Apply, settings.Approve = nil, false, contract.ApproveNone
	settings.AllowTestChange = fromRoot(v.Origin, settings.AllowTestChange)
	if v.Restrict != nil {
		v.Restrict(&settings)
	}
	m.Input.Settings, base.SharedPacks = settings, s.Home.Cache(cache.Objects)
	m.Origin, err = base.Copy(ctx, run.RepoDir())
	m.Input.Start = m.Origin.Base
	return err
}

// storeCandidate makes the change the one checkpoint of the run's one attempt.
func storeCandidate(ctx context.Context, change workspace.Comparison, m *store.Manifest, run store.Run) error {
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return err
	}
	defer repo.Close()
	tree, err := repo.Candidate(ctx, m.Origin, change)
	if err != nil {
		return err
	}
	changes, err := repo.Changes(m.Origin.Base.Tree, tree)
	if err != nil {
		return err
	} else if len(changes) == 0 {
		return change.Empty(ctx)
	}
	saved := contract.Saved{Action: "the change", Files: contract.ListFiles(workspace.Paths(changes))}
	saved.Commit, err = repo.Checkpoint(contract.CheckpointInput{Attempt: 1, Parent: m.Origin.Base.Commit, Tree: tree, Time: time.Now(), Saved: saved})
	m.Input.Candidate = &contract.Candidate{Tree: tree, Saved: saved}
	return err
}
