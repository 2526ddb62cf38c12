// Package inspection runs a checklist against disposable sandboxes, to show that this machine holds what a
// sandbox promises. Every check observes behaviour; none trusts the settings that were asked for.
package inspection

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hydranet/internal/disk"
	"hydranet/internal/sandbox"
)

// DefaultBudget is the time after which an inspection is stopped.
const DefaultBudget = 3 * time.Minute

// Options say what to inspect.
type Options struct {
	// Dir is where the inspection makes, and then removes, a folder of its own.
	Dir string
	// Home is the id of the HYDRA_HOME that the sandboxes belong to.
	Home string
	// Backend is docker, bubblewrap, or empty for Docker if its engine answers.
	Backend string
	// Image defaults to the newest of hydra's own that the engine holds.
	Image string
	// Build, if set, is called for an image when the engine holds none of hydra's.
	Build func(context.Context) (string, error)
	// Budget is the hard stop. Zero means DefaultBudget.
	Budget time.Duration
	// Runs are reconciled with their budgets.
	Runs []Ledger
}

// checklist is every check in the order of the report. A required one must be tested for a pass.
var checklist = []Check{
	{Name: "preflight.versions"}, {Name: "preflight.daemon", Required: true}, {Name: "preflight.inventory"}, {Name: "preflight.orphans"},
	{Name: "identity.digest"},
	{Name: "network.startup", Required: true}, {Name: "network.workload", Required: true},
	{Name: "isolation.user", Required: true}, {Name: "isolation.system", Required: true},
	{Name: "isolation.host", Required: true}, {Name: "isolation.neighbours", Required: true},
	{Name: "limits.memory", Required: true}, {Name: "limits.processes", Required: true}, {Name: "limits.scratch"}, {Name: "limits.disk"}, {Name: "limits.cpu"},
	{Name: "lifecycle.time_to_live", Required: true}, {Name: "lifecycle.forced_stop", Required: true},
	{Name: "lifecycle.stop_keeps_files"}, {Name: "lifecycle.rm_drops_files"},
	{Name: "spend.hard_stop", Required: true}, {Name: "spend.sandbox_time"}, {Name: "spend.model_cost"},
	{Name: "cleanup.nothing_left", Required: true},
}

// inspection is one call of Run.
type inspection struct {
	Options
	backend sandbox.Backend
	docker  *sandbox.Docker
	// id prefixes the owner of each sandbox, and names the folder.
	id string
	// patience bounds the wait for something that should happen by itself.
	patience time.Duration

	mu       sync.Mutex
	report   Report
	subjects []*subject
}

// Run inspects. It needs no repository and no network, and whatever goes wrong is in the report.
func Run(ctx context.Context, o Options) Report {
	in := newInspection(o)
	if in.connect(ctx) {
		in.examine(ctx)
	}
	return in.conclude(ctx)
}

func newInspection(o Options) *inspection {
	o.Budget = cmp.Or(o.Budget, DefaultBudget)
	in := &inspection{Options: o, id: "inspect-" + strings.ToLower(rand.Text()[:6]), patience: 30 * time.Second}
	in.report = Report{Version: Version, Time: time.Now().UTC().Truncate(time.Second), Checks: slices.Clone(checklist), Cleanup: []Target{}, NotCovered: notCovered}
	for _, check := range checklist {
		in.record(check.Name, NotTested, "an earlier step failed")
	}
	return in
}

func (in *inspection) examine(ctx context.Context) {
	ctx, cancel := context.WithTimeoutCause(ctx, in.Budget, fmt.Errorf("the inspection was stopped at its budget of %s", in.Budget))
	defer cancel()
	in.takeInventory(ctx)
	var groups sync.WaitGroup
	for _, group := range []func(context.Context){in.checkPair, in.checkLimits, in.checkTimeToLive, in.checkStops} {
		groups.Go(func() { group(ctx) })
	}
	groups.Wait()
}

func (in *inspection) conclude(ctx context.Context) Report {
	in.cleanUp(context.WithoutCancel(ctx))
	in.reconcile()
	if in.docker != nil {
		_ = in.docker.Close()
	}
	in.report.Passed = !slices.ContainsFunc(in.report.Checks, Check.blocks)
	return in.report
}

func (in *inspection) record(name string, status Status, format string, args ...any) {
	in.mu.Lock()
	defer in.mu.Unlock()
	check := &in.report.Checks[slices.IndexFunc(checklist, func(c Check) bool { return c.Name == name })]
	check.Status, check.Detail = status, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n  ", "; ")
}

// untestable is the error of a check that this machine gives no means to make.
type untestable string

func (u untestable) Error() string { return string(u) }

// check records what a probe saw, or why it failed. It reports whether the check passed.
func (in *inspection) check(ctx context.Context, name string, probe func() (string, error)) bool {
	seen, err := probe()
	switch _, skipped := errors.AsType[untestable](err); {
	case err == nil:
		in.record(name, Passed, "%s", seen)
	case ctx.Err() != nil:
		in.record(name, Failed, "%s", context.Cause(ctx))
	case skipped:
		in.record(name, NotTested, "%s", err)
	default:
		in.record(name, Failed, "%s", err)
	}
	return err == nil
}

// subject is a disposable sandbox.
type subject struct {
	sandbox.Sandbox
	info         sandbox.Info
	dir          string
	began, ended time.Time
	// action is how it was ended.
	action string
}

// start starts a sandbox on the folder of that name.
func (in *inspection) start(ctx context.Context, folder string, limits sandbox.Limits) (*subject, error) {
	s := &subject{dir: filepath.Join(in.Dir, in.id, folder), began: time.Now()}
	if err := errors.Join(os.MkdirAll(s.dir, 0o755), sandbox.Adopt(s.dir)); err != nil {
		return nil, err
	}
	owner := sandbox.Owner{Home: in.Home, Run: in.id + "-" + strings.ToLower(rand.Text()[:4])}
	limits.Lifetime = cmp.Or(limits.Lifetime, in.Budget)
	var err error
	if s.Sandbox, err = in.backend.Start(ctx, sandbox.Spec{Dir: s.dir, Image: in.report.Image, Owner: owner, Limits: limits}); err != nil {
		return nil, err
	}
	var listed bool
	if s.info, listed = in.find(ctx, owner.Run); !listed {
		return nil, errors.Join(errors.New("a sandbox that has just started is missing from the inventory"), s.Close())
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.subjects = append(in.subjects, s)
	return s, nil
}

// ask returns the output of a script that must succeed.
func (s *subject) ask(ctx context.Context, script string) (string, error) {
	result, err := s.Exec(ctx, sandbox.Command{Script: script, MaxOutput: 64 << 10})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("a probe ended with exit code %d: %s", result.ExitCode, sandbox.Clip(strings.TrimSpace(result.Stderr), 300))
	}
	return strings.TrimSpace(result.Stdout), err
}

func (s *subject) end(action string) {
	if s.action == "" {
		s.action, s.ended = action, time.Now()
	}
}

// find returns the sandbox of a run as the inventory shows it now.
func (in *inspection) find(ctx context.Context, run string) (sandbox.Info, bool) {
	for _, info := range sandbox.List(ctx, in.Home) {
		if info.Owner.Run == run {
			return info, true
		}
	}
	return sandbox.Info{}, false
}

// await polls until something holds, and reports whether it did in time.
func await(ctx context.Context, limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(100 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return ctx.Err() == nil
}

func (in *inspection) cleanUp(ctx context.Context) {
	var closing sync.WaitGroup
	for _, s := range in.subjects {
		closing.Go(func() { _ = s.Close(); s.end("remove") }) // the inventory below is the judge
	}
	closing.Wait()
	var left []string
	remaining := sandbox.List(ctx, in.Home)
	for _, s := range in.subjects {
		target := Target{ID: s.info.ID, Action: s.action, Outcome: sandbox.OutcomeRemoved}
		if slices.ContainsFunc(remaining, func(i sandbox.Info) bool { return i.Owner.Run == s.info.Owner.Run }) {
			target.Outcome, left = "still there", append(left, s.info.ID)
		}
		in.report.Cleanup = append(in.report.Cleanup, target)
	}
	folder := Target{ID: in.id, Action: "delete the folder", Outcome: sandbox.OutcomeRemoved}
	if err := disk.RemoveAll(filepath.Join(in.Dir, in.id)); err != nil {
		folder.Outcome, left = err.Error(), append(left, in.id)
	}
	in.report.Cleanup = append(in.report.Cleanup, folder)
	if len(left) > 0 {
		in.record("cleanup.nothing_left", Failed, "left behind: %s; `hydra gc` tries again", strings.Join(left, ", "))
	} else {
		in.record("cleanup.nothing_left", Passed, "none of its %d sandboxes is in the inventory", len(in.subjects))
	}
}
