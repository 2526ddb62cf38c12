package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"hydranet/internal/cache"
	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/external"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/secret"
)

// Intake turns a request into a recorded run.
type Intake struct {
	*Base
	history History
}

// MinFreeToStart is the space that a run needs beyond the copy of its repository.
const MinFreeToStart = 64 << 20

// Request asks for a new run.
type Request struct {
	// ID is empty for a random one. A run of that id that was never finished is made anew.
	ID     string
	Origin workspace.Origin
	// Issue may be empty if the settings name a test.
	Issue    string
	Settings contract.Settings
	// Local keeps the run on this machine although its cluster is up.
	Local   bool
	InBatch bool
	// Progress receives notices for the user, a line at a time.
	Progress func(string)
}

// Prepare checks all that can be checked for free, copies the repository and records a new run.
// It returns holding the run's lock. After an error there is no run.
func (s Intake) Prepare(ctx context.Context, req Request) (store.Run, func(), error) {
	if req.Issue == "" && req.Settings.Test == "" {
		return store.Run{}, nil, fault.New("the issue is missing, and no test shows the bug").Remedy("describe the bug with {issue}, or name a failing test with {test}")
	}
	if err := req.Origin.CanDeliver(ctx); err != nil {
		return store.Run{}, nil, err
	}
	redact := secret.Redactor(s.Getenv, req.Settings.Secrets...)
	manifest := store.Manifest{Issue: redact(req.Issue), Origin: req.Origin, Input: contract.FixInput{Settings: req.Settings, InBatch: req.InBatch}}
	manifest.Input.Task.Title = title(cmp.Or(manifest.Issue, redact("`"+req.Settings.Test+"` fails")))
	manifest.Input.Settings.AllowTestChange = fromRoot(req.Origin, req.Settings.AllowTestChange)
	manifest.Input.Mesh, manifest.Input.Run = !req.Local, req.ID
	if good := req.Settings.Good; good != "" {
		var err error
		if req.Settings.Test == "" {
			return store.Run{}, nil, fault.New("a good commit is named, but no test to bisect with").Remedy("name the failing test with {test}, or leave out {good}")
		} else if manifest.Revisions, err = req.Origin.Since(ctx, good); err != nil {
			return store.Run{}, nil, err
		}
		manifest.Input.Revisions = len(manifest.Revisions)
	}
	run, unlock, err := s.create(ctx, &manifest, req.Progress, func(run store.Run) error {
		err := s.copyRepository(ctx, &manifest.Origin, run, req.Settings, req.Progress)
		manifest.Input.Start = manifest.Origin.Base
		return err
	})
	if n := len(req.Origin.Uncommitted); n > 0 && err == nil {
		req.Progress(fmt.Sprintf("note: the copy includes uncommitted work (%d files); on the branch it is a separate commit below the fix, without the untracked files that the fix does not need", n))
	}
	return run, unlock, err
}

// fromRoot spells paths from the repository's root. The user may have given them in full, or from the package.
func fromRoot(origin workspace.Origin, paths []string) (spelled []string) {
	for _, name := range paths {
		if inside, err := filepath.Rel(origin.Root, name); err == nil {
			name = inside
		} else if _, err := os.Lstat(filepath.Join(origin.Root, origin.Package, name)); err == nil {
			name = path.Join(origin.Package, name)
		}
		spelled = append(spelled, path.Clean(name))
	}
	return spelled
}

// create is what a new run and a fork share. fill gives the run its repository.
func (s Intake) create(ctx context.Context, m *store.Manifest, progress func(string), fill func(store.Run) error) (run store.Run, unlock func(), err error) {
	end, err := s.begin(ctx, m)
	if err != nil {
		return run, nil, err
	}
	defer func() { end(err) }()
	if m.Input.Mesh && !mesh.Serving(s.Home) {
		if m.Input.Mesh = false; mesh.Exists(s.Home) {
			progress("this run stays on this machine; to use the cluster's nodes, start `hydra serve` first")
		}
	}
	if err := s.chooseModels(ctx, m, progress); err != nil {
		return run, nil, err
	}
	if err := external.Settle(&m.Input.Settings); err != nil {
		return run, nil, err
	}
	progress("budget: " + describeBudget(m.Input.Settings.Budget))
	if err := s.checkIndex(ctx); err != nil {
		return run, nil, err
	}
	return s.record(ctx, m, progress, fill)
}

// setUpError is the failure of a run's set-up, as opposed to the refusal of a request.
type setUpError struct{ error }

func (e setUpError) Unwrap() error { return e.error }

// begin gives the new run its id, and points "last" at it. That stays so if its set-up fails or is cut short.
func (s Intake) begin(ctx context.Context, m *store.Manifest) (end func(error), err error) {
	if err := disk.Require(s.Home.Dir, MinFreeToStart); err != nil {
		return nil, err
	}
	m.Input.Run = cmp.Or(m.Input.Run, store.NewRunID())
	done, err := s.Home.Begin(m.Input.Run)
	return func(err error) {
		if _, inSetUp := errors.AsType[setUpError](err); ctx.Err() == nil && !inSetUp {
			done()
		}
	}, err
}

// record makes a run's folder, has fill put its repository there, prepares its sandbox and publishes its manifest.
func (s Intake) record(ctx context.Context, m *store.Manifest, progress func(string), fill func(store.Run) error) (run store.Run, unlock func(), err error) {
	// The engine starts while the repository is copied. An error comes again below.
	go func() { _, _ = s.Engine(ctx) }()
	s.beforeWork(ctx)
	if run, err = s.Home.NewRunAs(m.Input.Run); err != nil {
		return run, nil, err
	}
	release, err := run.Lock()
	if err != nil {
		return run, nil, err
	}
	defer func() {
		if err = disk.Explain(err); err != nil {
			release()
			_ = run.Remove()
		}
	}()
	if err := fill(run); err != nil {
		return run, nil, err
	}
	// Once the run is published, its manifest keeps these in the cache.
	var holds cache.Holds
	defer holds.Release()
	if err := s.chooseSandbox(ctx, &holds, run, m, progress); err != nil {
		return run, nil, err
	}
	conn, err := s.Engine(ctx)
	if err != nil {
		return run, nil, err
	}
	m.Created, m.Cluster = time.Now().UTC(), engine.Cluster(s.Getenv)
	in := &m.Input
	in.Version, in.Run, in.Searchable, in.SignerKey = contract.Version, run.ID, conn.Searchable(ctx), s.Home.PublicKey()
	in.Task.Repo = m.Origin.Root
	if err := run.Publish(*m); err != nil {
		return run, nil, err
	}
	return run, release, run.AddFingerprints(secret.Fingerprints(s.Getenv, run.ID, in.Settings.Secrets...))
}

// checkIndex finds a shared index that cannot be reached.
func (s Intake) checkIndex(ctx context.Context) error {
	if s.Getenv("HYDRA_DATABASE_URL") == "" {
		return nil
	}
	index, err := retrieval.OpenEnv(ctx, s.Home.Cache(cache.Index), s.Getenv, model.OpenEmbedder)
	if err != nil {
		return err
	}
	return index.Close()
}

// chooseModels leaves a run on a cluster to its inference node, which alone may be able to reach the model.
func (s Intake) chooseModels(ctx context.Context, m *store.Manifest, progress func(string)) error {
	if settings := &m.Input.Settings; m.Input.Mesh {
		progress("model: " + cmp.Or(settings.Model, "the default") + ", on an inference node")
		return nil
	}
	choice, err := conversation.Choose(ctx, m.Input.Settings, s.Getenv)
	if err == nil {
		m.Adopt(choice)
		protocol := fmt.Sprintf(", %s protocol", m.Models[choice.Model].Protocol)
		if agents := m.Input.Settings.Agents; len(agents) == 1 && agents[0].Outside() {
			protocol = "" // that is the agent's choice
		}
		progress(fmt.Sprintf("model: %s%s, window of %d tokens", choice.Model, protocol, m.Models[choice.Model].Window))
		if price := conversation.DescribePrice(m.Models[choice.Model]); price != "" {
			progress("price: " + price)
		}
	}
	return err
}

// chooseSandbox keeps the environment of a fork's parent, if the cache still has it. On a cluster, each node makes its own.
func (s Intake) chooseSandbox(ctx context.Context, holds *cache.Holds, run store.Run, m *store.Manifest, progress func(string)) (err error) {
	if m.Input.Settings.App.Mode != "" {
		found, err := findApp(run, m.Origin, m.Input.Settings.App)
		if err != nil {
			return err
		}
		progress(found)
	}
	if m.Input.Mesh {
		progress("sandbox: on a node of the cluster")
		return warnOfSize(run, m.Origin, progress)
	}
	if _, err := s.ensureEnvironment(ctx, holds, run, m, m.Created, progress); err != nil {
		return setUpError{err}
	}
	m.Input.Task.Sandbox = m.Environment.Describe()
	progress("sandbox: " + m.Input.Task.Sandbox)
	return s.installAgents(ctx, holds, run, m, progress)
}

// installAgents fills the cache that the run's steps take its agents from.
func (s Intake) installAgents(ctx context.Context, holds *cache.Holds, run store.Run, m *store.Manifest, progress func(string)) error {
	m.WithAgents = nil
	for _, agent := range m.Input.Settings.Agents {
		if !agent.Outside() || m.Input.Candidate != nil || m.Input.AppOnly {
			continue
		}
		program, err := external.Find(agent)
		if tool, needed := program.Tool(); err == nil && needed {
			var env environment.Environment
			env, err = s.site().WithTool(ctx, holds, run, m.Environment, tool, m.Input.Settings, progress)
			m.WithAgents = append(m.WithAgents, environment.Environment{Image: env.Image, Mounts: env.Mounts})
		}
		if err != nil {
			return setUpError{err}
		}
		progress(fmt.Sprintf("agent: %s, with %s", program, cmp.Or(agent.Model, m.Input.Settings.Model)))
	}
	return nil
}

func describeBudget(b contract.Budget) string {
	text := fmt.Sprintf("%d attempts, %d steps, %d tokens, %s", b.Attempts, b.Steps, b.Tokens, config.FormatDuration(b.Time))
	if b.Cost > 0 {
		text += fmt.Sprintf(", $%g", b.Cost)
	}
	return text
}

func title(issue string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(issue), "\n")
	return conversation.OneLine(strings.TrimLeft(first, "# "))
}
