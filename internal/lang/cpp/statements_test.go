package cpp

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheMembersOfAnExportedClassAreNoStatements(t *testing.T) {
	const header = "class SHOP_API Cart\n{\npublic:\n    int size() {\n        return n;\n    }\n    int n;\n    int m;\n};\n\nint one() {\n    return 1;\n}\n"
	var lines []int
	for _, site := range (Language{}).Grammar("cart.hpp").Statements([]byte(header)) {
		lines = append(lines, site.Statement.Line)
	}
	require.Subset(t, []int{5, 12}, lines)
	require.Contains(t, lines, 12)
}
