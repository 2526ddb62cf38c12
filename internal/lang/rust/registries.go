package rust

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"hydranet/internal/lang"
)

// userConfig is the part of the user's settings for Cargo that says where packages come from. It holds no token.
type userConfig struct {
	Source     map[string]map[string]string `toml:"source,omitempty"`
	Registries map[string]map[string]string `toml:"registries,omitempty"`
}

func userConfigFile() string {
	return filepath.Join(cmp.Or(os.Getenv("CARGO_HOME"), lang.InHome(".cargo")), "config.toml")
}

// userSources returns those settings as a file. Tests need it too, since Cargo files packages under their source.
func userSources() string {
	var all struct{ Source, Registries map[string]map[string]any }
	text, _ := os.ReadFile(userConfigFile())
	_ = toml.Unmarshal(text, &all) // the user's own cargo will name the mistake
	addresses := func(tables map[string]map[string]any) map[string]map[string]string {
		kept := map[string]map[string]string{}
		for name, table := range tables {
			kept[name] = map[string]string{}
			for _, key := range []string{"replace-with", "registry", "index"} {
				value, _ := table[key].(string)
				if address, err := url.Parse(value); err == nil && value != "" {
					address.User = nil
					kept[name][key] = address.String()
				}
			}
		}
		return kept
	}
	text, _ = toml.Marshal(userConfig{addresses(all.Source), addresses(all.Registries)})
	return strings.TrimSpace(string(text))
}

// Downloads implements lang.Toolchain.
func (Language) Downloads() lang.Downloads {
	return lang.Downloads{
		Env:            append(lang.SetVariables(os.Getenv, "RUSTUP_DIST_SERVER"), "CARGO_NET_OFFLINE=false"),
		Registries:     lang.Addresses(userSources(), os.Getenv("RUSTUP_DIST_SERVER")),
		Proxy:          os.Getenv("CARGO_HTTP_PROXY"),
		ProxyVariables: []string{"CARGO_HTTP_PROXY"}, CredentialFiles: []string{".cargo/credentials.toml"},
		Certificates:         []string{os.Getenv("CARGO_HTTP_CAINFO")},
		CertificateVariables: []string{"CARGO_HTTP_CAINFO"},
	}
}
