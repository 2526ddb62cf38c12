package environment

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/egress"
	"hydranet/internal/text/shell"
)

const certificatesInside = "/opt/ca.pem"

var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "HYDRA_PROXY"}

// network is how a set-up sandbox reaches the registries that the host reaches.
type network struct {
	lang.Downloads
	config egress.Config
	// credentials writes the credential files. It travels over the channel, and is stored nowhere.
	credentials string
}

// network gathers the user's settings for all languages, since a command of set-up may use any.
func (o Options) network() (n network) {
	n.config = egress.Config{Allowed: o.AllowHosts, Upstream: *httpproxy.FromEnvironment()}
	n.ProxyVariables, n.CredentialFiles = slices.Clone(proxyVariables), []string{".netrc"}
	n.CertificateVariables = []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO"}
	var questions [][]string
	for _, language := range languages.All {
		d := language.Downloads()
		n.Script, n.Proxy = n.Script+d.Script, cmp.Or(n.Proxy, d.Proxy)
		n.ProxyVariables, n.CredentialFiles = append(n.ProxyVariables, d.ProxyVariables...), append(n.CredentialFiles, d.CredentialFiles...)
		n.Certificates, n.CertificateVariables = append(n.Certificates, d.Certificates...), append(n.CertificateVariables, d.CertificateVariables...)
		n.config.Registries, questions = append(n.config.Registries, d.Registries...), append(questions, d.AskRegistries)
		for _, pair := range d.Env {
			if name, value, _ := strings.Cut(pair, "="); o.RegistryCredentials || value == "" {
				n.Env = append(n.Env, pair)
			} else if value = withoutCredentials(value); value != "" {
				n.Env = append(n.Env, name+"="+value)
			}
		}
	}
	if up := &n.config.Upstream; up.HTTPProxy == "" && up.HTTPSProxy == "" {
		n.Proxy = cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"), n.Proxy)
		if strings.ContainsAny(n.Proxy, ".:") { // npm writes "null" or "false" for none
			up.HTTPProxy, up.HTTPSProxy = n.Proxy, n.Proxy
		}
	}
	n.config.DefaultRegistries = func() []string { return askRegistries(questions) }
	n.config.Authorities = authorities(n.Certificates)
	for _, name := range n.CredentialFiles {
		if text, err := os.ReadFile(lang.InHome(name)); err == nil && o.RegistryCredentials {
			n.credentials += "mkdir -p ~/" + filepath.Dir(name) + "; printf %s " + shell.Quote(string(text)) + " >~/" + name + "\n"
		}
	}
	return n
}

// askRegistries runs the user's own package managers, outside any repository. One that is not installed names none.
func askRegistries(commands [][]string) (addresses []string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, command := range commands {
		if len(command) == 0 {
			continue
		}
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Dir = "/"
		output, _ := cmd.Output()
		addresses = append(addresses, strings.FieldsFunc(string(output), func(r rune) bool { return strings.ContainsRune(" \n,|", r) })...)
	}
	return slices.DeleteFunc(addresses, func(address string) bool { return !strings.ContainsAny(address, ".:") })
}

// connect gives a sandbox its way out, and keeps the sandbox's bundle of authorities in dir. The proxy must be closed.
func (n network) connect(spec *sandbox.Spec, dir string) (*egress.Proxy, error) {
	proxy, err := egress.New(n.config)
	if err != nil {
		return nil, err
	}
	spec.Gateway = proxy.Gateway()
	spec.Env = slices.Concat(spec.Env, lang.SetVariables(func(string) string { return egress.URL }, n.ProxyVariables...), []string{"NO_PROXY=", "no_proxy="})
	if len(n.config.Authorities) == 0 {
		return proxy, nil
	}
	bundle := filepath.Join(dir, "ca.pem")
	spec.Mounts = append(slices.Clone(spec.Mounts), sandbox.Mount{Source: bundle, Target: certificatesInside})
	spec.Env = append(spec.Env, lang.SetVariables(func(string) string { return certificatesInside }, n.CertificateVariables...)...)
	return proxy, errors.Join(os.WriteFile(bundle, slices.Concat(n.config.Authorities, proxy.Authority()), 0o644), os.Chmod(bundle, 0o644))
}

// buildOn runs a build whose first stage is the image id. A repository may have chosen an image that is not hydra's
// own, and with it the programs that the build runs, so such a build gets only set-up's way out.
func (o Options) buildOn(ctx context.Context, docker *sandbox.Docker, id string, build sandbox.Build) (string, error) {
	if o.Image == "" {
		return docker.Build(ctx, build)
	}
	config := o.network().config
	config.Authorities = nil // the image trusts only its own
	proxy, err := egress.New(config)
	if err != nil {
		return "", err
	}
	defer proxy.Close()
	build.Beside = &sandbox.Spec{Dir: o.Dir, Image: id, Owner: o.Owner, Gateway: proxy.Gateway()}
	build.Args["http_proxy"], build.Args["https_proxy"] = egress.URL, egress.URL
	id, err = docker.Build(ctx, build)
	for _, refusal := range proxy.Refusals() {
		o.notify("%s", refusal)
	}
	return id, err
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

var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// authorities returns the certificates that the host and its package managers trust, which a company's proxy is among.
// A file may hold a client's key too, and that is left out.
func authorities(files []string) (bundle []byte) {
	seen := map[string]bool{}
	for _, file := range slices.Concat([]string{os.Getenv("SSL_CERT_FILE")}, files, systemBundles) {
		text, _ := os.ReadFile(file)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				seen[string(block.Bytes)], bundle = true, append(bundle, pem.EncodeToMemory(block)...)
			}
		}
	}
	return bundle
}
