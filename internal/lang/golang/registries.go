package golang

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"hydranet/internal/lang"
)

// Downloads implements lang.Toolchain.
func (Language) Downloads() lang.Downloads {
	configDir, _ := os.UserConfigDir()
	lookup := func(name string) string {
		return cmp.Or(os.Getenv(name), lang.UserSetting(name, filepath.Join(configDir, "go", "env")))
	}
	registries := lang.Addresses(lookup("GOPROXY"), lookup("GOSUMDB"))
	// Private modules are fetched straight from the hosts that their paths start with.
	for pattern := range strings.SplitSeq(lookup("GOPRIVATE")+","+lookup("GONOPROXY"), ",") {
		if host, _, _ := strings.Cut(pattern, "/"); strings.Contains(host, ".") {
			registries = append(registries, host)
		}
	}
	return lang.Downloads{
		Env:        lang.SetVariables(lookup, "GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB"),
		Registries: registries, AskRegistries: []string{"go", "env", "GOPROXY", "GOSUMDB"},
	}
}
