package executor

import (
	"context"

	"hydranet/internal/sandbox"
)

// Scratchpad runs commands on any trees, one after another, in a sandbox that belongs to no attempt. Close it after use.
type Scratchpad struct {
	executor *Executor
	place    *place
}

// Scratchpad starts its sandbox only for its first command.
func (e *Executor) Scratchpad() *Scratchpad { return &Scratchpad{executor: e} }

// Exec runs a command on a tree, and stores the tree that it leaves.
func (s *Scratchpad) Exec(ctx context.Context, tree string, command sandbox.Command) (effect Effect, err error) {
	if s.place == nil || s.place.folder.Sync(tree) != nil {
		s.Close()
		if s.place, err = s.executor.open(ctx, tree); err != nil {
			return effect, err
		}
	}
	if effect.Result, err = s.place.box.Exec(ctx, command); err != nil || effect.Lost || effect.OutOfDisk {
		s.Close()
		effect.Tree = tree
		return effect, sandboxError(ctx, err)
	}
	if effect.Tree, effect.TooLarge, err = s.place.folder.Snapshot(); err != nil {
		return effect, err
	}
	return effect, s.executor.undoBarred(s.place, tree, &effect)
}

// Close removes the sandbox and its folder.
func (s *Scratchpad) Close() {
	s.place.discard()
	s.place = nil
}
