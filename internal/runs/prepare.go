package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"hydranet/internal/agent"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/engine"
	"hydranet/internal/environment"
	"hydranet/internal/model"
	"hydranet/internal/retrieval"
	"hydranet/internal/sandbox"
	"hydranet/internal/secret"
	"hydranet/internal/store"
	"hydranet/internal/workspace"
)

// MinFreeToStart is the space that a run needs beyond the copy of its repository.
const MinFreeToStart = 64 << 20

// Request is a run to be.
type Request struct {
	Origin   workspace.Origin
	Issue    string
	Settings contract.Settings
	// Progress receives notices for the user, a line at a time.
	Progress func(string)
}

// Prepare checks all that can be checked for free, copies the repository and records a new run.
// It returns holding the run's lock. After an error there is no run.
func (s *Service) Prepare(ctx context.Context, req Request) (store.Run, func(), error) {
	manifest := store.Manifest{Issue: secret.Redactor(s.Getenv, req.Settings.Secrets...)(req.Issue), Origin: req.Origin, Input: contract.FixInput{Settings: req.Settings}}
	for i, allowed := range req.Settings.AllowTestChange {
		if inside, err := filepath.Rel(req.Origin.Root, allowed); err == nil {
			allowed = inside
		}
		manifest.Input.Settings.AllowTestChange[i] = path.Clean(allowed)
	}
	return s.create(ctx, &manifest, req.Progress, func(run store.Run) (err error) {
		if err := copyRepository(ctx, &manifest.Origin, run, req.Settings.Paths, req.Progress); err != nil {
			return err
		}
		manifest.Input.Start = manifest.Origin.Base
		manifest.Environment, err = s.Environment(ctx, run, manifest.Origin, req.Settings, req.Progress)
		return err
	})
}

// create is what a new run and a fork share. fill gives the run its repository and its environment.
func (s *Service) create(ctx context.Context, m *store.Manifest, progress func(string), fill func(store.Run) error) (run store.Run, unlock func(), err error) {
	if err := s.chooseModels(ctx, m); err != nil {
		return run, nil, err
	}
	settings := m.Input.Settings
	progress(fmt.Sprintf("model: %s, %s protocol, window of %d tokens", settings.Model, m.Models[settings.Model].Protocol, m.Models[settings.Model].Window))
	progress("budget: " + describeBudget(settings.Budget))
	if err := disk.Require(s.Home.Dir, MinFreeToStart); err != nil {
		return run, nil, err
	}
	if err := s.checkIndex(ctx); err != nil {
		return run, nil, err
	}
	s.sweep(ctx)
	// The engine starts while the repository is copied. An error comes again below.
	go func() { _, _ = s.Engine(ctx) }()
	if run, err = s.Home.NewRun(); err != nil {
		return run, nil, err
	}
	release, err := run.Lock()
	if err != nil {
		return run, nil, err
	}
	defer func() {
		if disk.IsFull(err) {
			err = fmt.Errorf("the disk is full: %w\n  %s", err, disk.Remedy)
		}
		if err != nil {
			release()
			_ = run.Remove()
		}
	}()
	if err := fill(run); err != nil {
		return run, nil, err
	}
	progress("sandbox: " + m.Environment.Describe())
	conn, err := s.Engine(ctx)
	if err != nil {
		return run, nil, err
	}
	m.Created, m.Cluster = time.Now().UTC(), engine.Cluster(s.Getenv)
	in := &m.Input
	in.Version, in.Run, in.Searchable, in.SignerKey = contract.Version, run.ID, conn.Searchable(ctx), s.Home.PublicKey()
	in.Task.Repo, in.Task.Title, in.Task.Sandbox = m.Origin.Root, title(m.Issue), m.Environment.Describe()
	return run, release, run.Publish(*m)
}

// checkIndex finds a shared index that cannot be reached.
func (s *Service) checkIndex(ctx context.Context) error {
	if s.Getenv("HYDRA_DATABASE_URL") == "" {
		return nil
	}
	index, err := retrieval.OpenEnv(ctx, s.Home.Cache("index"), s.Getenv)
	if err != nil {
		return err
	}
	return index.Close()
}

func (s *Service) chooseModels(ctx context.Context, m *store.Manifest) (err error) {
	settings := &m.Input.Settings
	if settings.Model == "" {
		if settings.Model, err = model.Default(ctx, s.Getenv); err != nil {
			return err
		}
	}
	if err := config.SettleCost(settings); err != nil {
		return err
	}
	m.Models = map[string]store.ModelFacts{}
	for _, name := range []string{settings.Model, settings.Escalate} {
		if name == "" {
			continue
		}
		info, err := s.CheckModel(ctx, name)
		if err != nil {
			return err
		}
		facts := store.ModelFacts{Protocol: contract.ProtocolText, Window: cmp.Or(settings.Window, info.Window)}
		if info.Tools {
			facts.Protocol = contract.ProtocolTools
		}
		facts.Protocol, facts.MaxOutput = cmp.Or(settings.Protocol, facts.Protocol), min(info.MaxOutput, facts.Window/4)
		m.Models[name] = facts
	}
	return nil
}

// CheckModel proves, without spending a token, that a model can be called.
func (s *Service) CheckModel(ctx context.Context, name string) (model.Info, error) {
	client, err := agent.Connect(name, s.Getenv)
	if err != nil {
		return model.Info{}, err
	}
	return client.Check(ctx)
}

// Environment chooses a sandbox for the copy that a run's folder holds, and proves that it starts.
func (s *Service) Environment(ctx context.Context, run store.Run, origin workspace.Origin, settings contract.Settings, progress func(string)) (env environment.Environment, err error) {
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return env, err
	}
	defer repo.Close()
	rules, err := repo.Rules(origin.Base.Tree, nil)
	if err != nil {
		return env, err
	}
	uid, gid := sandbox.HostUser()
	folder, err := repo.Checkout(run.WorkDir(), origin.Base.Tree, rules, workspace.Owner{UID: uid, GID: gid})
	if err != nil {
		return env, err
	}
	env, err = environment.Prepare(ctx, environment.Options{
		Backend: settings.Sandbox, Image: settings.Image, BaseImage: s.Getenv("HYDRA_BASE_IMAGE"), ImageRepository: s.Getenv("HYDRA_IMAGE_REPOSITORY"),
		Repo: origin.Root, Dir: folder.Dir(), CacheDir: s.Home.Cache("environments"),
		Limits: sandbox.Limits{Memory: settings.Memory}, Owner: sandbox.Owner{Home: s.Home.ID, Run: run.ID}, Progress: progress,
		Setup: settings.Setup, Build: settings.Build, Env: settings.Env, Services: settings.Services,
		SystemPackages: settings.SystemPackages, Offline: settings.Offline, RegistryCredentials: settings.RegistryCredentials,
		Secrets: settings.Secrets, Warm: settings.Warm,
	})
	return env, errors.Join(err, folder.Remove())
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
	return agent.OneLine(strings.TrimLeft(first, "# "))
}
