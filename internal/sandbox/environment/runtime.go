package environment

import (
	"context"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

// probe asks a sandbox which runtimes it has.
func (p preparation) probe(ctx context.Context, box sandbox.Sandbox, env Environment) (Environment, error) {
	env.Tools, env.probed = nil, map[string]string{}
	for _, each := range p.inUse() {
		result, err := box.Exec(ctx, sandbox.Command{Script: each.Traits().Probe, MaxOutput: 1 << 10})
		if err != nil {
			return env, err
		}
		env.probed[each.Name()] = strings.TrimSpace(result.Stdout)
		if runtime, _, _ := strings.Cut(env.probed[each.Name()], "\n"); runtime != "" {
			env.Tools = append(env.Tools, runtime)
		}
	}
	return env, nil
}

// versionIn returns the version of a language's runtime in an environment, or "".
func versionIn(env Environment, each part) string {
	for _, tool := range env.Tools {
		if version, found := strings.CutPrefix(tool, each.Name()+" "); found {
			return version
		}
	}
	return ""
}

// bestRelease returns the release that suits a language's most important project best.
func (p preparation) bestRelease(each part) string {
	rate := each.RateVersions(p.tree, each.projects[0])
	return slices.MaxFunc(each.Traits().Releases, func(a, b string) int { return rate(a) - rate(b) })
}

// betterRuntimes returns the folders of those runtimes on this machine that suit the projects better than env's.
func (p preparation) betterRuntimes(env Environment) (bins []string) {
	for _, each := range p.inUse() {
		if len(each.machine.Runtimes) == 0 {
			continue
		}
		rate := each.RateVersions(p.tree, each.projects[0])
		best := slices.MaxFunc(each.machine.Runtimes, func(a, b lang.Runtime) int { return rate(a.Version) - rate(b.Version) })
		if present := versionIn(env, each); present == "" || rate(best.Version) > rate(present) {
			bins = append(bins, best.Bin)
		}
	}
	return bins
}

// warnOfVersions tells the user of a runtime that is missing, or that a project rules out.
func (p preparation) warnOfVersions(env Environment) {
	for _, each := range p.inUse() {
		if present := versionIn(env, each); present == "" {
			p.notify("the sandbox has no %s; install it, or use hydra's own image in a Docker sandbox", each.Name())
		} else if each.RateVersions(p.tree, each.projects[0])(present) == 0 {
			p.notify("the project does not allow %s %s, which is the best at hand; install %[1]s %[3]s, or use hydra's own image in a Docker sandbox",
				each.Name(), present, p.bestRelease(each))
		}
	}
}
