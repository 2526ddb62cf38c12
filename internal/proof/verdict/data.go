package verdict

import (
	"path"
	"regexp"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
)

var (
	// Tests keep their expectations in such folders and files, but so may a product its data.
	dataFolder = regexp.MustCompile(`(^|/)(fixtures?|goldens?|snapshots|expected|baselines?|cassettes)/`)
	dataFile   = regexp.MustCompile(`(\.(txt|jsonl?|[ct]sv|ya?ml|xml|golden|expected|out|snap|dat|md|rst)|(^|/)\.?[^./]+)$`)
	// otherCode is code in a language whose tests hydra does not read.
	otherCode = regexp.MustCompile(`\.(s|pyx|pxd|pyi|kt|rb|sh|vue|svelte|proto|y|peg(js)?)$|(^|/)(GNU)?[Mm]akefile$`)
)

// mayBeExpected is true of a file that could hold what a test expects: one that the tests name, or data that the
// product's own code does not lead to. A test that computes the name still names the folder or the suffix.
func (p Protection) mayBeExpected(c lang.Change) bool {
	if c.Before != nil && dataFolder.MatchString(c.Path) {
		return true
	}
	if IsCode(c.Path) || p.Manifest(c.Path) {
		return false
	}
	name, dir, suffix := path.Base(c.Path), path.Base(path.Dir(c.Path)), path.Ext(c.Path)
	namesFolder := func(in func(string) bool) bool {
		return dir != "." && slices.ContainsFunc([]string{dir + "/", dir + `"`, dir + "'", "embed " + dir}, in)
	}
	namesSuffix := func(in func(string) bool) bool {
		return suffix != "" && slices.ContainsFunc([]string{suffix + `"`, suffix + "'", suffix + "`", "*" + suffix}, in)
	}
	switch {
	case p.InTests(name):
		return true
	case p.InSource(name), namesFolder(p.InSource) && (namesSuffix(p.InSource) || !namesFolder(p.InTests) && !namesSuffix(p.InTests)):
		return false
	default:
		return dataFile.MatchString(c.Path) || namesFolder(p.InTests) && namesSuffix(p.InTests)
	}
}

// IsCode reports whether a file is source code, in any language.
func IsCode(name string) bool { return languages.Of(name) != nil || otherCode.MatchString(name) }
