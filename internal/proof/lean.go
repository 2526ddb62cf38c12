package proof

import (
	"maps"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/proof/tidy"
)

// Leaner returns the trees that are a patch without its scratch, the leanest first. There are none if it has no scratch.
func (p *Prover) Leaner(tree string) (trees []string, err error) {
	sorted, err := p.classify(tree, []string{p.Settings.Test}, nil, nil)
	if err != nil {
		return nil, err
	}
	var changes []lang.Change
	for _, name := range slices.Sorted(maps.Keys(sorted.files)) {
		changes = append(changes, sorted.files[name])
	}
	withoutFiles, err := p.Executor.Repo.Without(tree, tidy.Files(changes, sorted.Patch, p.Issue+"\n"+p.Settings.Test+"\n"+p.Settings.Suite))
	if err != nil {
		return nil, err
	}
	withoutPrints, err := p.with(withoutFiles, tidy.Prints(changes, sorted.Patch))
	return slices.DeleteFunc(slices.Compact([]string{withoutPrints, withoutFiles}), func(lean string) bool { return lean == tree || lean == p.base() }), err
}
