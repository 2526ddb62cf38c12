package environment

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/disk"
	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

const setupTimeout = 45 * time.Minute

// plan is a whole set-up: the steps of all languages in order, and what later sandboxes need in order to find the results.
type plan struct {
	steps             []lang.Step
	inputs, path, env []string
	// before runs ahead of each test run.
	before []string
}

// site describes to a language what its plans are for.
func (p preparation) site(env Environment, each part) lang.Site {
	version, probed, _ := strings.Cut(env.probed[each.Name()], "\n")
	s := lang.Site{
		Tree: p.tree, Projects: each.projects, Commands: p.Commands, Custom: p.Setup != "", Committed: p.Committed,
		Version: strings.TrimPrefix(version, each.Name()+" "), Probed: probed,
	}
	if env.Backend == sandbox.BackendBubblewrap || len(each.machine.Packages) > 0 && len(env.Packages) > 0 {
		s.Machine = each.machine
	}
	return s
}

// plan decides what to install. It has no steps if nothing is needed.
func (p preparation) plan(env Environment) plan {
	if p.Image != "" && !p.App && p.Setup == "" {
		return plan{}
	}
	planned := plan{path: []string{lang.ToolsDir}, inputs: p.tree.NamedBy(".", p.Setup)}
	var first, steps, last []lang.Step
	for _, each := range p.inUse() {
		install := each.PlanInstall(p.site(env, each))
		first, steps, last = append(first, install.First...), append(steps, install.Steps...), append(last, install.Last...)
		planned.inputs, planned.path, planned.env = append(planned.inputs, install.Inputs...), append(planned.path, install.Path...), append(planned.env, install.Env...)
		if install.BeforeTests != "" {
			planned.before = append(planned.before, install.BeforeTests)
		}
	}
	if p.Setup != "" {
		steps = []lang.Step{{Summary: p.Setup, Script: p.Setup}}
	}
	planned.steps = slices.Concat(first, steps, last)
	return planned
}

func (planned plan) needsNetwork() bool {
	return slices.ContainsFunc(planned.steps, func(step lang.Step) bool { return !step.Offline })
}

func (planned plan) summary() string {
	var summaries []string
	for _, step := range planned.steps {
		if step.Summary != "" {
			summaries = append(summaries, brief(step.Summary))
		}
	}
	return strings.Join(summaries, "; ")
}

var steersCompilers = regexp.MustCompile(`^(CMAKE_\w*|CC|CXX|\w*FLAGS)$`)

// steering returns the variables that make a cached set-up stale: all but those of the user's that no installer reads.
func (p preparation) steering(env Environment, planned plan) []string {
	return slices.DeleteFunc(slices.Clone(env.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(p.Env, pair) && !steersCompilers.MatchString(name) &&
			!slices.ContainsFunc(p.parts, func(each part) bool { return each.Traits().Steering.MatchString(name) }) &&
			!slices.ContainsFunc(planned.steps, func(step lang.Step) bool { return strings.Contains(step.Script, name) })
	})
}

// setUp adds the project's dependencies to env, from the cache or by installing them. Steps that fail are told in
// SetupFailure, and what the others installed is kept.
func (p preparation) setUp(ctx context.Context, env Environment, planned plan) (Environment, error) {
	env.Path, env.Env = slices.Concat(planned.path, env.Path), slices.Concat(env.Env, planned.env)
	reach := findNetwork(p.parts, p.RegistryCredentials)
	whole := digest(p.Repo+p.Project, env.Backend, env.Image, p.steering(env, planned), env.Path, packageStamps(env), planned.steps, inputsDigest(p.tree, planned.inputs))
	// A failure that would only repeat itself is remembered for the day, unless the user changes what may have caused it.
	partial := digest(whole, p.RegistryCredentials, findNetwork(p.parts, false).env, p.Limits, time.Now().Format(time.DateOnly))
	cached, found, err := p.cachedLayer(ctx, []string{whole, partial}, func(draft layer) (string, error) {
		switch {
		case !planned.needsNetwork():
			p.notify("warming the build cache; this happens once")
		case p.Offline:
			return "", errors.New("the project's dependencies are not installed yet, which needs a network\n  run once without --offline")
		default:
			p.notify("installing dependencies, once for these lock files: %s", planned.summary())
		}
		switch failure, err := p.install(ctx, env, planned, reach, draft); {
		case failure == "":
			return whole, err
		case passingTrouble.MatchString(failure):
			return digest(rand.Text()), err
		default:
			return partial, err
		}
	})
	if err != nil {
		return env, err
	}
	env.Tools, env.SetupFailure = found.Tools, found.Failure
	return cached.addTo(env, found, lang.DepsDir, p.Dir), nil
}

// passingTrouble matches the output of a step that may well work when it is tried again.
var passingTrouble = regexp.MustCompile(`(?i)\bE(CONN\w+|TIMEDOUT|NOTFOUND|AI_AGAIN|NOSPC|40[13]|429|50\d)\b|connection|timed out|timeout|dial tcp|` +
	`name resolution|no space left|unauthorized|forbidden|too many requests|bad gateway|unavailable|certificate|from versions: none`)

// install runs set-up on the base tree, in the only kind of sandbox that has a network. It returns what failed.
func (p preparation) install(ctx context.Context, env Environment, planned plan, reach network, draft layer) (failure string, err error) {
	downloads := filepath.Join(string(draft), "downloads")
	if err := errors.Join(os.Mkdir(downloads, 0o755), sandbox.Adopt(downloads)); err != nil {
		return "", err
	}
	spec := env.spec(draft.work(), p.Owner)
	spec.Network = planned.needsNetwork()
	spec.Mounts = slices.Concat(spec.Mounts, reach.mounts, []sandbox.Mount{
		{Source: draft.outside(), Target: lang.DepsDir, Writable: true}, {Source: downloads, Target: lang.DownloadsDir, Writable: true},
	})
	spec.Env = slices.Concat(spec.Env, reach.env, []string{"TMPDIR=" + lang.DownloadsDir, "XDG_CACHE_HOME=" + lang.DownloadsDir})
	box, err := env.start(ctx, spec)
	if err != nil {
		return "", err
	}
	failures, err := p.runSteps(ctx, box, "mkdir -p "+lang.ToolsDir+"\n"+reach.script, planned.steps)
	if err == nil {
		env, err = p.probe(ctx, box, env)
	}
	if err = errors.Join(err, box.Close(), disk.RemoveAll(downloads)); err != nil {
		return "", err
	}
	found, err := draft.added(p.Dir, env.mounted())
	found.Tools, found.Failure = env.Tools, strings.Join(failures, "\n")
	return found.Failure, cmp.Or(err, draft.keep(found))
}

// runSteps goes on after a detected step that fails, since the tests may do without it. The user's own command, and
// all that an app needs, must work.
func (p preparation) runSteps(ctx context.Context, box sandbox.Sandbox, prelude string, steps []lang.Step) (failures []string, err error) {
	for _, step := range steps {
		result, err := box.Exec(ctx, sandbox.Command{Script: "exec 2>&1\n" + prelude + "set -e\n" + step.Script, Timeout: setupTimeout, MaxOutput: 16 << 10})
		switch {
		case err != nil:
			return nil, err
		case result.ExitCode == 0:
		case p.Setup != "" && step.Script == p.Setup:
			return nil, stepFailure("set-up", "--setup", result)
		case p.App || result.Lost:
			return nil, stepFailure(stepName(step), "--setup", result)
		default:
			failures = append(failures, stepFailure(stepName(step), "--setup", result).Error())
		}
	}
	return failures, nil
}

func stepName(step lang.Step) string {
	return "set-up (" + brief(cmp.Or(step.Summary, step.Script)) + ")"
}

// brief returns the start of a command, on one line.
func brief(command string) string {
	line, _, _ := strings.Cut(command, "\n")
	if line = fmt.Sprintf("%.200s", line); line != command {
		line += " ..."
	}
	return line
}

// stepFailure describes how a step or a build failed. Flag is the option that replaces it.
func stepFailure(subject, flag string, result sandbox.Result) error {
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	output := "    " + strings.Join(lines[max(0, len(lines)-24):], "\n    ")
	switch {
	case result.OutOfMemory:
		return fmt.Errorf("%s ran out of memory\n  raise --memory", subject)
	case result.TimedOut:
		return fmt.Errorf("%s did not finish in %s\n  give a quicker command with %s; its last output:\n%s", subject, setupTimeout, flag, output)
	default:
		return fmt.Errorf("%s failed with exit code %d\n  give a command that works with %s, or list what it lacks in "+
			"system_packages; its last output:\n%s", subject, result.ExitCode, flag, output)
	}
}
