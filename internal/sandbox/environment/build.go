package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
	"hydranet/internal/text/shell"
)

const (
	// buildDir holds the script that brings what is built up to date with the workspace.
	buildDir      = "/opt/build"
	rebuildScript = "rebuild.sh"
	// builtDir holds, for each build that has run in a sandbox, the digest of the inputs that it last ran on.
	builtDir = "/tmp/.hydra/built"
)

// baseBuild is a build, with what came of it on the base.
type baseBuild struct {
	lang.Build
	// inputs is the digest of the base's inputs.
	inputs string
	// outputs are the paths that it made, and rewritten the tracked files that it changed on the way.
	outputs, rewritten []string
	failed             bool
}

// withBuilds adds what the projects' builds make of the base, from the cache or by running them. It returns the
// command that builds again whatever a tree's changes reach, or "" if there is nothing to build.
func (p preparation) withBuilds(ctx context.Context, env Environment) (_ Environment, rebuild string, err error) {
	var builds []baseBuild
	for _, each := range p.inUse() {
		for _, build := range each.PlanBuilds(p.site(env, each), env.Generated) {
			builds = append(builds, baseBuild{Build: build})
		}
	}
	if len(builds) == 0 {
		return env, "", nil
	}
	if err := p.digestInputs(ctx, env, builds); err != nil {
		return env, "", err
	}
	tags, _ := fs.Glob(p.tree.FS, ".git/refs/tags/*")
	nested, _ := fs.Glob(p.tree.FS, ".git/refs/tags/*/*")
	name := digest(env, packageStamps(env), rebuildText(builds, nil), tags, nested)
	cached, found, err := p.cachedLayer(ctx, name, func() string { return name }, func(draft layer) (string, error) { return name, p.buildBase(ctx, env, builds, draft) })
	if err != nil {
		return env, "", err
	}
	env.SetupFailure = strings.TrimSpace(env.SetupFailure + "\n" + found.Failure)
	return cached.addTo(env, found, buildDir, p.Dir), "sh " + path.Join(buildDir, rebuildScript) + " || exit", nil
}

// digestInputs asks a sandbox, since that is where the digests of other trees will be taken.
func (p preparation) digestInputs(ctx context.Context, env Environment, builds []baseBuild) error {
	spec := env.spec(p.Dir, p.Owner)
	spec.Mounts = slices.DeleteFunc(slices.Clone(spec.Mounts), func(m sandbox.Mount) bool { return sandbox.Within(m.Target, sandbox.Workspace) })
	box, err := env.startBackend(ctx, spec)
	if err != nil {
		return err
	}
	for i := 0; i < len(builds) && err == nil; i++ {
		var result sandbox.Result
		result, err = box.Exec(ctx, sandbox.Command{Script: builds[i].digestScript(env.mounted())})
		builds[i].inputs = strings.TrimSpace(result.Stdout)
	}
	return errors.Join(err, box.Close())
}

// buildBase runs the builds on the base, and writes the script that repeats them.
func (p preparation) buildBase(ctx context.Context, env Environment, builds []baseBuild, draft layer) error {
	if err := env.restore(draft.work()); err != nil {
		return err
	}
	box, err := env.start(ctx, env.spec(draft.work(), p.Owner))
	if err != nil {
		return err
	}
	var failures []string
	for i := 0; i < len(builds) && err == nil; i++ {
		var failure string
		if failure, err = p.buildOne(ctx, env, box, &builds[i], draft); failure != "" {
			failures = append(failures, failure)
		}
	}
	if err = errors.Join(err, box.Close()); err != nil {
		return err
	}
	found, err := draft.added(p.Dir, env.mounted())
	found.Packages, found.Failure = nil, strings.Join(failures, "\n")
	script := rebuildText(builds, slices.Concat(found.Generated, env.mounted()))
	return cmp.Or(err, os.WriteFile(filepath.Join(draft.outside(), rebuildScript), []byte(script), 0o644), draft.keep(found))
}

func (p preparation) buildOne(ctx context.Context, env Environment, box sandbox.Sandbox, b *baseBuild, draft layer) (failure string, err error) {
	if len(b.Only) > 0 && len(b.Remakes) > 0 {
		b.outputs = b.Remakes // set-up has made them from these very inputs
		return "", nil
	}
	p.notify("building the base; this happens once: %s", b.Summary)
	if _, err := box.Exec(ctx, sandbox.Command{Script: "rm -rf --" + shell.Paths(b.Remakes) + "; : >/tmp/.started; sleep 0.02"}); err != nil {
		return "", err
	}
	before, err := draft.added(p.Dir, env.mounted())
	if err != nil {
		return "", err
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: "exec 2>&1\n" + b.Script, Timeout: setupTimeout, MaxOutput: 16 << 10})
	if err != nil {
		return "", err
	}
	if b.failed = result.ExitCode != 0; b.failed {
		failure = stepFailure("the build of the base ("+b.Summary+")", "{build}", result).Error()
	}
	if result.Lost || result.OutOfMemory || result.TimedOut {
		return "", errors.New(failure)
	}
	touched, err := box.Exec(ctx, sandbox.Command{Script: "find . " + pruned(env.mounted()) + " -type f -newer /tmp/.started -print", MaxOutput: 16 << 20})
	if err != nil {
		return "", err
	}
	for name := range strings.Lines(touched.Stdout) {
		if name = path.Clean(strings.TrimSuffix(name, "\n")); filepath.IsLocal(name) && holds(p.Dir, name) {
			b.rewritten = append(b.rewritten, name)
		}
	}
	after, err := draft.added(p.Dir, env.mounted())
	b.outputs = slices.DeleteFunc(after.Generated, func(name string) bool { return slices.Contains(before.Generated, name) })
	if err != nil {
		return "", err
	}
	// What set-up made with a network, and this build did not, is better than nothing.
	return failure, env.restore(draft.work())
}

var wildcard = regexp.MustCompile(`[\\*?\[]`)

// pruned returns the arguments by which find passes over some paths and patterns, and over what tools leave behind.
func pruned(names []string, patterns ...string) string {
	text := `\( -name .git -o -name node_modules -o -name __pycache__ -o -name '.*_cache' -o -name .tox -o -name .nox -o -name .nyc_output -o -name .coverage`
	for _, name := range names {
		patterns = append(patterns, wildcard.ReplaceAllString(name, `\$0`))
	}
	for _, pattern := range patterns {
		text += " -o -path " + shell.Quote("./"+pattern)
	}
	return text + ` \) -prune -o`
}

// digestScript prints one word that changes with the build's inputs. Made are the paths that are no part of the tree.
func (b baseBuild) digestScript(made []string) string {
	var only []string
	for _, pattern := range b.Only {
		only = append(only, "-name "+shell.Quote(pattern))
	}
	return fmt.Sprintf(`find . %s -type f \( %s \) -exec sha256sum {} + | LC_ALL=C sort | sha256sum | cut -c -32`,
		pruned(made, slices.Clone(b.Skip)...), cmp.Or(strings.Join(only, " -o "), "-name '*'"))
}

// rebuildText returns the script that runs each build whose inputs are not those that it last ran on.
func rebuildText(builds []baseBuild, made []string) string {
	text := "cd " + sandbox.Workspace + " && mkdir -p " + builtDir + " || exit\n"
	for i, b := range builds {
		stamp := fmt.Sprintf("%s/%d", builtDir, i)
		text += fmt.Sprintf("inputs=$(%s)\nif [ \"$inputs\" != \"$(cat %s 2>/dev/null || echo %s)\" ]; then\n: >%[2]s\n%[4]s\necho \"$inputs\" >%[2]s\nfi\n",
			b.digestScript(made), stamp, shell.Quote(b.inputs), b.repeat(stamp+".tar"))
	}
	return text
}

// repeat returns the commands that run a build again, with nothing left of what it made before. The tests must see
// the tree's own tracked files, so those that the build rewrites are put back from an archive.
func (b baseBuild) repeat(archive string) string {
	lines := []string{"rm -rf --" + shell.Paths(b.outputs), "(" + b.Script + "\n); status=$?"}
	if len(b.rewritten) > 0 {
		lines = slices.Insert(lines, 0, "tar -cf "+archive+shell.Paths(b.rewritten)+" 2>/dev/null")
		lines = append(lines, "tar -xmf "+archive)
	}
	// A build that fails on the base too is not the patch's fault, unless the patch changes the very sources.
	if b.failed && len(b.Only) == 0 {
		return strings.Join(lines, "\n")
	}
	fail := func(reason string) string {
		return " || { echo " + shell.Quote("hydra: "+reason+": "+b.Summary) + "; exit 1; }"
	}
	lines = append(lines, "[ $status = 0 ]"+fail("the build failed"))
	for _, name := range b.outputs {
		if slices.ContainsFunc(b.Required, func(pattern string) bool { matched, _ := path.Match(pattern, path.Base(name)); return matched }) {
			lines = append(lines, "[ -e"+shell.Paths([]string{name})+" ]"+fail("the build did not make "+name))
		}
	}
	return strings.Join(lines, "\n")
}
