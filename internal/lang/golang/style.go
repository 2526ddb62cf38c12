package golang

import "hydranet/internal/lang"

// asPackages turns the files among a script's arguments into their packages.
const asPackages = `for file; do shift; set -- "$@" "${file%/*}"; done; `

// StyleTools implements lang.Toolchain.
func (Language) StyleTools(t lang.Tree, dir string) []lang.StyleTool {
	if !t.Holds(dir, "go.mod") {
		return nil
	}
	return []lang.StyleTool{{Name: "gofmt", Mend: `gofmt -w "$@"`}, {Name: "go vet", Check: warmCache + "\n" + asPackages + `go vet "$@"`}}
}
