package executor

import (
	"cmp"
	"context"
	"errors"

	"hydranet/internal/cache"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
)

// Site is the machine that commands run on.
type Site struct {
	// HomeID marks the sandboxes, and CacheDir keeps what set-up installs.
	HomeID, CacheDir string
	Getenv           func(string) string
	// Node is set where the user's checkout is on another machine. Its Backend and Image apply to runs that name neither.
	Node           bool
	Backend, Image string
}

// Run names a run, and its folders.
type Run interface {
	Name() string
	RepoDir() string
	WorkDir() string
}

// Open returns the executor of a run whose folder holds its repository. Close it after use.
func (s Site) Open(run Run, origin workspace.Origin, env environment.Environment) (*Executor, error) {
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return nil, err
	}
	e := &Executor{Repo: repo, Origin: origin, Environment: env, Owner: sandbox.Owner{Home: s.HomeID, Run: run.Name()}, Dir: run.WorkDir()}
	if s.Node {
		e.Ancestors = func(string) error { return nil } // none, unless the caller knows where to get them
	}
	if e.Rules, err = repo.Rules(origin.Base.Tree, env.Layer()); err == nil {
		err = e.Holds.Add(env.Cached(s.CacheDir)...)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// Close ends every idle sandbox, and closes the repository.
func (e *Executor) Close() error {
	e.Release()
	e.Holds.Release()
	return e.Repo.Close()
}

// Prepare chooses a sandbox for the copy that a run's folder holds, sets it up, and proves that it starts.
// Commands are those that must work there, beside the test commands of the settings. What it takes from the cache is added to holds.
func (s Site) Prepare(ctx context.Context, holds *cache.Holds, run Run, origin workspace.Origin, settings contract.Settings, progress func(string), commands ...string) (env environment.Environment, err error) {
	e, err := s.Open(run, origin, env)
	if err != nil {
		return env, err
	}
	defer e.Close()
	uid, gid := sandbox.HostUser()
	folder, err := e.Repo.Checkout(e.Dir, origin.Base.Tree, e.Rules, workspace.Owner{UID: uid, GID: gid})
	if err != nil {
		return env, err
	}
	options := environment.Options{
		Backend: settings.Sandbox, Image: settings.Image, BaseImage: s.Getenv("HYDRA_BASE_IMAGE"), ImageRepository: s.Getenv("HYDRA_IMAGE_REPOSITORY"),
		Repo: origin.Root, Package: origin.Package, Committed: origin.Committed, Dir: folder.Dir(), CacheDir: s.CacheDir, Holds: holds,
		Limits: sandbox.Limits{Memory: settings.Memory, Disk: settings.Disk}, Owner: e.Owner, Progress: progress,
		Commands: append([]string{settings.Test, settings.Suite}, commands...),
		Setup:    settings.Setup, Build: settings.Build, Env: settings.Env, Services: settings.Services,
		SystemPackages: settings.SystemPackages, Offline: settings.Offline, AllowHosts: settings.AllowHosts, RegistryCredentials: settings.RegistryCredentials,
		Secrets: settings.Secrets, Warm: settings.Warm, App: settings.App.Mode != "",
	}
	if s.Node {
		options.Repo, options.Project = "", origin.Root
	}
	if options.Image == "" && (options.Backend == "" || options.Backend == s.Backend) {
		options.Backend, options.Image = s.Backend, s.Image
	}
	env, err = environment.Prepare(ctx, options)
	return env, errors.Join(err, folder.Remove())
}

// WithTool returns a run's environment with a tool, which it installs if this machine has yet to.
func (s Site) WithTool(ctx context.Context, holds *cache.Holds, run Run, env environment.Environment, tool environment.Tool, settings contract.Settings, progress func(string)) (environment.Environment, error) {
	return environment.WithTool(ctx, env, tool, environment.Options{
		Image: cmp.Or(settings.Image, s.Image), Dir: run.WorkDir(), CacheDir: s.CacheDir, Holds: holds, Owner: sandbox.Owner{Home: s.HomeID, Run: run.Name()}, Progress: progress,
		Offline: settings.Offline, AllowHosts: settings.AllowHosts, RegistryCredentials: settings.RegistryCredentials,
	})
}

// Start is Prepare and Open.
func (s Site) Start(ctx context.Context, run Run, origin workspace.Origin, settings contract.Settings, progress func(string), commands ...string) (*Executor, error) {
	var holds cache.Holds
	defer holds.Release()
	env, err := s.Prepare(ctx, &holds, run, origin, settings, progress, commands...)
	if err != nil {
		return nil, err
	}
	return s.Open(run, origin, env)
}

// RunOnce runs one command on the base, in the sandbox that a run would get. As tests do, it runs after the services and the build.
func (s Site) RunOnce(ctx context.Context, run Run, origin workspace.Origin, settings contract.Settings, command sandbox.Command, progress func(string)) (result sandbox.Result, err error) {
	e, err := s.Start(ctx, run, origin, settings, progress, command.Script)
	if err != nil {
		return result, err
	}
	defer e.Close()
	command.Script = e.Environment.BeforeTests(`code=$?; echo "hydra: a service or the build failed, so the command did not run" >&2; exit $code`) + command.Script
	err = e.WithSandbox(ctx, origin.Base.Tree, func(box sandbox.Sandbox, _ string) (err error) {
		result, err = box.Exec(ctx, command)
		return err
	})
	return result, err
}
