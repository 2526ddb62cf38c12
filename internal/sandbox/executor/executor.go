// Package executor turns a command into a function from one git tree to another.
// It owns the working folders and their sandboxes: one pair per attempt, and a fresh pair for each proof.
package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"hydranet/internal/cache"
	"hydranet/internal/code/workspace"
	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
)

// ErrSandbox marks a failure of the sandbox itself, such as a Docker engine that has stopped.
var ErrSandbox = errors.New("the sandbox failed")

// spare is the slot of the place that a rollback prepared for the next attempt.
const spare = 0

// Executor runs one run's commands. It is safe for concurrent use.
type Executor struct {
	Repo        *workspace.Repository
	Rules       *workspace.Rules
	Origin      workspace.Origin
	Environment environment.Environment
	Owner       sandbox.Owner
	// Dir holds the working folders.
	Dir string
	// Ancestors is set where the paths of Origin are those of another machine.
	Ancestors workspace.AncestorSource
	// Holds keeps what the sandboxes need in the cache, until Close.
	Holds cache.Holds

	mu sync.Mutex
	// idle holds each attempt's place between steps. A step takes it out, so no two executions share one.
	idle map[int]*place
	pool pool
}

// place is a working folder with its sandbox.
type place struct {
	folder *workspace.Folder
	box    sandbox.Sandbox
	// step is the key of the last step that ran here.
	step string
}

func (p *place) discard() {
	if p != nil {
		_ = p.box.Close()
		_ = p.folder.Remove()
	}
}

// Step says where a command runs: for which attempt, under which key, and on which tree.
type Step struct {
	Attempt int
	Key     string
	Tree    string
}

// Effect is all that a command did.
type Effect struct {
	sandbox.Result
	Tree string
	// Folder names the working folder. When it differs from the last command's, scratch was lost.
	Folder string
	// These changes were left out of Tree.
	TooLarge, ByTests, InSubmodule, OutsideSlice, WithSecret []string
}

// readsHistory matches a command that asks git about the past. Only such a one is worth a copy of the history.
var readsHistory = regexp.MustCompile(`(?s)\bgit\b.*(\b(log|blame|annotate|show|shortlog|whatchanged|rev-list|cat-file|bisect|revert)\b|[~^]|\b[0-9a-f]{7,}\b)`)

func (e *Executor) showAncestors(ctx context.Context, p *place) error {
	source := e.Ancestors
	if source == nil {
		source = e.Origin.OwnAncestors(ctx, e.Environment.HoldsSecret)
	}
	return p.folder.ShowAncestors(ctx, e.Origin, source)
}

// Exec runs a command on a tree, and stores the tree that it leaves.
// What the command writes between BeginTests and EndTests is left out.
func (e *Executor) Exec(ctx context.Context, step Step, command sandbox.Command) (Effect, error) {
	var effect Effect
	err := e.use(ctx, step, func(p *place) (keep bool, err error) {
		if readsHistory.MatchString(command.Script) {
			if err := e.showAncestors(ctx, p); err != nil {
				return false, err
			}
		}
		var testRuns []span
		if effect.Result, testRuns, err = p.exec(ctx, command); err != nil {
			return false, err
		}
		if effect.Folder = p.folder.ID(); effect.OutOfDisk {
			effect.Tree = step.Tree // saving what it wrote would take as much again
			return false, nil
		}
		if effect.Tree, effect.TooLarge, err = p.folder.Snapshot(); err != nil {
			return false, err
		}
		if effect.Tree, effect.ByTests, err = e.undoTestWrites(effect.Tree, testRuns); err != nil {
			return false, err
		}
		return !effect.Lost, e.undoBarred(p, step.Tree, &effect)
	})
	return effect, err
}

// undoBarred takes out of an effect the changes that no run may make. before is the tree that it started from.
func (e *Executor) undoBarred(p *place, before string, effect *Effect) (err error) {
	if len(e.Origin.Submodules) > 0 {
		effect.Tree, effect.InSubmodule, err = e.restore(effect.Tree, e.Origin.InSubmodule)
	}
	if err == nil && e.Origin.Slice != nil {
		effect.Tree, effect.OutsideSlice, err = e.restore(effect.Tree, e.Origin.OutsideSlice)
	}
	if err == nil && len(e.Environment.Secrets) > 0 {
		effect.Tree, effect.WithSecret, err = e.undoSecrets(effect.Tree, before)
		effect.WithSecret = append(effect.WithSecret, p.folder.WithheldPaths()...)
	}
	return err
}

// undo takes back in tree those changes from the tree before to the tree after that unwanted picks. It returns the new
// tree and their paths. Each change is given in reverse, so its Before is the entry that after has.
func (e *Executor) undo(tree, before, after string, unwanted func(workspace.Change) bool) (string, []string, error) {
	back, err := e.Repo.Changes(after, before)
	if err != nil {
		return "", nil, err
	}
	back = slices.DeleteFunc(back, func(c workspace.Change) bool { return !unwanted(c) })
	tree, err = e.Repo.With(tree, back)
	return tree, workspace.Paths(back), err
}

// restore puts the paths that a run may not change back as the base has them.
func (e *Executor) restore(tree string, barred func(path string) bool) (string, []string, error) {
	return e.undo(tree, e.Origin.Base.Tree, tree, func(c workspace.Change) bool { return barred(c.Path) })
}

// undoSecrets takes back a command's changes to the files that now hold a secret, so that no patch can.
func (e *Executor) undoSecrets(tree, earlier string) (string, []string, error) {
	var unread error
	tree, paths, err := e.undo(tree, earlier, tree, func(c workspace.Change) bool {
		content, err := e.Repo.Content(c.Before)
		unread = cmp.Or(unread, err)
		return err != nil || string(content) == workspace.Withheld || e.Environment.HoldsSecret(content)
	})
	return tree, paths, cmp.Or(unread, err)
}

// InPlace gives run the attempt's own sandbox, and the next step undoes whatever that wrote. Run says if the sandbox was lost.
func (e *Executor) InPlace(ctx context.Context, step Step, run func(sandbox.Sandbox) (lost bool, err error)) error {
	return e.use(ctx, step, func(p *place) (keep bool, err error) {
		lost, err := run(p.box)
		if err != nil || lost {
			return false, sandboxError(ctx, err)
		}
		_, _, err = p.folder.Snapshot()
		return true, err
	})
}

// Fresh gives run a folder and a sandbox that nothing else has touched.
func (e *Executor) Fresh(ctx context.Context, tree string, run func(sandbox.Sandbox) error) error {
	p, err := e.open(ctx, tree)
	if err != nil {
		return err
	}
	defer p.discard()
	return sandboxError(ctx, run(p.box))
}

// WithSandbox gives use a fresh sandbox at a tree, with the path of its working folder, and throws both away afterwards.
func (e *Executor) WithSandbox(ctx context.Context, tree string, use func(box sandbox.Sandbox, dir string) error) error {
	p, err := e.start(ctx, tree)
	if err != nil {
		return err
	}
	defer p.discard()
	return use(p.box, p.folder.Dir())
}

// Rollback throws an attempt's folder and sandbox away, with all their scratch, and prepares new
// ones at tree. It returns the checksum of the new folder, read back from the disk.
func (e *Executor) Rollback(ctx context.Context, attempt int, tree string) (string, error) {
	e.swap(attempt, nil).discard()
	p, err := e.open(ctx, tree)
	if err != nil {
		return "", err
	}
	checksum, err := p.folder.Checksum()
	if err == nil && checksum != tree {
		err = fault.New("the restored folder has the checksum %s instead of %s", checksum, tree).Remedy("put HYDRA_HOME on a file system that keeps case, modes and symbolic links")
	}
	if err != nil {
		p.discard()
		return "", err
	}
	e.swap(spare, p).discard()
	return checksum, nil
}

// Release ends every idle sandbox and removes its folder. The next step starts a new one.
func (e *Executor) Release() {
	e.pool.drain()
	e.mu.Lock()
	idle := e.idle
	e.idle = nil
	e.mu.Unlock()
	for _, p := range idle {
		p.discard()
	}
}

func (e *Executor) use(ctx context.Context, step Step, run func(*place) (keep bool, err error)) error {
	p := e.swap(step.Attempt, nil)
	if p == nil {
		p = e.swap(spare, nil)
	}
	// An earlier execution of this very step may have left its traces in the scratch.
	if p != nil && (p.step == step.Key || p.folder.Sync(step.Tree) != nil) {
		p.discard()
		p = nil
	}
	reused := p != nil
	if !reused {
		var err error
		if p, err = e.open(ctx, step.Tree); err != nil {
			return err
		}
	}
	p.step = step.Key
	keep, err := run(p)
	if err == nil && keep {
		p = e.swap(step.Attempt, p)
	}
	p.discard()
	if reused && errors.Is(err, sandbox.ErrGone) {
		return e.use(ctx, step, run)
	}
	return err
}

func (e *Executor) swap(attempt int, p *place) *place {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.idle == nil {
		e.idle = map[int]*place{}
	}
	old := e.idle[attempt]
	e.idle[attempt] = p
	return old
}

// open returns a place at tree in which nothing has run, from the pool if one is ready or on its way.
func (e *Executor) open(ctx context.Context, tree string) (*place, error) {
	defer e.pool.fill(e.Environment.Warm, func(ctx context.Context) (*place, error) { return e.warm(ctx, tree) })
	p := e.pool.take(ctx)
	if p != nil && p.folder.Sync(tree) == nil && p.answers(ctx) {
		return p, nil
	}
	p.discard()
	return e.start(ctx, tree)
}

// answers is false for a sandbox that was removed, or whose lifetime ran out, while it waited.
func (p *place) answers(ctx context.Context) bool {
	result, err := p.box.Exec(ctx, sandbox.Command{Timeout: 10 * time.Second})
	return err == nil && result.ExitCode == 0
}

// warm starts a place and takes its first snapshot, which is the only one that must look at every file.
func (e *Executor) warm(ctx context.Context, tree string) (*place, error) {
	p, err := e.start(ctx, tree)
	if err != nil {
		return nil, err
	}
	if _, _, err := p.folder.Snapshot(); err != nil {
		p.discard()
		return nil, err
	}
	return p, nil
}

func (e *Executor) start(ctx context.Context, tree string) (*place, error) {
	return e.startIn(ctx, e.Environment, e.Rules, tree)
}

func (e *Executor) startIn(ctx context.Context, env environment.Environment, rules *workspace.Rules, tree string) (*place, error) {
	uid, gid := env.User()
	folder, err := e.Repo.Checkout(e.Dir, tree, rules, workspace.Owner{UID: uid, GID: gid})
	if err != nil {
		return nil, err
	}
	folder.Withhold = env.HoldsSecret
	box, err := env.Start(ctx, folder.Dir(), e.Owner)
	if err != nil {
		_ = folder.Remove()
		return nil, sandboxError(ctx, err)
	}
	return &place{folder: folder, box: box}, nil
}

func sandboxError(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w: %w", ErrSandbox, err)
}
