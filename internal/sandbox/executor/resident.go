package executor

import (
	"context"
	"slices"

	"hydranet/internal/code/workspace"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
)

// StateDir is where a resident's sandbox sees its state folder.
const StateDir = "/opt/agent-state"

// Resident is a sandbox for one program that runs through many steps, such as an outside agent.
type Resident struct {
	executor *Executor
	place    *place
	state    *workspace.Folder
}

// Residence says what a resident starts with.
type Residence struct {
	Environment environment.Environment
	Gateway     *sandbox.Gateway
	// Tree is that of the working folder, and State that of the state folder, or empty.
	Tree, State string
	// Litter and StateLitter are the lines of a .gitignore file that keep what the program drops out of those trees.
	Litter, StateLitter []string
}

// Reside starts a resident. Close it after use.
func (e *Executor) Reside(ctx context.Context, in Residence) (*Resident, error) {
	uid, gid := in.Environment.User()
	state, err := e.Repo.StateFolder(e.Dir, in.State, in.StateLitter, workspace.Owner{UID: uid, GID: gid})
	if err != nil {
		return nil, err
	}
	env := in.Environment
	env.Gateway, env.Mounts = in.Gateway, append(slices.Clone(env.Mounts), sandbox.Mount{Source: state.Dir(), Target: StateDir, Writable: true})
	p, err := e.startIn(ctx, env, e.Rules.With(in.Litter), in.Tree)
	if err != nil {
		_ = state.Remove()
		return nil, err
	}
	r := &Resident{e, p, state}
	// Its commands are not seen before they run, so any may ask for the history.
	if err := e.showAncestors(ctx, p); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Exec runs the program. The other methods may be called meanwhile.
func (r *Resident) Exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	return r.place.box.Exec(ctx, command)
}

// Snapshot stores the working folder, whose last tree was before. What a run may not change is undone there too.
func (r *Resident) Snapshot(before string) (effect Effect, err error) {
	if effect.Tree, effect.TooLarge, err = r.place.folder.Snapshot(); err != nil {
		return effect, err
	}
	if err := r.executor.undoBarred(r.place, before, &effect); err != nil {
		return effect, err
	}
	return effect, r.place.folder.Sync(effect.Tree)
}

// Reset makes the working folder hold a tree, whatever has been written to it.
func (r *Resident) Reset(tree string) error {
	if _, _, err := r.place.folder.Snapshot(); err != nil {
		return err
	}
	return r.place.folder.Sync(tree)
}

// State stores the state folder. Its tree is the empty string if it holds nothing, or not all that it should.
func (r *Resident) State() (string, error) {
	tree, tooLarge, err := r.state.Snapshot()
	if err != nil || len(tooLarge) > 0 || workspace.IsEmptyTree(tree) {
		return "", err
	}
	return tree, nil
}

// Stop ends every process, and keeps the folders.
func (r *Resident) Stop() { _ = r.place.box.Close() }

// Close removes it all.
func (r *Resident) Close() {
	r.place.discard()
	_ = r.state.Remove()
}

// Undone lists the paths whose changes were left out of the tree for a rule of the run.
func (e Effect) Undone() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.InSubmodule, e.OutsideSlice, e.WithSecret))))
}
