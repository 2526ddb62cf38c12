package environment

import (
	"crypto/rand"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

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
		name := o.recipe(Project{}).name()
		_, err := docker.Build(t.Context(), sandbox.Build{Context: dockerfile(text), Tag: name})
		require.NoError(t, err)
		_, err = Prepare(t.Context(), o)
		require.NoError(t, exec.Command("docker", "rmi", name).Run())
		require.ErrorContains(t, err, want)
	}
}

func TestTheImageFollowsTheVersionThatTheProjectPins(t *testing.T) {
	for base, tree := range map[string]files{
		"python:3.12-slim": {"a.py": "", ".python-version": "3.12.4\r\n"},
		"node:22-slim":     {"package.json": "{}", ".nvmrc": "v22.1.0"},
		"":                 {"package.json": "{}", ".nvmrc": "lts/*"},
	} {
		require.Equal(t, base, Options{}.recipe(Detect(treeOf(tree))).base)
	}
}

func TestOfflineNeitherBuildsNorPulls(t *testing.T) {
	for _, o := range []Options{{Image: "hydranet-test/absent"}, {Backend: sandbox.BackendDocker, BaseImage: "Never Built"}} {
		o.Offline, o.Dir = true, sandboxtest.Folder(t, nil)
		_, err := Prepare(t.Context(), o)
		require.ErrorContains(t, err, "--offline")
	}
}
