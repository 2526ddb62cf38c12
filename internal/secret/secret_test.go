package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
)

func TestADatabasesAddressAndItsPasswordAreRedacted(t *testing.T) {
	const address = "postgres://hydra:correct%20horse%20battery@db/index"
	redact := Redactor(func(name string) string { return map[string]string{"HYDRA_DATABASE_URL": address}[name] })
	require.Equal(t, "[redacted HYDRA_DATABASE_URL], as hydra, with [redacted HYDRA_DATABASE_URL]",
		redact(address+", as hydra, with correct horse battery"))
}

func TestNoPieceOfASecretSurvivesWhereOutputIsCut(t *testing.T) {
	const value = "SECRET_VALUE"
	redact := Redactor(func(name string) string { return map[string]string{"X": value}[name] }, "X")
	output := strings.Repeat("-"+value, 20)
	for limit := range len(output) {
		require.NotRegexp(t, `[A-W_]`, redact(sandbox.Clip(output, limit)), limit)
	}
}
