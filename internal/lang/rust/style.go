package rust

import (
	"cmp"
	"path"
	"regexp"

	"hydranet/internal/lang"
)

var (
	callsRustfmt = regexp.MustCompile(`\bcargo( \+\S+)? fmt\b|\brustfmt\b|id: *fmt\b`)
	callsClippy  = regexp.MustCompile(`\bcargo( \+\S+)? clippy\b|id: *clippy\b`)
)

// StyleTools implements lang.Toolchain.
func (Language) StyleTools(t lang.Tree, dir string) (tools []lang.StyleTool) {
	manifest := t.Read(path.Join(dir, "Cargo.toml"))
	if manifest == "" {
		return nil
	}
	chores := t.Chores(dir) + t.Chores(".")
	if t.Holds(dir, "*rustfmt.toml") || t.Holds(".", "*rustfmt.toml") || callsRustfmt.MatchString(chores) {
		const declared = `(?m)^edition\s*=\s*["'](\d+)`
		edition := cmp.Or(lang.FirstGroup(declared, manifest), lang.FirstGroup(declared, t.Read("Cargo.toml")), "2015")
		tools = append(tools, lang.StyleTool{Name: "rustfmt", Mend: "rustfmt --edition " + edition + ` "$@"`})
	}
	if callsClippy.MatchString(chores) {
		tools = append(tools, lang.StyleTool{Name: "clippy", Check: "cargo clippy --offline --quiet --all-targets -- -D warnings"})
	}
	return tools
}
