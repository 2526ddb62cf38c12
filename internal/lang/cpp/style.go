package cpp

import "hydranet/internal/lang"

// StyleTools implements lang.Toolchain.
func (Language) StyleTools(t lang.Tree, dir string) []lang.StyleTool {
	if !t.Holds(dir, "[._]clang-format") {
		return nil
	}
	return []lang.StyleTool{{Name: "clang-format", Mend: `clang-format -i "$@"`}}
}
