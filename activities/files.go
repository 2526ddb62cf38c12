package activities

import (
	"io/fs"
	"sync"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/proof"
	"hydranet/internal/sandbox/executor"
)

// files are a run's trees, with the sandboxes that work on them. An inference node has none.
type files struct {
	*runInfo
	repo     *workspace.Repository
	executor *executor.Executor
	prover   *proof.Prover

	// remote is set on a node. nearest is the tree last sent or fetched, from which the next transfer is a delta.
	remote   *mesh.Remote
	transfer sync.Mutex
	nearest  string
}

// Diff implements promptFiles.
func (s *files) Diff(tree string) (string, error) { return s.repo.Diff(s.base(), tree) }

// BaseFile implements promptFiles.
func (s *files) BaseFile(name string) ([]byte, error) { return fs.ReadFile(s.repo.FS(s.base()), name) }

// watchDamage returns a function that reports any corrupt object read since. An inference node has no repository to watch.
func (s *files) watchDamage() func() error {
	if s.repo == nil {
		return func() error { return nil }
	}
	return s.repo.WatchDamage()
}

// fetch makes sure that a node has the trees that a step names. The coordinator has them all.
func (s *files) fetch(trees ...string) error {
	if s.remote == nil {
		return nil
	}
	s.transfer.Lock()
	defer s.transfer.Unlock()
	for _, tree := range trees {
		if err := s.remote.FetchTree(s.repo, tree, s.nearest); err != nil {
			return err
		}
		s.nearest = tree
	}
	return nil
}

// publish makes a tree that a step has made from another safe off the node.
func (s *files) publish(tree, from string) error {
	if s.remote == nil || tree == from {
		return nil
	}
	s.transfer.Lock()
	defer s.transfer.Unlock()
	s.nearest = tree
	return s.remote.PublishTree(s.repo, tree, from)
}

// publishState is publish for the tree of an agent's state folder, of which either may be empty.
func (s *files) publishState(tree, from string) error {
	if s.remote == nil || tree == from || tree == "" {
		return nil
	}
	return s.remote.PublishTree(s.repo, tree, from)
}
