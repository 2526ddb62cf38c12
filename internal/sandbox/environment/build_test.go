package environment

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

// runPatched runs a script as tests run, in a fresh sandbox on a tree with some files replaced. A build that fails
// gives the exit code 99.
func runPatched(t *testing.T, env Environment, tree, patch files, script string) sandbox.Result {
	tree = maps.Clone(tree)
	maps.Copy(tree, patch)
	return runIn(t, env, sandboxtest.Folder(t, tree), env.BeforeTests("exit 99")+script)
}

func TestAnExtensionFollowsItsSourceThoughSetupPyWouldGoOnWithoutIt(t *testing.T) {
	source := func(value string) string {
		return `#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) { PyObject *m = PyModule_Create(&module); PyModule_AddIntConstant(m, "rate", ` + value + `); return m; }`
	}
	tree := files{
		"setup.py":             "from setuptools import *\nsetup(name='shop', package_dir={'': 'src'}, ext_modules=[Extension('shop.fast', ['src/shop/fast.c'], optional=True)])",
		"src/shop/__init__.py": "", "src/shop/fast.c": source("1"),
	}
	const script = "python3 -c 'from shop.fast import rate; print(rate)'"
	env := prepare(t, Options{Backend: sandbox.BackendDocker, BaseImage: sandboxtest.BaseImage("python"), CacheDir: t.TempDir()}, tree)
	require.Empty(t, env.SetupFailure)
	require.Equal(t, sandbox.Result{Stdout: "1\n"}, runPatched(t, env, tree, files{"src/shop/__init__.py": "x = 1"}, script), "Python alone needs no build")
	require.Equal(t, "2\n", runPatched(t, env, tree, files{"src/shop/fast.c": source("2")}, script).Stdout)
	for value, want := range map[string]string{"unknown": "unknown.* undeclared", "unknown()": "undefined symbol: unknown|implicit declaration"} {
		result := runPatched(t, env, tree, files{"src/shop/fast.c": source(value)}, script)
		require.Equal(t, 99, result.ExitCode)
		require.Regexp(t, want, result.Stderr)
	}
}

func TestWhatAnInstallScriptBuiltFollowsTheTreeAndNotTheCachedInstall(t *testing.T) {
	tree := files{
		"package.json":     `{"dependencies": {"dep": "file:dep"}, "scripts": {"prepare": "cp -R src dist && echo stamped >NOTES"}}`,
		"dep/package.json": `{"name": "dep", "version": "1.0.0"}`, "src/a.js": "one\n", "NOTES": "tracked\n", "docs/usage.md": "",
	}
	var notices string
	o := Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), Progress: func(line string) { notices += line + "\n" }}
	env := prepare(t, o, tree)
	require.Equal(t, []string{"node_modules", "dist"}, env.Layer())
	require.Equal(t, "two\npatched\n", runPatched(t, env, tree, files{"src/a.js": "two\n", "NOTES": "patched\n"}, "cat dist/a.js NOTES").Stdout)

	tree["docs/usage.md"], notices = "the install script does not read this\n", ""
	prepare(t, o, tree)
	require.NotContains(t, notices, "installing")

	tree["src/a.js"] = "a later commit\n"
	env = prepare(t, o, tree)
	require.Equal(t, sandbox.Result{Stdout: "a later commit\n"}, runPatched(t, env, tree, nil, "cat dist/a.js"))
}

func TestABuildThatFailsOnTheBaseIsReportedAndBlamesNoPatch(t *testing.T) {
	tree := files{
		"package.json": `{"main": "dist/a.js", "scripts": {"build": "cp -R src dist; echo old type error; exit 2"}}`,
		"src/a.js":     "one\n", "test/a.js": `require("..")`,
	}
	env := prepare(t, Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir()}, tree)
	require.Regexp(t, `(?s)^the build of the base \(npm run build\) failed with exit code 2.*old type error`, env.SetupFailure)
	require.Equal(t, "two\n", runPatched(t, env, tree, files{"src/a.js": "two\n"}, "cat dist/a.js").Stdout)
}
