package environment

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
)

// DeclaresDependencies reports whether a file has a say in what set-up installs.
func DeclaresDependencies(name string) bool {
	return slices.ContainsFunc(languages.All, func(l lang.Language) bool { return l.Traits().Declarations.MatchString(name) })
}

// inputsDigest changes when a set-up would install something else: with the manifests, or with the named files.
func inputsDigest(t lang.Tree, named []string) string {
	names := slices.Concat(named, slices.DeleteFunc(slices.Clone(t.Files), func(name string) bool { return !DeclaresDependencies(name) }))
	slices.Sort(names)
	sum := sha256.New()
	for _, name := range slices.Compact(names) {
		if file, err := t.FS.Open(name); err == nil {
			size, _ := io.Copy(sum, file)
			fmt.Fprintln(sum, name, size)
			_ = file.Close()
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
