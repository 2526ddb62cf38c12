package node

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
)

func siteWith(files map[string]string) lang.Site {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree := lang.Scan(fsys, "")
	return lang.Site{Tree: tree, Projects: Language{}.FindProjects(tree), Version: "20.1.0"}
}

func TestEachProjectIsInstalledWithItsOwnManagerAndRuntime(t *testing.T) {
	const dependent = `{"dependencies": {"a": "1"}}`
	for want, tree := range map[string]map[string]string{
		"^cd web\nnpm ci":               {"web/package.json": dependent, "web/package-lock.json": ""},
		"pnpm@8\\)\ncd .\npnpm install": {"package.json": dependent, "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
		"pnpm@10.2.0\\)":                {"package.json": `{"packageManager": "pnpm@10.2.0+sha512.ab; x", "dependencies": {"a": "1"}}`},
		"yarn@1\\)\ncd .\nyarn install": {"package.json": dependent, "yarn.lock": ""},
		`"\$package@24"`:                {"package.json": `{"engines": {"node": ">=22"}}`},
		`"\$package@16" npm@8`:          {"package.json": `{"engines": {"node": "14 || 16"}}`},
		`"\$package@22"`:                {"package.json": dependent, "package-lock.json": `{"packages": {"node_modules/a": {"engines": {"node": "^22"}}}}`},
		"^$":                            {"package.json": `{"engines": {"node": ">= 18"}}`},
	} {
		install, scripts := Language{}.PlanInstall(siteWith(tree)), ""
		for _, step := range append(install.First, install.Steps...) {
			scripts += step.Script
		}
		require.Regexp(t, want, scripts)
	}
}

func TestTheNewestPackagesGetALivingNode(t *testing.T) {
	site := siteWith(map[string]string{"package.json": `{"devDependencies": {"vitest": "3"}}`})
	require.Empty(t, Language{}.PlanInstall(site).First)
	site.Version = "18.20.4"
	require.Equal(t, "npm install node@24", Language{}.PlanInstall(site).First[0].Summary)
}

func TestOnlyWhatIsImportedAndNotCommittedIsBuilt(t *testing.T) {
	const built = `"scripts": {"build": "tsc"}`
	const single = `{"name": "shop", "main": "dist/a.js", "scripts": {"build": "tsc", "test": "mocha", "prepare": "husky"}}`
	for name, c := range map[string]struct {
		tree      map[string]string
		generated []string
		want      []string
	}{
		"a workspace, in order": {map[string]string{
			"package.json":        `{"workspaces": ["*"], "scripts": {"test": "jest"}}`,
			"app/package.json":    `{"name": "app", "main": "dist/a.js", "dependencies": {"cart": "1", "source": "1", "kept": "1"}, ` + built + `}`,
			"cart/package.json":   `{"name": "cart", "main": "./lib/a.js", "dependencies": {"tax": "1"}, ` + built + `}`,
			"tax/package.json":    `{"name": "tax", "exports": {".": {"import": "./dist/a.mjs"}}, "devDependencies": {"cart": "1"}, ` + built + `}`,
			"source/package.json": `{"name": "source", "main": "src/a.ts", ` + built + `}`, "source/src/a.ts": "",
			"kept/package.json": `{"name": "kept", "main": "dist/a.js", ` + built + `}`, "kept/dist/a.js": "",
		}, nil, []string{"cd tax && npm run build", "cd cart && npm run build"}},
		"tests of the source":   {map[string]string{"package.json": single, "src/a.ts": "", "test/a.ts": `import "../src/a.js"`}, []string{".husky/_"}, nil},
		"tests of dist":         {map[string]string{"package.json": single, ".gitignore": "/dist", "test/a.js": `import "../dist/a.js"`}, nil, []string{"npm run build"}},
		"tests that start dist": {map[string]string{"package.json": single, "test/a.js": `fork(join(here, "..", "dist", "a.js"))`}, nil, []string{"npm run build"}},
		"only a benchmark":      {map[string]string{"package.json": single, ".gitignore": "dist", "perf/a.js": `import "../dist/a.js"`}, nil, nil},
		"tests by name":         {map[string]string{"package.json": single, "test/a.js": `import a from "shop"`}, nil, []string{"npm run build"}},
		"an install script's output": {
			map[string]string{"package.json": `{"scripts": {"test": "mocha", "postinstall": "node tables.js"}}`}, []string{"tables.json"}, []string{"npm run postinstall"},
		},
	} {
		var got []string
		for _, build := range (Language{}).PlanBuilds(siteWith(c.tree), c.generated) {
			got = append(got, build.Summary)
		}
		require.Equal(t, c.want, got, name)
	}
}
