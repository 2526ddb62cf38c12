package lang

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRegistriesAreReadFromSettingsAsPeopleWriteThem(t *testing.T) {
	file := filepath.Join(t.TempDir(), "settings")
	require.NoError(t, os.WriteFile(file, []byte("[global]\r\nindex-url = https://a.example/simple\r\nextra-index-url =\n    https://b.example\n"+
		"# index-url = https://old.example\n    https://c.example\nproxy = http://proxy.example:3128\n"+
		"@team:registry=http://d.example:4873/\nnpmRegistryServer: \"https://e.example\"\nhomepage=https://f.example\n"), 0o600))
	require.Equal(t, []string{"https://a.example/simple", "https://b.example", "https://c.example", "http://d.example:4873/", "https://e.example"},
		UserAddresses(`url|registry`, file, file+".absent"))
}
