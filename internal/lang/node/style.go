package node

import (
	"path"
	"regexp"

	"hydranet/internal/lang"
)

// installed puts the programs of the folder's packages on PATH, and those of every folder above it.
const installed = `up=$PWD; while [ -n "$up" ]; do found=$found$up/node_modules/.bin:; up=${up%/*}; done; PATH=$found$PATH; `

// StyleTools implements lang.Toolchain. They come with the project's own packages.
func (Language) StyleTools(t lang.Tree, dir string) (tools []lang.StyleTool) {
	manifest := t.Read(path.Join(dir, "package.json"))
	if t.Holds(dir, "eslint.config.*", ".eslintrc*") || regexp.MustCompile(`"eslintConfig"\s*:`).MatchString(manifest) {
		tools = append(tools, lang.StyleTool{Name: "eslint", Mend: installed + `eslint --fix "$@" || [ $? = 1 ]`, Check: installed + `eslint "$@"`})
	}
	if t.Holds(dir, ".prettierrc*", "prettier.config.*") || regexp.MustCompile(`"prettier"\s*:`).MatchString(manifest) {
		tools = append(tools, lang.StyleTool{Name: "prettier", Mend: installed + `prettier --write "$@"`})
	}
	return tools
}
