package environment

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

const certificatesInside = "/opt/ca.pem"

// proxyVariables tell package managers how to get to their registries.
var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"}

// network is what a set-up sandbox needs to reach the registries that the host reaches.
type network struct {
	env    []string
	mounts []sandbox.Mount
	// script writes the credential files. It travels over the channel, and is stored nowhere.
	script string
}

func findNetwork(parts []part, withCredentials bool) (n network) {
	variables := lang.SetVariables(os.Getenv, proxyVariables...)
	certificateVariables, credentialFiles := []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO"}, []string{".netrc"}
	for _, each := range parts {
		variables = append(variables, each.machine.SetupEnv...)
		certificateVariables = append(certificateVariables, each.Traits().CertificateVariables...)
		credentialFiles = append(credentialFiles, each.Traits().CredentialFiles...)
	}
	for _, pair := range variables {
		name, value, _ := strings.Cut(pair, "=")
		if withCredentials || value == "" {
			n.env = append(n.env, pair)
		} else if value = withoutCredentials(value); value != "" {
			n.env = append(n.env, name+"="+value)
		}
	}
	if bundle := certificateBundle(); bundle != "" {
		n.mounts = []sandbox.Mount{{Source: resolve(bundle), Target: certificatesInside}}
		n.env = append(n.env, lang.SetVariables(func(string) string { return certificatesInside }, certificateVariables...)...)
	}
	if !withCredentials {
		return n
	}
	for _, name := range credentialFiles {
		if text, err := os.ReadFile(lang.InHome(name)); err == nil {
			n.script += "mkdir -p ~/" + filepath.Dir(name) + "; printf %s " + sandbox.Quote(string(text)) + " >~/" + name + "\n"
		}
	}
	return n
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
