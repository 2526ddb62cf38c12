package environment

import (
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
