package inspection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"hydranet/internal/fault"
	"hydranet/internal/release"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
)

// connect finds the back end and the image, and reports whether sandboxes can be started.
func (in *inspection) connect(ctx context.Context) bool {
	var version string
	ready := in.check(ctx, "preflight.daemon", func() (seen string, err error) {
		if in.Backend != sandbox.BackendBubblewrap {
			if in.docker, err = sandbox.NewDocker(ctx); err != nil && (in.Backend != "" || in.Image != "") {
				in.report.Backend = sandbox.BackendDocker
				return "", err
			}
		}
		if in.docker == nil {
			in.report.Backend = sandbox.BackendBubblewrap
			if in.backend, err = sandbox.NewBubblewrap(); err != nil {
				return "", err
			}
			said, err := exec.CommandContext(ctx, "bwrap", "--version").Output()
			version = strings.TrimSpace(string(said))
			return "bubblewrap runs, and needs no daemon", err
		}
		in.backend, in.report.Backend = in.docker, sandbox.BackendDocker
		engine, err := in.docker.Engine(ctx)
		if err != nil {
			return "", err
		}
		version = "Docker " + engine.Version
		return "the engine answers at " + in.docker.Host(), in.findImage(ctx)
	})
	if version != "" {
		var kernel unix.Utsname
		_ = unix.Uname(&kernel)
		in.record("preflight.versions", Passed, "hydra %s, %s, %s %s", release.Version(), version, runtime.GOOS, unix.ByteSliceToString(kernel.Release[:]))
	}
	return ready
}

func (in *inspection) findImage(ctx context.Context) (err error) {
	name := in.Image
	if name == "" {
		if name, err = environment.NewestImage(ctx, in.docker); err == nil && name == "" && in.Build != nil {
			name, err = in.Build(ctx)
		}
	}
	if name == "" || err != nil {
		return cmp.Or(err, fault.New("the engine holds none of hydra's images").Remedy("run `hydra sandbox build python`, or name an image with --image"))
	}
	image, err := in.docker.Image(ctx, name)
	if errors.Is(err, sandbox.ErrNoImage) {
		return fault.New("the engine does not hold the image %s", name).Remedy("pull or build it")
	}
	in.report.Image, in.report.Digest = name, image.ID
	return err
}

// takeInventory also removes the sandboxes whose owner has died, as the start of any run does.
func (in *inspection) takeInventory(ctx context.Context) {
	var ids []string
	for _, info := range sandbox.List(ctx, in.Home) {
		ids = append(ids, fmt.Sprintf("%s (%s, %s)", info.ID, info.Owner.Run, info.State))
	}
	in.record("preflight.inventory", Passed, "sandboxes of this home before the inspection: %s", cmp.Or(strings.Join(ids, ", "), "none"))
	in.check(ctx, "preflight.orphans", func() (string, error) {
		var err error
		orphans := sandbox.Sweep(ctx, in.Home, sandbox.Owner.Gone)
		for _, orphan := range orphans {
			in.report.Cleanup = append(in.report.Cleanup, Target{ID: orphan.ID, Action: "remove the orphan", Outcome: orphan.Outcome})
			if orphan.Outcome != sandbox.OutcomeRemoved {
				err = fmt.Errorf("the orphan %s was %s", orphan.ID, orphan.Outcome)
			}
		}
		if len(orphans) == 0 {
			return "no sandbox has outlived its owner", nil
		}
		return fmt.Sprintf("%d had outlived their owner, and were removed", len(orphans)), err
	})
}
