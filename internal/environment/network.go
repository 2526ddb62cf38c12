package environment

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"hydranet/internal/sandbox"
)

const certificatesInside = "/opt/ca.pem"

// networkVariables tell package managers where their registries are, and how to get there.
var networkVariables = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "PIP_EXTRA_INDEX_URL",
	"PIP_TRUSTED_HOST", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB",
}

// credentialFiles, relative to the home folder, reach set-up only when the user opts in.
var credentialFiles = []string{".netrc", ".npmrc", ".config/pip/pip.conf", ".pip/pip.conf"}

// network is what a set-up sandbox needs to reach the registries that the host reaches.
type network struct {
	env    []string
	mounts []sandbox.Mount
	// script writes the credential files. It travels over the channel, and is stored nowhere.
	script string
}

func findNetwork(withCredentials bool) network {
	var n network
	set := func(name, value string) {
		if !withCredentials {
			value = withoutCredentials(value)
		}
		if value != "" {
			n.env = append(n.env, name+"="+value)
		}
	}
	set("PIP_INDEX_URL", pipIndex())
	set("UV_INDEX_URL", pipIndex())
	set("npm_config_registry", cmp.Or(os.Getenv("npm_config_registry"), os.Getenv("NPM_CONFIG_REGISTRY"), setting("registry", inHome(".npmrc"))))
	configDir, _ := os.UserConfigDir()
	for _, name := range networkVariables {
		set(name, cmp.Or(os.Getenv(name), setting(name, filepath.Join(configDir, "go", "env"))))
	}
	if bundle := certificateBundle(); bundle != "" {
		n.mounts = []sandbox.Mount{{Source: resolve(bundle), Target: certificatesInside}}
		for _, name := range []string{"SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"} {
			set(name, certificatesInside)
		}
	}
	if withCredentials {
		for _, name := range credentialFiles {
			if text, err := os.ReadFile(inHome(name)); err == nil {
				n.script += "mkdir -p ~/" + filepath.Dir(name) + "; printf %s " + sandbox.Quote(string(text)) + " >~/" + name + "\n"
			}
		}
	}
	return n
}

func inHome(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, name)
}

func pipIndex() string {
	return cmp.Or(os.Getenv("PIP_INDEX_URL"), setting("index[-_]url", inHome(".config/pip/pip.conf"), inHome(".pip/pip.conf"), "/etc/pip.conf"))
}

// setting returns the first value of a key in files of "key = value" lines.
func setting(key string, files ...string) string {
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if value := submatch(`(?m)^`+key+`\s*=[ \t]*(\S+)`, string(text)); value != "" {
			return value
		}
	}
	return ""
}

// withoutCredentials strips the user and password from each address in a list.
func withoutCredentials(list string) string {
	for _, address := range strings.FieldsFunc(list, func(r rune) bool { return r == ' ' || r == ',' || r == '|' }) {
		parsed, err := url.Parse(address)
		switch {
		case err == nil && parsed.User != nil:
			parsed.User = nil
			list = strings.Replace(list, address, parsed.String(), 1)
		case strings.Contains(address, "@") && (err != nil || parsed.Host == ""):
			return ""
		}
	}
	return list
}

// certificateBundle returns the host's list of trusted authorities, which a company's proxy is part of, or "".
func certificateBundle() string {
	for _, file := range []string{
		os.Getenv("SSL_CERT_FILE"), os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("PIP_CERT"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	} {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	return ""
}
