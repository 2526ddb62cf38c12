package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

const (
	setupTimeout = 45 * time.Minute
	// lastOutput comes before what a step that failed has printed.
	lastOutput = "its last output:\n"
)

// installation is one set-up in its sandbox.
type installation struct {
	box sandbox.Sandbox
	// prelude runs ahead of each step.
	prelude string
	// refusals returns what the proxy has refused so far, and told is how many of those the user has heard.
	refusals func() []fault.Fault
	told     int
	failures []string
}

// install runs set-up on the base tree, in the only kind of sandbox that has a way out, and keeps what it wrote.
func (p preparation) install(ctx context.Context, env Environment, planned plan, reach network, draft layer) (found contents, err error) {
	downloads := filepath.Join(string(draft), "downloads")
	if err := errors.Join(os.Mkdir(downloads, 0o755), sandbox.Adopt(downloads)); err != nil {
		return found, err
	}
	spec := env.spec(draft.work(), p.Owner)
	spec.Mounts = slices.Concat(spec.Mounts, []sandbox.Mount{
		{Source: draft.outside(), Target: lang.DepsDir, Writable: true}, {Source: downloads, Target: lang.DownloadsDir, Writable: true},
	})
	spec.Env = slices.Concat(spec.Env, reach.Env, []string{"TMPDIR=" + lang.DownloadsDir, "XDG_CACHE_HOME=" + lang.DownloadsDir})
	in := &installation{prelude: "mkdir -p " + lang.ToolsDir + "\n" + reach.credentials, refusals: func() []fault.Fault { return nil }}
	if planned.needsNetwork() {
		proxy, err := reach.connect(&spec, downloads)
		if err != nil {
			return found, err
		}
		defer proxy.Close()
		in.prelude, in.refusals = in.prelude+reach.Script, proxy.Refusals
	}
	var built sources
	if planned.goesByTime {
		if built, err = backdateAll(draft.work()); err != nil {
			return found, err
		}
	}
	if in.box, err = env.start(ctx, spec); err != nil {
		return found, err
	}
	read, err := p.runSteps(ctx, in, draft, planned.steps)
	if err == nil {
		env, err = p.probe(ctx, in.box, env)
	}
	if err = errors.Join(err, in.box.Close(), disk.RemoveAll(downloads)); err != nil {
		return found, err
	}
	if planned.goesByTime {
		if err := built.save(draft.work(), draft.sources()); err != nil {
			return found, err
		}
	}
	found, err = draft.added(p.Dir, env.mounted(), planned.caches...)
	found.Tools, found.Failure, found.Read = env.Tools, strings.Join(in.failures, "\n"), read
	return found, cmp.Or(err, draft.keep(found))
}

// runSteps returns what the steps read. Those that only warm a cache run last, and unwatched.
func (p preparation) runSteps(ctx context.Context, in *installation, draft layer, steps []lang.Step) (reads, error) {
	stop := watchReads(draft.work())
	defer stop()
	if _, err := in.box.Exec(ctx, sandbox.Command{Script: ": >" + proofFile + "; rm " + proofFile}); err != nil {
		return reads{}, err
	}
	failed := 0
	for _, warming := range []bool{false, true} {
		failed = len(in.failures)
		for _, step := range steps {
			if step.Warms != warming {
				continue
			}
			if err := p.runStep(ctx, in, step); err != nil {
				return reads{}, err
			}
		}
		stop()
	}
	if len(in.failures) > failed {
		return reads{All: true}, nil // any file may be the cause
	}
	return stop(), nil
}

// runStep only notes the failure of a detected step, since the tests may do without it. The user's own command, and
// all that an app needs, must work. A step that was killed has taken the way out with it.
func (p preparation) runStep(ctx context.Context, in *installation, step lang.Step) error {
	result, err := in.box.Exec(ctx, sandbox.Command{Script: "exec 2>&1\n" + in.prelude + "set -e\n" + step.Script, Timeout: setupTimeout, MaxOutput: 16 << 10})
	refused := in.refusals()[in.told:]
	in.told += len(refused)
	if err != nil || result.ExitCode == 0 {
		for _, refusal := range refused {
			p.notify("%s", refusal)
		}
		return err
	}
	own := p.Setup != "" && step.Script == p.Setup
	subject := "set-up"
	if !own {
		subject += " (" + brief(cmp.Or(step.Summary, step.Script)) + ")"
	}
	if err = stepFailure(subject, "{setup}", result); len(refused) > 0 {
		cause, remedy := fault.Split(err)
		var causes []string
		var ways fault.Remedy
		for _, refusal := range refused {
			causes, ways = append(causes, refusal.Cause), ways+refusal.Remedy+"; "
		}
		err = fault.New("%s: %s", cause, strings.Join(causes, "\n  ")).Remedy("%sotherwise %s", ways, remedy)
	}
	if own || p.App || result.Lost || result.TimedOut || result.OutOfMemory {
		return err
	}
	in.failures = append(in.failures, err.Error())
	return nil
}

// brief returns the start of a command, on one line.
func brief(command string) string {
	line, _, _ := strings.Cut(command, "\n")
	if line = fmt.Sprintf("%.200s", line); line != command {
		line += " ..."
	}
	return line
}

// stepFailure describes how a step or a build failed. setting, as a remedy names it, replaces the command.
func stepFailure(subject, setting string, result sandbox.Result) error {
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	output := "    " + strings.Join(lines[max(0, len(lines)-24):], "\n    ")
	switch {
	case result.OutOfMemory:
		return fault.New("%s ran out of memory", subject).Remedy("raise {memory}")
	case result.OutOfDisk:
		return fault.New("%s wrote more than its disk limit, or than half of the free space", subject).Remedy("raise {disk}, or free some space")
	case result.TimedOut:
		return fault.New("%s did not finish in %s", subject, setupTimeout).Remedy("give a quicker command with "+setting+"; "+lastOutput+"%s", output)
	default:
		return fault.New("%s failed with exit code %d", subject, result.ExitCode).
			Remedy("give a command that works with "+setting+", or list what it lacks in {system_packages}; "+lastOutput+"%s", output)
	}
}
