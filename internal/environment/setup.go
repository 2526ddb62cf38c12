package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"hydranet/internal/disk"
	"hydranet/internal/sandbox"
)

const (
	// depsDir holds what set-up installs outside the workspace. Only set-up may write there.
	depsDir = "/opt/project"
	// downloadsDir is set-up's scratch. It is on disk, since /tmp counts as memory.
	downloadsDir = "/opt/downloads"
	setupTimeout = 45 * time.Minute
)

// plan is a set-up: what to run, and what later sandboxes need in order to find its results.
type plan struct {
	// summary is the script as the user is told of it.
	summary, script string
	path, env       []string
	// network is false for a set-up that only warms a cache.
	network bool
	// before runs ahead of each test run.
	before []string
}

// plan decides what to install. Its script is empty if nothing is needed.
func (p preparation) plan(env Environment) plan {
	steps := p.project.install
	switch {
	case p.Setup != "":
		steps = []string{p.Setup}
	case p.Image != "" && !p.App || p.alreadyInstalled(env):
		return plan{}
	case len(steps) == 0 && env.lacksPytest:
		steps = []string{"pip install pytest"}
	case len(steps) == 0 && p.project.Language != Go:
		return plan{}
	}
	planned := plan{summary: strings.Join(steps, " && "), path: []string{depsDir + "/bin"}, network: len(steps) > 0}
	switch p.project.Language {
	case Python:
		steps = slices.Concat([]string{makeVenv}, steps, []string{ensurePytest})
		planned.path, planned.env = append(planned.path, venvDir+"/bin"), []string{"VIRTUAL_ENV=" + venvDir, "UV_PROJECT_ENVIRONMENT=" + venvDir, "UV_NO_SYNC=1"}
	case Go:
		planned.env = []string{"GOMODCACHE=" + depsDir + "/modules"}
		// A fresh sandbox would compile the standard library and every dependency again. Go's cache goes by
		// content, so one from the base tree is right for any patch.
		steps = append(slices.Clone(steps), "(export GOCACHE="+depsDir+`/compiled GOFLAGS="$GOFLAGS -count=1 -exec=true"; `+p.project.Suite+") >/dev/null || true")
		planned.before = []string{"mkdir -p ~/.cache; [ -d ~/.cache/go-build ] || cp -Rs " + depsDir + "/compiled ~/.cache/go-build || true"}
	case Node:
		// pnpm would otherwise fetch the pinned version of itself, where there is no network.
		if strings.Contains(planned.summary, "pnpm") {
			planned.env = []string{"npm_config_manage_package_manager_versions=false"}
		}
	}
	planned.script = "set -e\nunset PYTHONPATH\n" + strings.Join(steps, "\n")
	return planned
}

// alreadyInstalled reports whether the sandbox shows dependencies that the user has installed.
func (p preparation) alreadyInstalled(env Environment) bool {
	if p.project.Language == Node {
		return slices.Contains(env.mounted(), "node_modules")
	}
	return p.project.Language == Python && env.Backend == sandbox.BackendBubblewrap && (p.installed.venv != "" || p.usesHostVenv())
}

// steersInstallers matches those of the user's variables that make a cached set-up stale.
var steersInstallers = regexp.MustCompile(`(?i)^(PIP|UV|POETRY|SETUPTOOLS|NPM|PNPM|YARN|NODE|CGO|CMAKE)_|^(GO[A-Z]+|CC|CXX|\w*FLAGS)$`)

// setUp adds the project's dependencies to env, from the cache or by installing them.
func (p preparation) setUp(ctx context.Context, env Environment, planned plan) (Environment, error) {
	if p.CacheDir == "" {
		return env, errors.New("there is no folder to keep dependencies in\n  set HYDRA_HOME")
	}
	env.Path, env.Env = slices.Concat(planned.path, env.Path), slices.Concat(env.Env, planned.env)
	steering := slices.DeleteFunc(slices.Clone(env.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(p.Env, pair) && !steersInstallers.MatchString(name) && !strings.Contains(planned.script, name)
	})
	key := digest(p.Repo+p.Project, env.Backend, env.Image, steering, env.Path, packageStamps(env), planned.script, p.project.lockDigest)
	cached := layer(filepath.Join(p.CacheDir, key))
	if err := os.MkdirAll(p.CacheDir, 0o700); err != nil {
		return env, err
	}
	// Runs that start together install once.
	lock := flock.New(string(cached) + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return env, err
	}
	if !exists(string(cached)) {
		switch {
		case !planned.network:
			p.notify("warming the build cache; this happens once")
		case p.Offline:
			return env, errors.New("the project's dependencies are not installed yet, which needs a network\n  run once without --offline")
		default:
			p.notify("installing dependencies, once for these lock files: %s", planned.summary)
		}
		if err := p.install(ctx, env, planned, cached); err != nil {
			return env, err
		}
	}
	return cached.addTo(env, p.Dir)
}

// install runs set-up on the base tree, in the only kind of sandbox that has a network.
func (p preparation) install(ctx context.Context, env Environment, planned plan, cached layer) (err error) {
	draft := layer(string(cached) + ".draft")
	if err := disk.RemoveAll(string(draft)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(string(draft))) }()
	downloads := filepath.Join(string(draft), "downloads")
	err = errors.Join(os.MkdirAll(draft.deps(), 0o755), os.Mkdir(downloads, 0o755), sandbox.Adopt(draft.deps()), sandbox.Adopt(downloads))
	if err != nil {
		return err
	}
	before, err := listPaths(p.Dir)
	if err != nil {
		return err
	}
	reach := findNetwork(p.RegistryCredentials)
	spec := env.spec(p.Dir, p.Owner)
	spec.Network = planned.network
	spec.Mounts = slices.Concat(spec.Mounts, reach.mounts, []sandbox.Mount{
		{Source: draft.deps(), Target: depsDir, Writable: true}, {Source: downloads, Target: downloadsDir, Writable: true},
	})
	spec.Env = slices.Concat(spec.Env, reach.env, []string{
		"TMPDIR=" + downloadsDir, "XDG_CACHE_HOME=" + downloadsDir, "npm_config_cache=" + downloadsDir + "/npm",
		"npm_config_prefix=" + depsDir, "npm_config_audit=false", "npm_config_fund=false", "PIP_DISABLE_PIP_VERSION_CHECK=1",
	})
	box, err := env.start(ctx, spec)
	if err != nil {
		return err
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: "exec 2>&1\n" + reach.script + planned.script, Timeout: setupTimeout, MaxOutput: 8 << 10})
	if err = errors.Join(err, box.Close()); err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return setupFailure(result)
	}
	if err := errors.Join(disk.RemoveAll(downloads), draft.collect(p.Dir, before)); err != nil {
		return fmt.Errorf("cannot keep what set-up installed: %w\n  check the free space in HYDRA_HOME", err)
	}
	// The layer gets its name last, so a crash leaves only a draft.
	return os.Rename(string(draft), string(cached))
}

func setupFailure(result sandbox.Result) error {
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	output := "    " + strings.Join(lines[max(0, len(lines)-12):], "\n    ")
	switch {
	case result.OutOfMemory:
		return errors.New("set-up ran out of memory\n  raise --memory")
	case result.TimedOut:
		return fmt.Errorf("set-up did not finish in %s\n  give a quicker command with --setup; its last output:\n%s", setupTimeout, output)
	default:
		return fmt.Errorf("set-up failed with exit code %d\n  give a command that works with --setup, or list what it lacks in "+
			"system_packages; its last output:\n%s", result.ExitCode, output)
	}
}
