package python

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
)

func TestAFormatterIsInstalledInTheVersionThatTheProjectPins(t *testing.T) {
	for _, c := range [][3]string{
		{".pre-commit-config.yaml", "repos:\r\n- repo: ../blacken-docs\r\n  rev: 1.0\r\n- repo: ../black-pre-commit-mirror\r\n  rev: '24.4.2'\r\n", "24.4.2"},
		{".pre-commit-config.yaml", "repos:\n- repo: ../black\n  rev: 0123456789012345678901234567890123456789  # frozen: 23.1.0\n", "23.1.0"},
		{"uv.lock", "[[package]]\nname = \"black\"\nversion = \"25.1.0\"\n", "25.1.0"},
		{"requirements-lint.txt", "flake8-black==0.3\nblack==22.3.0\n", "22.3.0"},
		{"pyproject.toml", "dev = [\"black>=22\"]\n", ""},
	} {
		require.Equal(t, c[2], pinnedVersion(lang.Scan(fstest.MapFS{c[0]: {Data: []byte(c[1])}}, ""), ".", "black"), c[1])
	}
}
