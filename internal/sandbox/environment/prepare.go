package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/cache"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/egress"
)

// Options are the inputs of Prepare.
type Options struct {
	// Backend is "docker", "bubblewrap", or empty to choose.
	Backend string
	// Image is the user's own image. It implies Docker.
	Image string
	// BaseImage replaces the FROM of hydra's own images, for hosts that cannot reach the public one.
	BaseImage string
	// ImageRepository is where hydra's own images are pulled from. Without one they are built.
	ImageRepository string
	// Repo is the user's checkout. It is only read, for the dependencies that are installed in it.
	Repo string
	// Project names the repository where there is no checkout, so that no two share what set-up wrote.
	Project string
	// Package is the folder of the repository that the user named. It is empty for the root.
	Package string
	// Committed is when the base was committed, in seconds since 1970, or 0.
	Committed int64
	// Dir is a disposable folder that holds the base tree. Prepare may change its owner and its content.
	Dir      string
	CacheDir string
	// Holds gets the entries of the cache that the environment needs. It may be nil.
	Holds  *cache.Holds
	Limits sandbox.Limits
	Owner  sandbox.Owner

	// Setup replaces the detected command that installs the dependencies.
	Setup string
	// Commands are the user's own test commands. The tools that they call are installed too.
	Commands []string
	// Build replaces the detected builds. It runs before each test run, after Services have been started afresh.
	Build    string
	Services []string
	// Env holds plain NAME=value pairs. They are stored with the run.
	Env []string
	// Secrets name variables of this process that commands get, though not set-up. Only the names are stored.
	Secrets []string
	// Warm is how many sandboxes a run keeps started ahead of need.
	Warm int
	// SystemPackages are Debian packages.
	SystemPackages []string
	// App adds a desktop, which implies Docker. The dependencies are then installed in any image, and must be.
	App bool
	// Offline forbids all use of the network. What was installed earlier is still used.
	Offline bool
	// AllowHosts are the places on the user's machine or network that set-up may reach beside the registries.
	AllowHosts []string
	// RegistryCredentials lets set-up, and so the repository's install scripts, see the user's registry passwords.
	RegistryCredentials bool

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
		return fault.New("there is no sandbox called %q", o.Backend).Remedy("use {sandbox} docker or {sandbox} bubblewrap")
	case o.Backend == sandbox.BackendBubblewrap && o.Image != "":
		return fault.New("bubblewrap cannot run the image %s", o.Image).Remedy("drop {image}, or use {sandbox} docker")
	case o.Backend == sandbox.BackendBubblewrap && o.App:
		return errAppNeedsDocker
	case o.Limits.Memory != 0 && o.Limits.Memory < 16<<20:
		return fault.New("no sandbox can start in %d bytes of memory", o.Limits.Memory).Remedy("give {memory} at least 16m")
	case o.Limits.Disk != 0 && o.Limits.Disk < 1<<20:
		return fault.New("no sandbox can work in %d bytes of disk", o.Limits.Disk).Remedy("give {disk} at least 1m")
	}
	for _, name := range o.SystemPackages {
		if !packageName.MatchString(name) {
			return fault.New("%q is not the name of a Debian package", name).Remedy("list one name per entry of system_packages, such as libpq-dev")
		}
	}
	for _, text := range o.Services {
		if _, err := parseService(text); err != nil {
			return err
		}
	}
	_, err := secretEnv(o.Secrets)
	return cmp.Or(err, sandbox.CheckEnv(o.Env), egress.CheckAllowed(o.AllowHosts))
}

// Prepare makes the project's environment and proves that a sandbox starts in it.
func Prepare(ctx context.Context, o Options) (Environment, error) {
	if err := o.validate(); err != nil {
		return Environment{}, err
	}
	root, err := os.OpenRoot(o.Dir)
	if err != nil {
		return Environment{}, fault.New("cannot open the copy of the project: %w", err).Remedy("check that HYDRA_HOME is writable")
	}
	defer root.Close()
	if err := sandbox.Adopt(o.Dir); err != nil {
		return Environment{}, err
	}
	p := preparation{Options: o, tree: lang.Scan(root.FS(), o.Package)}
	if p.projects = findProjects(p.tree); p.projects[0].Language != "" {
		o.notify("detected %s", describe(p.projects))
	}
	if o.Repo != "" {
		if p.Repo, err = filepath.Abs(o.Repo); err != nil {
			return Environment{}, err
		}
	}
	checkout := p.Repo
	if o.Setup != "" {
		checkout = "" // the user's command replaces what is installed there
	}
	p.parts = divide(p.tree, p.projects, checkout, o.App)
	env, err := p.choose(ctx)
	if err != nil {
		return Environment{}, err
	}
	return p.complete(ctx, env)
}

// complete installs and builds what the projects need, and adds what only test runs need.
func (p preparation) complete(ctx context.Context, env Environment) (Environment, error) {
	if err := p.Holds.Add(env.CopiesDir); err != nil {
		return Environment{}, err
	}
	var before []string
	if planned := p.plan(env); len(planned.steps) > 0 {
		installed, err := p.setUp(ctx, env, planned)
		switch {
		case err == nil:
			env, before = installed, planned.before
		case p.Setup != "" || p.App && !p.Offline || ctx.Err() != nil:
			return Environment{}, err
		default:
			env.SetupFailure = err.Error()
		}
	}
	if p.Build == "" {
		built, rebuild, err := p.withBuilds(ctx, env)
		if err != nil {
			return Environment{}, err
		}
		if env = built; rebuild != "" {
			before = append(before, rebuild)
		}
	}
	if env.SetupFailure != "" {
		// The steps were only a guess, and the baseline will show whether the tests can do without them.
		p.notify("going on, though %s", env.SetupFailure)
	}
	p.warnOfVersions(env)
	// The user's variables come last, so that they can override a service's.
	env.Env, env.Build = slices.Concat(env.Env, p.testEnv(before), p.Env), p.Build
	env.Secrets = p.Secrets
	env.ID = digest(env, packageStamps(env))
	env.Warm = p.Warm
	return env, nil
}

// preparation is one call of Prepare.
type preparation struct {
	Options
	tree     lang.Tree
	projects []lang.Project
	parts    []part
}

// choose takes the back end that the options imply. Otherwise it prefers Docker, unless only the host has what the project needs.
func (p preparation) choose(ctx context.Context) (Environment, error) {
	switch {
	case p.Backend == sandbox.BackendBubblewrap:
		return p.onHost(ctx)
	case p.Backend == sandbox.BackendDocker || p.Image != "" || p.App:
		return p.inDocker(ctx)
	}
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
	cause, _ := fault.Split(dockerErr)
	p.notify("using bubblewrap, since %s", cause)
	return env, nil
}

// needsHost says why the host would run the project's tests better than an image, or returns "".
func (p preparation) needsHost() string {
	if p.Setup != "" {
		return ""
	}
	for _, each := range p.parts {
		if each.machine.Reason != "" {
			return each.machine.Reason
		}
	}
	if main := p.projects[0]; main.Language == "" && main.Suite != "" {
		return "hydra has no image for this kind of project"
	}
	return ""
}

func neither(dockerErr, hostErr error) error {
	dockerCause, dockerRemedy := fault.Split(dockerErr)
	hostCause, hostRemedy := fault.Split(hostErr)
	return fault.New("no sandbox is available: %s, and %s", dockerCause, hostCause).Remedy("%s, or %s", dockerRemedy, hostRemedy)
}

func (p preparation) base(backend string) Environment {
	env := Environment{Version: version, Backend: backend, Limits: p.Limits, Env: slices.Clone(gitEnv)}
	if p.CacheDir != "" {
		env.CopiesDir = filepath.Join(p.CacheDir, cache.Copies, digest(p.Repo+p.Project))
	}
	for _, each := range p.parts {
		path, variables := each.ExposeSources(p.tree, each.projects)
		env.Path, env.Env = append(env.Path, path...), append(env.Env, variables...)
		env.Packages = append(env.Packages, inWorkspace(p.Repo, each.machine.Packages)...)
	}
	env.Env = append(env.Env, p.Env...)
	return env
}

// gitEnv lets git work on the throwaway repository whoever owns it.
var gitEnv = []string{
	"GIT_AUTHOR_NAME=hydra", "GIT_AUTHOR_EMAIL=hydra@localhost",
	"GIT_COMMITTER_NAME=hydra", "GIT_COMMITTER_EMAIL=hydra@localhost",
	"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=" + sandbox.Workspace,
}

func (p preparation) inDocker(ctx context.Context) (Environment, error) {
	if err := p.Holds.Add(imagesBeside(p.CacheDir)); err != nil {
		return Environment{}, err
	}
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return Environment{}, err
	}
	defer docker.Close()
	env := p.base(sandbox.BackendDocker)
	if env.ImageName, env.Image, err = p.image(ctx, docker); err != nil {
		return Environment{}, err
	}
	if p.App {
		if env.Image, err = p.withDesktop(ctx, docker, env.Image); err != nil {
			return Environment{}, err
		}
	}
	if packages := append(p.toolchainPackages(), p.packages()...); len(packages) > 0 {
		if env.Image, err = p.withPackages(ctx, docker, env.Image, packages); err != nil {
			return Environment{}, err
		}
	}
	if (p.Image == "" || p.App) && !p.Offline {
		env.Packages = nil // the checkout's packages may hold code that was compiled for another system
	}
	return p.check(ctx, env)
}

func (p preparation) onHost(ctx context.Context) (Environment, error) {
	if lacking := lackingOnHost(ctx, p.SystemPackages); len(lacking) > 0 {
		return Environment{}, lacks(sandbox.BackendBubblewrap, lacking)
	}
	env, err := p.check(ctx, p.withHostTools(nil))
	if better := p.betterRuntimes(env); err == nil && len(better) > 0 {
		return p.check(ctx, p.withHostTools(better))
	}
	return env, err
}

// withHostTools returns an environment with the user's toolchains. The folders in first go ahead of their PATH.
func (p preparation) withHostTools(first []string) Environment {
	env := p.base(sandbox.BackendBubblewrap)
	tools := findToolchains(p.Repo, p.parts, first, []string{p.Repo, p.Dir, p.CacheDir})
	env.Mounts, env.Path, env.Env = tools.mounts, append(env.Path, tools.path...), append(env.Env, tools.env...)
	if p.Repo != "" {
		// Editable installs and scripts' first lines name the checkout. Inside, that name means the workspace.
		env.Aliases = slices.Compact([]string{p.Repo, resolve(p.Repo)})
	}
	return env
}

// check starts a sandbox and asks it what it has.
func (p preparation) check(ctx context.Context, env Environment) (Environment, error) {
	if len(env.Packages) > 0 && env.CopiesDir == "" {
		return env, errNoCache
	}
	box, err := env.startBackend(ctx, env.spec(p.Dir, p.Owner))
	if err != nil {
		return Environment{}, err
	}
	env, err = p.probe(ctx, box, env)
	result, failure := box.Exec(ctx, sandbox.Command{Script: p.lackScript(), MaxOutput: 1 << 10})
	if lacking := strings.Fields(result.Stdout); len(lacking) > 0 {
		failure = lacks(env.Backend, lacking)
	}
	return env, errors.Join(cmp.Or(err, failure), box.Close())
}

// lackingOnHost returns the packages that dpkg does not list as installed. Without dpkg nothing can be told.
func lackingOnHost(ctx context.Context, packages []string) []string {
	return slices.DeleteFunc(slices.Clone(packages), func(name string) bool {
		status, err := exec.CommandContext(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status}", name).Output()
		return errors.Is(err, exec.ErrNotFound) || strings.HasPrefix(string(status), "installed")
	})
}

func lacks(backend string, packages []string) error {
	list := strings.Join(packages, " ")
	if backend == sandbox.BackendDocker {
		return fault.New("the image lacks %s", list).Remedy("add that to system_packages")
	}
	return fault.New("this machine lacks %s, which bubblewrap cannot add", list).Remedy("install it (apt install %s)", list)
}
