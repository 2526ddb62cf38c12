package node

import (
	"cmp"
	_ "embed"
	"os"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

//go:embed setup/direct.cjs
var directConnections string

// Downloads implements lang.Toolchain.
func (Language) Downloads() lang.Downloads {
	npmrc := cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), lang.InHome(".npmrc"))
	registry := cmp.Or(os.Getenv("npm_config_registry"), os.Getenv("NPM_CONFIG_REGISTRY"), lang.UserSetting("registry", npmrc))
	return lang.Downloads{
		Env: append(lang.SetVariables(func(string) string { return registry }, "npm_config_registry", "pnpm_config_registry"),
			"npm_config_cache="+lang.DownloadsDir+"/npm", "npm_config_prefix="+lang.DepsDir, "npm_config_audit=false", "npm_config_fund=false",
			"ELECTRON_GET_USE_PROXY=1"),
		Script: "printf %s " + shell.Quote(directConnections) + " >/tmp/direct.cjs\n" +
			`export NODE_OPTIONS="--require /tmp/direct.cjs $NODE_OPTIONS"` + "\n",
		Registries: slices.Concat(
			lang.Addresses(registry, os.Getenv("YARN_REGISTRY"), os.Getenv("YARN_NPM_REGISTRY_SERVER"), os.Getenv("COREPACK_NPM_REGISTRY")),
			lang.UserAddresses(`registry|mirror|disturl`, npmrc, lang.InHome(".yarnrc"), lang.InHome(".yarnrc.yml"), lang.InHome(".bunfig.toml"))),
		AskRegistries:        []string{"npm", "config", "get", "registry"},
		Proxy:                cmp.Or(os.Getenv("npm_config_https_proxy"), lang.UserSetting("https-proxy", npmrc), lang.UserSetting("proxy", npmrc)),
		ProxyVariables:       []string{"npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"},
		CredentialFiles:      []string{".npmrc"},
		Certificates:         []string{os.Getenv("NODE_EXTRA_CA_CERTS"), lang.UserSetting("cafile", npmrc)},
		CertificateVariables: []string{"NODE_EXTRA_CA_CERTS"},
	}
}
