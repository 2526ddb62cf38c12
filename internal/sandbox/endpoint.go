package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"hydranet/internal/fault"
)

const defaultSocket = "/var/run/docker.sock"

// endpoint is where a Docker engine listens.
type endpoint struct {
	host string
	// certificates is a folder with ca.pem, cert.pem and key.pem, or empty.
	certificates string
}

// findEndpoint follows the docker command: DOCKER_HOST, then DOCKER_CONTEXT, then the active context. Where
// none is set and the usual socket is absent, it tries those of rootless Docker and Podman.
func findEndpoint() (endpoint, error) {
	home, _ := os.UserHomeDir()
	configDir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		found := endpoint{host: host}
		if os.Getenv("DOCKER_TLS_VERIFY") != "" {
			found.certificates = cmp.Or(os.Getenv("DOCKER_CERT_PATH"), configDir)
		}
		return found, nil
	}
	var config struct{ CurrentContext string }
	// The docker command, too, carries on without a readable configuration.
	_ = readJSON(filepath.Join(configDir, "config.json"), &config)
	if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext); name != "" && name != "default" {
		return contextEndpoint(configDir, name)
	}
	socket := ifExists(defaultSocket)
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		socket = cmp.Or(socket, ifExists(filepath.Join(dir, "docker.sock")), ifExists(filepath.Join(dir, "podman", "podman.sock")))
	}
	return endpoint{host: "unix://" + cmp.Or(socket, ifExists("/run/podman/podman.sock"), defaultSocket)}, nil
}

func contextEndpoint(configDir, name string) (endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints map[string]struct{ Host string }
	}
	err := readJSON(filepath.Join(configDir, "contexts", "meta", id, "meta.json"), &meta)
	found := endpoint{host: meta.Endpoints["docker"].Host}
	if err != nil || found.host == "" {
		return endpoint{}, fault.New("the Docker context %q is not defined in %s", name, configDir).
			Remedy("choose another with `docker context use`, or set DOCKER_HOST")
	}
	found.certificates = ifExists(filepath.Join(configDir, "contexts", "tls", id, "docker"))
	return found, nil
}

// pem returns the path of one of the endpoint's TLS files, or "" if it has no such file.
func (e endpoint) pem(name string) string {
	return ifExists(filepath.Join(e.certificates, name+".pem"))
}

// ifExists returns the path of a file that exists, and otherwise "".
func ifExists(file string) string {
	if _, err := os.Stat(file); err != nil {
		return ""
	}
	return file
}

func readJSON(file string, into any) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
