package rust

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

var testFile = regexp.MustCompile(`(^|/)(tests/[^/]*|tests?|\w+_tests?)\.rs$`)

// HoldsTests implements lang.Testing.
func (Language) HoldsTests(name string) bool { return testFile.MatchString(name) }

var (
	runnerSettings = regexp.MustCompile(`(^|/)(\.cargo/config(\.toml)?|\.config/nextest\.toml|rust-toolchain(\.toml)?)$`)
	// steersTests matches what turns tests or their checks off, or swaps a dependency for other code.
	steersTests = regexp.MustCompile(`(?m)^\s*((doc|auto)?tests?|overflow-checks|debug-assertions)\s*=\s*false|^\[(patch|replace)\b.*`)
)

// SteersRunner implements lang.Testing.
func (Language) SteersRunner(c lang.Change, _ fs.FS) bool {
	return runnerSettings.MatchString(c.Path) || path.Base(c.Path) == "Cargo.toml" && c.Before != nil && c.Alters(steersTests)
}

var nameInID = regexp.MustCompile(`(?:::| )(\w+)(?: #\d+)?$`)

// TestName implements lang.Testing. An example's is that of what it documents.
func (Language) TestName(id string) string {
	if match := nameInID.FindStringSubmatch(id); match != nil {
		return match[1]
	}
	return ""
}

// Scaffold implements lang.Testing.
func (Language) Scaffold(c lang.Change) []byte { return layout.Scaffold(c.Before, c.After) }

// probe names the standard library itself, so that it works in a crate that does without, and needs no unsafe code.
const probe = `#[allow(warnings, unused_extern_crates, unused_qualifications)] { extern crate std as hydra_std; ` +
	`static HYDRA_SEEN: hydra_std::sync::Once = hydra_std::sync::Once::new(); HYDRA_SEEN.call_once(|| { let _ = hydra_std::fs::create_dir("%s/%d"); }); } `

// Probe implements lang.Testing.
func (Language) Probe(_ string, content []byte, sites []syntax.Site, first int) []byte {
	var splices []syntax.Splice
	for i, site := range sites {
		at := site.Statement.StartWith(layout.Attached...)
		splices = append(splices, syntax.Splice{Start: at, End: at, Text: fmt.Sprintf(probe, lang.RanDir, first+i)})
	}
	return syntax.Apply(content, splices)
}

var failingAssertions = [][2]string{{"assert!", "(1 > 2)"}, {"assert_eq!", "(1, 2)"}, {"assert_ne!", "(1, 1)"}}

// Plant implements lang.Testing. Each module with tests gets its own, since it may be compiled only with some feature,
// and may see other macros.
func (Language) Plant(_ string, content []byte, label string) []byte {
	var splices []syntax.Splice
	var planted []*syntax.Node
	for n := range grammar.Parse(content).Root.All() {
		if !n.Is("function_item") || !hasAttribute(n, marksTest) || n.Inside("function_item") != nil || slices.Contains(planted, n.Parent) {
			continue
		}
		bodies := []string{"panic!()"}
		for _, assertion := range failingAssertions {
			if strings.Contains(n.Parent.Text(), assertion[0]) {
				bodies = append(bodies, assertion[0]+assertion[1])
			}
		}
		for _, body := range bodies {
			splices = append(splices, syntax.Splice{Start: n.End, End: n.End, Text: fmt.Sprintf(" #[test] fn %s%d() { %s; }", label, len(splices), body)})
		}
		planted = append(planted, n.Parent)
	}
	if len(splices) == 0 {
		return nil
	}
	return syntax.Apply(content, splices)
}
