package environment

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

// plan is a whole set-up: the steps of all languages in order, and what later sandboxes need in order to find the results.
type plan struct {
	steps     []lang.Step
	path, env []string
	// before runs ahead of each test run.
	before []string
	// caches and goesByTime are as in lang.Install.
	caches     []string
	goesByTime bool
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
	planned := plan{path: []string{lang.ToolsDir}}
	var first, steps, last []lang.Step
	for _, each := range p.inUse() {
		install := each.PlanInstall(p.site(env, each))
		first, steps, last = append(first, install.First...), append(steps, install.Steps...), append(last, install.Last...)
		planned.path, planned.env = append(planned.path, install.Path...), append(planned.env, install.Env...)
		planned.caches, planned.goesByTime = append(planned.caches, install.Caches...), planned.goesByTime || install.GoesByTime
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

// steering returns the variables that installers and compilers read: all but some of the user's.
func (p preparation) steering(env Environment) []string {
	return slices.DeleteFunc(slices.Clone(env.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(p.Env, pair) && !steersCompilers.MatchString(name) &&
			!slices.ContainsFunc(p.parts, func(each part) bool { return each.Traits().Steering.MatchString(name) })
	})
}

// setUp adds the project's dependencies to env, from the cache or by installing them. Steps that fail are told in
// SetupFailure, and what the others installed is kept.
//
// A cached set-up is named by how it was run and by the fingerprint of what it read in the tree.
func (p preparation) setUp(ctx context.Context, env Environment, planned plan) (Environment, error) {
	env.Path, env.Env = slices.Concat(planned.path, env.Path), slices.Concat(env.Env, planned.env)
	reach := p.network()
	whole := digest(p.Repo+p.Project, env.Backend, env.Image, p.steering(env), env.Path, packageStamps(env), planned.steps, p.AllowHosts, Options{}.network().Env)
	// A failure that would only repeat itself is remembered for the day, unless the user changes what may have caused it.
	partial := digest(whole, p.RegistryCredentials, p.Limits, time.Now().Format(time.DateOnly))
	var scripts string
	for _, step := range planned.steps {
		scripts += step.Script + "\n"
	}
	name := func(run string, read reads) string { return run + "-" + read.fingerprint(p.tree.FS, scripts, p.Env) }
	find := func() string { return cmp.Or(p.findSetUp(whole, name), p.findSetUp(partial, name)) }
	cached, found, err := p.cachedLayer(ctx, whole, find, func(draft layer) (string, error) {
		switch {
		case !planned.needsNetwork():
			p.notify("warming the build cache; this happens once")
		case p.Offline:
			return "", fault.New("the project's dependencies are not installed yet, which needs a network").Remedy("run once without {offline}")
		default:
			p.notify("installing dependencies, once for these lock files: %s", planned.summary())
		}
		switch found, err := p.install(ctx, env, planned, reach, draft); {
		case found.Failure == "":
			return name(whole, found.Read), err
		case transientFailure.MatchString(found.Failure):
			return digest(rand.Text()), err
		default:
			return name(partial, found.Read), err
		}
	})
	if err != nil {
		return env, err
	}
	env.Tools, env.SetupFailure = found.Tools, found.Failure
	if planned.goesByTime {
		env.BuiltFrom = cached.sources()
	}
	return cached.addTo(env, found, lang.DepsDir, p.Dir), nil
}

// findSetUp returns the name of a cached set-up that was run in the given way, and would read the same today.
func (p preparation) findSetUp(run string, name func(run string, read reads) string) string {
	entries, _ := os.ReadDir(p.CacheDir)
	tried := map[string]bool{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), run+"-") {
			continue
		}
		if _, found, err := p.layer(entry.Name()).read(); err == nil && !tried[digest(found.Read)] {
			tried[digest(found.Read)] = true
			if today := name(run, found.Read); exists(string(p.layer(today))) {
				return today
			}
		}
	}
	return ""
}

// transientFailure matches the output of a step that may well work when it is tried again.
var transientFailure = regexp.MustCompile(`(?i)\bE(CONN\w+|TIMEDOUT|NOTFOUND|AI_AGAIN|NOSPC|40[13]|429|50\d)\b|connection|timed out|timeout|dial tcp|` +
	`name resolution|no space left|unauthorized|forbidden|too many requests|bad gateway|unavailable|certificate|--allow-host|from versions: none`)
