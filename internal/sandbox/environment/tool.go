package environment

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

// ToolDir is where a sandbox sees a Tool.
const ToolDir = "/opt/agent"

// Tool is a program that works on a project and is no part of it, such as an outside agent.
type Tool struct {
	Name string
	// Install is a script that puts it into ToolDir.
	Install string
	// Installer is a command that works if Install has what it needs, and Packages are the Debian packages that make it so.
	Installer string
	Packages  []string
}

// WithTool returns env with a tool, from the cache or by installing it. Repositories share the cache, so nothing of a
// repository or of its settings has a part in the installation. Of the options, only those of the machine are read.
func WithTool(ctx context.Context, env Environment, tool Tool, o Options) (_ Environment, err error) {
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return env, err
	}
	if o.Dir, err = os.MkdirTemp(o.Dir, ""); err != nil {
		return env, err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(o.Dir)) }()
	if err := sandbox.Adopt(o.Dir); err != nil {
		return env, err
	}
	p := preparation{Options: o, tree: lang.Scan(os.DirFS(o.Dir), "")}
	p.parts = divide(p.tree, findProjects(p.tree), "", false)
	bare, err := p.forTool(ctx, env, tool)
	if err != nil {
		return env, err
	}
	key := "tool-" + digest(bare.Backend, bare.Image, bare.Mounts, tool.Install, o.AllowHosts, Options{}.network().Env)
	installed, _, err := p.cachedLayer(ctx, key, func() string { return key }, func(draft layer) (string, error) {
		if o.Offline {
			return "", fault.New("%s is not installed yet, which needs a network", tool.Name).Remedy("run once without {offline}")
		}
		p.notify("installing %s; this happens once", tool.Name)
		return key, p.installTool(ctx, bare, tool, draft)
	})
	if err != nil {
		return env, err
	}
	env.Image, env.Mounts = bare.Image, slices.Clone(env.Mounts)
	for _, mount := range append(bare.Mounts, sandbox.Mount{Source: installed.outside(), Target: ToolDir}) {
		if !slices.ContainsFunc(env.Mounts, func(has sandbox.Mount) bool { return sandbox.Within(mount.Target, has.Target) }) {
			env.Mounts = append(env.Mounts, mount)
		}
	}
	return env, nil
}

// forTool returns an environment like env that has the tool's installer, and nothing of a project.
func (p preparation) forTool(ctx context.Context, env Environment, tool Tool) (Environment, error) {
	bare := p.base(env.Backend)
	if bare.Image = env.Image; env.Backend == sandbox.BackendBubblewrap {
		bare = p.withHostTools(nil)
	}
	box, err := bare.start(ctx, bare.spec(p.Dir, p.Owner))
	if err != nil {
		return bare, err
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: tool.Installer})
	if err = errors.Join(err, box.Close()); err != nil || result.ExitCode == 0 {
		return bare, err
	} else if env.Backend == sandbox.BackendBubblewrap {
		return bare, lacks(env.Backend, tool.Packages)
	}
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return bare, err
	}
	defer docker.Close()
	bare.Image, err = p.withPackages(ctx, docker, env.Image, tool.Packages)
	return bare, err
}

func (p preparation) installTool(ctx context.Context, bare Environment, tool Tool, draft layer) error {
	bare.Mounts = append(slices.Clone(bare.Mounts), sandbox.Mount{Source: draft.outside(), Target: ToolDir, Writable: true})
	found, err := p.install(ctx, bare, plan{steps: []lang.Step{{Summary: tool.Name, Script: tool.Install}}}, p.network(), draft)
	if err != nil || found.Failure == "" {
		return err
	}
	_, output, _ := strings.Cut(found.Failure, lastOutput)
	return fault.New("%s could not be installed", tool.Name).Remedy("check the version in {agent}, and that the registry is reached; the installer's last output:\n%s", cmp.Or(output, found.Failure))
}
