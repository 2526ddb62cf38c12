package secret

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADatabasesAddressAndItsPasswordAreRedacted(t *testing.T) {
	const address = "postgres://hydra:correct%20horse%20battery@db/index"
	redact := Redactor(func(name string) string { return map[string]string{"HYDRA_DATABASE_URL": address}[name] })
	require.Equal(t, "[redacted HYDRA_DATABASE_URL], as hydra, with [redacted HYDRA_DATABASE_URL]",
		redact(address+", as hydra, with correct horse battery"))
}
