package rust

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProbeDoesNotSplitTheTryMacro(t *testing.T) {
	content := []byte("fn save(w: &mut W) -> Result<()> {\n    try!(w.write(b\"a\"));\n    Ok(())\n}\n")
	probed := string(Language{}.Probe("lib.rs", content, Language{}.Grammar("lib.rs").Statements(content), 0))
	require.Contains(t, probed, "} try!(w.write")
	require.Contains(t, probed, "} Ok(())")
}
