package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/sandbox"
)

// Options are the inputs of Prepare.
type Options struct {
	// Backend is "docker", "bubblewrap", or empty to choose.
	Backend string
	// Image is the user's own image. It implies Docker.
	Image string
	// BaseImage replaces the FROM of hydra's own images, for hosts that cannot reach the public one.
	BaseImage string
	// Repo is the user's checkout. It is only read, for its .venv and node_modules.
	Repo string
	// Dir is a disposable folder that holds the base tree. Prepare may change its owner and its content.
	Dir      string
	CacheDir string
	Limits   sandbox.Limits
	Owner    sandbox.Owner
	// Progress receives notices for the user, a line at a time. It may be nil.
	Progress func(string)
}

func (o Options) notify(format string, args ...any) {
	if o.Progress != nil {
		o.Progress(fmt.Sprintf(format, args...))
	}
}

func (o Options) validate() error {
	switch {
	case o.Backend != "" && o.Backend != sandbox.BackendDocker && o.Backend != sandbox.BackendBubblewrap:
		return fmt.Errorf("there is no sandbox called %q\n  use --sandbox docker or --sandbox bubblewrap", o.Backend)
	case o.Backend == sandbox.BackendBubblewrap && o.Image != "":
		return fmt.Errorf("bubblewrap cannot run the image %s\n  drop --image, or use --sandbox docker", o.Image)
	case o.Limits.Memory != 0 && o.Limits.Memory < 16<<20:
		return fmt.Errorf("no sandbox can start in %d bytes of memory\n  give --memory at least 16m", o.Limits.Memory)
	}
	return nil
}

// Prepare makes the project's environment and proves that a sandbox starts in it.
func Prepare(ctx context.Context, o Options) (Environment, error) {
	if err := o.validate(); err != nil {
		return Environment{}, err
	}
	root, err := os.OpenRoot(o.Dir)
	if err != nil {
		return Environment{}, fmt.Errorf("cannot open the copy of the project: %w\n  check that HYDRA_HOME is writable", err)
	}
	defer root.Close()
	if err := sandbox.Adopt(o.Dir); err != nil {
		return Environment{}, err
	}
	p := preparation{Options: o, project: Detect(root.FS())}
	if o.Repo != "" {
		if p.Repo, err = filepath.Abs(o.Repo); err != nil {
			return Environment{}, err
		}
		p.installed = findInstalled(p.Repo, p.project)
	}
	switch {
	case o.Backend == sandbox.BackendBubblewrap:
		return p.onHost(ctx)
	case o.Backend == sandbox.BackendDocker || o.Image != "":
		return p.inDocker(ctx)
	default:
		return p.choose(ctx)
	}
}

// preparation is one call of Prepare.
type preparation struct {
	Options
	project   Project
	installed installed
}

// choose prefers Docker, unless only the host has what the project needs.
func (p preparation) choose(ctx context.Context) (Environment, error) {
	docker, noEngine := sandbox.NewDocker(ctx)
	if noEngine != nil {
		env, err := p.onHost(ctx)
		if err != nil && ctx.Err() == nil {
			return env, neither(noEngine, err)
		}
		return env, err
	}
	_ = docker.Close()
	if reason := p.needsHost(); reason != "" {
		if env, err := p.onHost(ctx); err == nil {
			p.notify("using bubblewrap, since %s", reason)
			return env, nil
		}
	}
	env, dockerErr := p.inDocker(ctx)
	if dockerErr == nil || ctx.Err() != nil {
		return env, dockerErr
	}
	env, err := p.onHost(ctx)
	if err != nil {
		return env, neither(dockerErr, err)
	}
	cause, _ := split(dockerErr)
	p.notify("using bubblewrap, since %s", cause)
	return env, nil
}

// needsHost says why hydra's image could not run the project's tests, or returns "".
func (p preparation) needsHost() string {
	switch {
	case p.project.Language != Python && p.project.Language != "":
		return "hydra's Docker image has no " + string(p.project.Language)
	case p.installed.venv != "" || (p.project.Language == Python && os.Getenv("VIRTUAL_ENV") != ""):
		return "the project's virtual environment works only with this machine's Python"
	default:
		return ""
	}
}

// split takes an error apart into its cause and its remedy.
func split(err error) (cause, remedy string) {
	cause, remedy, _ = strings.Cut(err.Error(), "\n")
	return cause, strings.TrimSpace(remedy)
}

func neither(dockerErr, hostErr error) error {
	dockerCause, dockerRemedy := split(dockerErr)
	hostCause, hostRemedy := split(hostErr)
	return fmt.Errorf("no sandbox is available: %s, and %s\n  %s, or %s", dockerCause, hostCause, dockerRemedy, hostRemedy)
}

func (p preparation) base(backend string) Environment {
	return Environment{
		Version: version, Backend: backend, Limits: p.Limits,
		Env:    slices.Concat(gitEnv, p.project.env()),
		Mounts: p.installed.nodeMounts(p.Repo),
		Path:   p.project.path(),
	}
}

// gitEnv lets git work on the throwaway repository whoever owns it.
var gitEnv = []string{
	"GIT_AUTHOR_NAME=hydra", "GIT_AUTHOR_EMAIL=hydra@localhost",
	"GIT_COMMITTER_NAME=hydra", "GIT_COMMITTER_EMAIL=hydra@localhost",
	"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=" + sandbox.Workspace,
}

func (p preparation) inDocker(ctx context.Context) (Environment, error) {
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return Environment{}, err
	}
	defer docker.Close()
	env := p.base(sandbox.BackendDocker)
	if env.ImageName, env.Image, err = p.image(ctx, docker); err != nil {
		return Environment{}, err
	}
	return p.check(ctx, env)
}

func (p preparation) onHost(ctx context.Context) (Environment, error) {
	env := p.base(sandbox.BackendBubblewrap)
	tools := findToolchains(p.Repo, p.installed.venv, p.project, []string{p.Repo, p.Dir, p.CacheDir})
	env.Mounts = append(tools.mounts, env.Mounts...)
	env.Path = append(env.Path, tools.path...)
	env.Env = append(env.Env, tools.env...)
	if p.Repo != "" {
		// Editable installs and scripts' first lines name the checkout. Inside, that name means the workspace.
		env.Aliases = []string{p.Repo}
		if resolved, err := filepath.EvalSymlinks(p.Repo); err == nil && resolved != p.Repo {
			env.Aliases = append(env.Aliases, resolved)
		}
	}
	return p.check(ctx, env)
}

// check starts a sandbox, asks it for its runtime, and completes the environment.
func (p preparation) check(ctx context.Context, env Environment) (Environment, error) {
	box, err := env.Start(ctx, p.Dir, p.Owner)
	if err != nil {
		return Environment{}, err
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: p.project.Language.versionScript(), MaxOutput: 1 << 10})
	if err = errors.Join(err, box.Close()); err != nil {
		return Environment{}, err
	}
	if line, _, _ := strings.Cut(strings.TrimSpace(result.Stdout), "\n"); result.ExitCode == 0 && line != "" {
		env.Tools = []string{line}
	}
	env.ID = digest(env, packageStamps(env))
	return env, nil
}
