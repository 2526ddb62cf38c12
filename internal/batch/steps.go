package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"hydranet/internal/cache"
	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/external"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/secret"
)

// invalid marks a fault of the task's line, as against one of its environment.
type invalid struct{ error }

func (i invalid) Unwrap() error { return i.error }

// preparation is what Prepare keeps for Grade.
type preparation struct {
	Ignored []string `json:"ignored_tests,omitempty"`
	// Capped says that the batch's total left the task less than its own budget.
	Capped bool `json:"capped,omitempty"`
}

func preparationFile(task int) string { return fmt.Sprintf("prepared/%d.json", task) }

// Check finds what would fail every task, before any has begun. With nodesToo, a cluster's runs must not have to wait.
func (r Request) Check(ctx context.Context, service *runs.Service, nodesToo bool) error {
	settings, err := service.Settings(workspace.Origin{}, r.Settings, nil)
	if err != nil || r.Grade != "" {
		return err
	}
	if !mesh.Serving(service.Home) || r.Images {
		choice, err := conversation.Choose(ctx, settings, service.Getenv)
		if err != nil {
			return err
		}
		settings.Model = choice.Model
	} else if why, _ := mesh.Shortage(service.Home, contract.RoleInference); nodesToo && why != "" {
		return fmt.Errorf("its runs would wait for an inference node: %s", why)
	}
	return external.Settle(&settings)
}

// Prepare returns a task's run unless that has ended, and makes it if need be. A task that cannot have one gets its
// result instead. An error says nothing against the task: the provider is down, the disk is full, or ctx has ended.
func (b *Batch) Prepare(ctx context.Context, service *runs.Service, task int, share contract.Budget) (*contract.FixInput, error) {
	if _, has, err := b.Result(task); has || err != nil || runs.Closed(b.RunOf(task)) {
		return nil, err
	}
	if _, err := b.RunOf(task).Manifest(); err == nil {
		in, err := service.Control.Input(ctx, b.RunOf(task))
		return &in, err
	}
	if err := b.prepare(ctx, service, task, share); err != nil {
		return nil, b.blame(ctx, service, task, Result{}, err)
	}
	if b.Request.Grade != "" {
		return nil, nil
	}
	manifest, err := b.RunOf(task).Manifest()
	return &manifest.Input, err
}

// blame records a failure against a task, or returns it if the next task would meet it too.
func (b *Batch) blame(ctx context.Context, service *runs.Service, task int, result Result, err error) error {
	if ctx.Err() != nil || model.KindOf(err) != "" || disk.IsFull(err) || store.IsOutage(err) || errors.Is(err, executor.ErrSandbox) {
		return err
	}
	if result.Status, result.Reason = Environment, secret.Redactor(service.Getenv)(err.Error()); errors.As(err, &invalid{}) {
		result.Status = Invalid
	}
	return b.record(task, result)
}

func (b *Batch) prepare(ctx context.Context, service *runs.Service, task int, share contract.Budget) error {
	t := b.Tasks[task]
	if t.Problem != "" {
		return invalid{errors.New(t.Problem)}
	}
	if b.Request.Grade != "" && t.Hidden == nil {
		return invalid{errors.New("--grade needs tasks in SWE-bench's format, whose hidden tests can judge a patch")}
	}
	return b.withSettings(ctx, service, t, func(origin workspace.Origin, settings contract.Settings) (err error) {
		var kept preparation
		if t.Hidden != nil {
			err = examine(ctx, service, origin, settings, t, func(x *examination) (err error) { kept.Ignored, err = x.calibrate(ctx); return err })
		}
		if err != nil {
			return err
		}
		kept.Capped = limit(&settings.Budget, share)
		if err := b.write(preparationFile(task), kept); err != nil || b.Request.Grade != "" {
			return err
		}
		_, unlock, err := service.Intake.Prepare(ctx, runs.Request{
			ID: b.RunOf(task).ID, Origin: origin, Issue: t.Issue, Settings: settings, Local: strings.HasPrefix(settings.Image, adaptedImages), InBatch: true, Progress: func(string) {},
		})
		if err == nil {
			unlock()
		}
		return err
	})
}

// limit lowers a run's budget to its share of the total, and reports whether that took anything away.
func limit(own *contract.Budget, share contract.Budget) bool {
	before := *own
	if share.Tokens > 0 {
		own.Tokens = min(own.Tokens, share.Tokens)
	}
	if share.Cost > 0 {
		own.Cost = min(cmp.Or(own.Cost, share.Cost), share.Cost)
	}
	if share.Time > 0 {
		own.Time = min(own.Time, share.Time)
	}
	return *own != before
}

// withSettings lends a task's checkout with its settings: the line's own, over those of the batch's command line.
func (b *Batch) withSettings(ctx context.Context, service *runs.Service, t Task, use func(workspace.Origin, contract.Settings) error) error {
	var holds cache.Holds // an adapted image has no user until its sandbox is prepared
	defer holds.Release()
	if err := holds.Add(b.home.Cache(cache.Images)); err != nil {
		return err
	}
	return b.withCheckout(ctx, t, service.Getenv, func(origin workspace.Origin) error {
		own, err := config.Given(t.Settings)
		if err != nil {
			return invalid{err}
		}
		settings, err := service.Settings(origin, b.Request.Settings.Under(own), func(string) {})
		if err != nil {
			return invalid{err}
		}
		// Nobody waits on a batch, and its tasks may share a checkout.
		settings.Approve, settings.Apply = contract.ApproveNone, false
		if t.Hidden != nil {
			if err := b.chooseImage(ctx, t, &settings); err != nil {
				return err
			}
		}
		return use(origin, settings)
	})
}

// Grade gives a task its result, unless it has one, and returns what the task has used.
// problem says why its run could not be seen to its end, if it could not.
func (b *Batch) Grade(ctx context.Context, service *runs.Service, task int, problem string) (contract.Spend, error) {
	result, has, err := b.Result(task)
	if has || err != nil {
		return result.Spent, err
	}
	t, patch, ending, exhausted := b.Tasks[task], b.Patches[b.Tasks[task].ID], contract.EndedFixed, ""
	if report, err := service.History.Report(ctx, b.RunOf(task)); err == nil {
		result = Result{Verdict: report.Verdict, Reason: report.Reason}
		result.describe(report.Summary)
		if report.Proof != nil && len(report.Proof.Reasons) > 0 {
			result.Reason = cmp.Or(result.Reason, report.Proof.Reasons[0])
		}
		raw, _ := os.ReadFile(report.Patch)
		patch, ending, exhausted = string(raw), report.Ending, report.Exhausted
	} else if !errors.Is(err, fs.ErrNotExist) {
		return result.Spent, err
	} else if b.Request.Grade == Reference && t.Hidden != nil {
		patch = t.Hidden.Reference
	}
	var kept preparation
	_ = store.ReadVersioned(b.Path(preparationFile(task)), &kept)
	resolved := result.Verdict == contract.Verified
	switch {
	case problem != "":
		return result.Spent, b.blame(ctx, service, task, result, errors.New(problem))
	case ending == contract.EndedUnusable:
		return result.Spent, b.blame(ctx, service, task, result, errors.New(result.Reason))
	case t.Hidden != nil:
		err := b.withSettings(ctx, service, t, func(origin workspace.Origin, settings contract.Settings) error {
			return examine(ctx, service, origin, settings, t, func(x *examination) (err error) {
				result.Reason, err = x.grade(ctx, patch, kept.Ignored)
				return err
			})
		})
		if err != nil {
			return result.Spent, b.blame(ctx, service, task, result, err)
		}
		resolved, result.Ignored = result.Reason == "", len(kept.Ignored)
	}
	switch result.Status = Unresolved; {
	case resolved:
		result.Status, result.Reason = Resolved, ""
	case kept.Capped && slices.Contains([]string{"tokens", "cost", "time"}, exhausted): // those that a total bounds
		result.Status, result.Reason = NotRun, "the batch's total budget cut it short"
	}
	return result.Spent, b.record(task, result)
}
