package python

import (
	"cmp"
	"os"
	"slices"

	"hydranet/internal/lang"
)

// askPip prints where pip looks, and where it fetches files, when nothing is configured.
const askPip = "from pip._internal.models.index import PyPI; print(PyPI.url, PyPI.file_storage_domain)"

// Downloads implements lang.Toolchain.
func (Language) Downloads() lang.Downloads {
	pipConf := []string{os.Getenv("PIP_CONFIG_FILE"), lang.InHome(".config/pip/pip.conf"), lang.InHome(".pip/pip.conf"), "/etc/pip.conf"}
	index := cmp.Or(os.Getenv("PIP_INDEX_URL"), lang.UserSetting("index[-_]url", pipConf...))
	return lang.Downloads{
		Env: slices.Concat(
			lang.SetVariables(func(string) string { return index }, "PIP_INDEX_URL", "UV_INDEX_URL"),
			lang.SetVariables(os.Getenv, "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_INDEX_URL", "UV_DEFAULT_INDEX"),
			// An installer must not import the workspace's modules in place of its own.
			[]string{"PYTHONPATH=", "PIP_DISABLE_PIP_VERSION_CHECK=1"}),
		Registries: slices.Concat(
			lang.Addresses(lang.SetVariables(os.Getenv,
				"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX")...),
			lang.UserAddresses(`url|find[-_]links`, append(pipConf,
				lang.InHome(".config/uv/uv.toml"), "/etc/uv/uv.toml", lang.InHome(".config/pypoetry/config.toml"), lang.InHome(".config/pdm/config.toml"))...)),
		AskRegistries:        []string{"python3", "-I", "-c", askPip},
		Proxy:                cmp.Or(os.Getenv("PIP_PROXY"), lang.UserSetting("proxy", pipConf...)),
		ProxyVariables:       []string{"PIP_PROXY"},
		CredentialFiles:      []string{".config/pip/pip.conf", ".pip/pip.conf"},
		Certificates:         []string{os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("PIP_CERT"), lang.UserSetting("cert", pipConf...)},
		CertificateVariables: []string{"PIP_CERT", "REQUESTS_CA_BUNDLE"},
	}
}
