package proof

import (
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/proof/tidy"
)

// Leaner returns the trees that are a patch without its scratch, the leanest first. There are none if it has no scratch.
func (p *Prover) Leaner(tree string) (trees []string, err error) {
	changes, err := p.changes(tree)
	if err != nil {
		return nil, err
	}
	base, err := p.files(p.base(), func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	scratch, strays := tidy.Files(changes, base, p.Issue+"\n"+p.Settings.Test+"\n"+p.Settings.Suite)
	for _, cut := range []struct {
		files  []string
		prints bool
	}{{slices.Concat(scratch, strays), true}, {scratch, true}, {scratch, false}} {
		var contents map[string][]byte
		if cut.prints {
			contents = tidy.Prints(slices.DeleteFunc(slices.Clone(changes), func(c lang.Change) bool { return slices.Contains(cut.files, c.Path) }))
		}
		lean, err := p.with(tree, contents)
		if err == nil {
			lean, err = p.Executor.Repo.Without(lean, cut.files)
		}
		if err != nil {
			return nil, err
		}
		if lean != tree && lean != p.base() && !slices.Contains(trees, lean) {
			trees = append(trees, lean)
		}
	}
	return trees, nil
}

// DebugPrints names the debug prints that a tree adds to the base.
func (p *Prover) DebugPrints(tree string) ([]string, error) {
	changes, err := p.changes(tree)
	return tidy.RemainingPrints(changes), err
}
