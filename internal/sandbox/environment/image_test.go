package environment

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestTheImageIsBuiltUnaskedAndOnlyOnce(t *testing.T) {
	var notices []string
	o := Options{BaseImage: sandboxtest.BaseImage("python"), Progress: func(line string) { notices = append(notices, line) }}
	tree := files{"test_a.py": "def test(): pass\n"}
	env := prepare(t, o, tree)
	require.Equal(t, sandbox.BackendDocker, env.Backend, notices)
	require.Regexp(t, "^sha256:", env.Image)
	require.Contains(t, runIn(t, env, sandboxtest.Folder(t, tree), "pytest").Stdout, "1 passed")

	notices = nil
	require.Equal(t, env.ID, prepare(t, o, tree).ID)
	require.NotContains(t, strings.Join(notices, "\n"), "building")
}

func TestAnImageThatCannotBeBuiltFallsBackOnlyWhenTheChoiceWasHydras(t *testing.T) {
	var notices []string
	o := Options{BaseImage: "Not A Valid Name", Progress: func(line string) { notices = append(notices, line) }}
	require.Equal(t, sandbox.BackendBubblewrap, prepare(t, o, files{"a.py": ""}).Backend)
	require.Regexp(t, "^using bubblewrap, since the image hydranet/python:.* could not be built", notices[len(notices)-1])

	o.Backend, o.Dir = sandbox.BackendDocker, sandboxtest.Folder(t, nil)
	_, err := Prepare(t.Context(), o)
	require.ErrorContains(t, err, "could not be built")
}

func TestAnImageUnderHydrasNameMustMatchItsLabels(t *testing.T) {
	genuine := prepare(t, Options{Backend: sandbox.BackendDocker, BaseImage: sandboxtest.BaseImage("python")}, nil)
	docker, err := sandbox.NewDocker(t.Context())
	require.NoError(t, err)
	held, err := docker.Image(t.Context(), genuine.Image)
	require.NoError(t, err)
	require.Regexp(t, `^Python 3\.`, held.Labels[labelTools])
	require.Len(t, held.Labels[labelChecksum], 64)

	for text, want := range map[string]string{
		"FROM " + sandboxtest.Image:                                          "was not built by HydraNet",
		"FROM " + genuine.Image + "\nLABEL " + labelTools + "=Python-4":      "do not match its files",
		"FROM " + genuine.Image + "\nCOPY Dockerfile /opt/hydra/python/bin/": "do not match its files",
	} {
		o := Options{Backend: sandbox.BackendDocker, BaseImage: rand.Text(), Dir: sandboxtest.Folder(t, nil)}
		name := o.recipe("Python", "").name()
		_, err := docker.Build(t.Context(), sandbox.Build{Context: dockerfile(text), Tag: name})
		require.NoError(t, err)
		_, err = Prepare(t.Context(), o)
		require.NoError(t, exec.Command("docker", "rmi", name).Run())
		require.ErrorContains(t, err, want)
	}
}

// serveRegistry starts an image registry on loopback, and returns its address.
func serveRegistry(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address, dir := listener.Addr().String(), t.TempDir()
	require.NoError(t, listener.Close())
	config := fmt.Sprintf("{version: 0.1, http: {addr: %q}, storage: {filesystem: {rootdirectory: %q}}}", address, dir)
	require.NoError(t, os.WriteFile(dir+"/config.yml", []byte(config), 0o600))
	registry := exec.CommandContext(t.Context(), "docker-registry", "serve", dir+"/config.yml")
	require.NoError(t, registry.Start(), "run `make setup` first")
	t.Cleanup(func() { _ = registry.Wait() })
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	return address
}

func TestTheImageIsPulledFromARepositoryThatHasItAndBuiltOtherwise(t *testing.T) {
	// The smallest image that can be measured, so that pushing it takes no time.
	docker, err := sandbox.NewDocker(t.Context())
	require.NoError(t, err)
	small, err := docker.Build(t.Context(), sandbox.Build{Context: dockerfile(`FROM ` + sandboxtest.BaseImage("python") + ` AS full
RUN mkdir -p /bare/opt/hydra && for tool in /bin/sh /usr/bin/find /usr/bin/sort /usr/bin/sha256sum; do \
	cp -L --parents $tool $(ldd $tool | grep -o '/[^ ]*') /bare; done && \
	printf '#!/bin/sh\necho go1.26\n' >/bare/bin/go && chmod +x /bare/bin/go
FROM scratch
COPY --from=full /bare /`)})
	require.NoError(t, err)
	var notices []string
	o := Options{
		Backend: sandbox.BackendDocker, BaseImage: small, ImageRepository: serveRegistry(t) + "/team", Dir: sandboxtest.Folder(t, nil),
		Progress: func(line string) { notices = append(notices, line) },
	}
	obtain := func() (string, error) {
		notices = nil
		_, id, err := o.ownImage(t.Context(), docker, o.recipe("Go", ""))
		return id, err
	}
	name := o.recipe("Go", "").name()
	remote := o.ImageRepository + "/" + path.Base(name)
	publish := func(id string) {
		require.NoError(t, docker.Tag(t.Context(), id, remote))
		onHost(t, "docker", "push", remote)
		onHost(t, "docker", "rmi", "--no-prune", remote, name)
	}

	built, err := obtain()
	require.NoError(t, err)
	require.Regexp(t, "^pulling .*it cannot be pulled.*building", strings.Join(notices, " "))
	publish(built)
	pulled, err := obtain()
	require.NoError(t, err)
	require.Equal(t, built, pulled)
	require.Equal(t, []string{"pulling the image " + remote}, notices)

	publish(small)
	_, err = obtain()
	onHost(t, "docker", "rmi", remote)
	require.ErrorContains(t, err, remote+" was not built by HydraNet")
}

func TestTheImageFollowsTheVersionThatTheProjectNeeds(t *testing.T) {
	for base, tree := range map[string]files{
		"python:3.12-slim": {"a.py": "", ".python-version": "3.12.4\r\n"},
		"node:22-slim":     {"package.json": "{}", ".nvmrc": "v22.1.0"},
		"":                 {"package.json": "{}", ".nvmrc": "lts/*"},
		"node:20-slim":     {"package.json": `{"engines": {"node": ">=18 <22"}}`},
		"python:3.14-slim": {"a.py": "", "pyproject.toml": "[project]\nrequires-python = '>=3.14'"},
		"python:3.9-slim":  {"a.py": "", "tox.ini": "[tox]\nenvlist = py27,py3{6,9}"},
	} {
		p := preparation{tree: lang.Scan(treeOf(tree), "")}
		p.parts = divide(p.tree, findProjects(p.tree), "", false)
		require.Equal(t, base, p.recipes()[0].base)
	}
}

func TestOfflineNeitherBuildsNorPulls(t *testing.T) {
	for _, o := range []Options{{Image: "hydranet-test/absent"}, {Backend: sandbox.BackendDocker, BaseImage: "Never Built"}} {
		o.Offline, o.Dir = true, sandboxtest.Folder(t, nil)
		_, err := Prepare(t.Context(), o)
		require.ErrorContains(t, err, "--offline")
	}
}
