package node

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

// packageManager is the tool that a project is installed with.
type packageManager struct {
	name string
	// from is the npm package that provides the tool. It is empty for npm, which comes with Node.
	from string
	// attempts are the ways to install, the strictest first. The later ones forgive a lock file that is out of date,
	// and peers that disagree.
	attempts []string
	// withoutScripts is the option that keeps install scripts from running.
	withoutScripts string
}

const (
	modernYarn     = "@yarnpkg/cli-dist@"
	npmWithoutLock = "npm install --no-package-lock"
)

func packageManagerOf(whole lang.Tree, root string) packageManager {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return whole.Has(path.Join(root, name)) })
	}
	name, pinned, _ := strings.Cut(readManifest(whole, root).PackageManager, "@")
	pinned = lang.FirstGroup(`^(\d+\.\d+\.\d+(?:-[\w.]+)?)`, pinned)
	switch {
	case name == "pnpm" || name == "" && has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		// Each major version reads only its own format of lock file.
		byLock := map[string]string{"5": "7", "6": "8"}[lang.FirstGroup(`lockfileVersion: '?(\d+)`, whole.Read(path.Join(root, "pnpm-lock.yaml")))]
		const install = "pnpm install --store-dir " + lang.DownloadsDir + "/pnpm --package-import-method copy"
		return packageManager{"pnpm", "pnpm@" + cmp.Or(pinned, byLock, "10"),
			[]string{install, install + " --no-frozen-lockfile --config.strict-peer-dependencies=false --config.engine-strict=false"}, "--ignore-scripts"}
	case name == "yarn" && !strings.HasPrefix(pinned, "1.") || name == "" && has(".yarnrc.yml"):
		return packageManager{"yarn", modernYarn + cmp.Or(lang.FirstGroup(`^(\d+)`, pinned), "4"),
			[]string{"YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"}, "--mode=skip-build"}
	case name == "yarn" || name == "" && has("yarn.lock") && !has("package-lock.json"):
		return packageManager{"yarn", "yarn@" + cmp.Or(pinned, "1"),
			[]string{"yarn install --frozen-lockfile", "yarn install --pure-lockfile --ignore-engines"}, "--ignore-scripts"}
	case name == "bun" || name == "" && has("bun.lock", "bun.lockb") && !has("package-lock.json"):
		return packageManager{"bun", "bun@" + cmp.Or(pinned, "1"), []string{"bun install --backend copyfile"}, "--ignore-scripts"}
	case has("package-lock.json", "npm-shrinkwrap.json"):
		return packageManager{"npm", "", []string{"npm ci", "npm install --no-save", "npm install --no-save --legacy-peer-deps --force"}, "--ignore-scripts"}
	default:
		return packageManager{"npm", "", []string{npmWithoutLock, npmWithoutLock + " --legacy-peer-deps --force"}, "--ignore-scripts"}
	}
}

// scriptRunner returns the program that runs a package's scripts. That is npm, which every sandbox has, unless
// the project works only with its own package manager.
func scriptRunner(t lang.Tree, dir string) string {
	root := workspaceRoot(t, dir)
	manager := packageManagerOf(t, root)
	if strings.HasPrefix(manager.from, modernYarn) || strings.Contains(string(readManifest(t, root).DevEngines), "packageManager") {
		return manager.name
	}
	return "npm"
}

// installHooks are the scripts that run when a package is installed in its own folder.
var installHooks = []string{"preinstall", "install", "postinstall", "prepublish", "prepare"}

// PlanInstall implements lang.Toolchain.
func (l Language) PlanInstall(s lang.Site) lang.Install {
	t := s.Tree
	var install lang.Install
	release := s.Version
	if better := betterRelease(l.RateVersions(t, s.Projects[0]), s.Version); better != "" && s.Machine.Reason == "" {
		release, install.First = better, []lang.Step{fetchRuntime(better)}
	}
	var roots []string
	called := s.Called()
	for _, p := range s.Projects {
		if root := workspaceRoot(t, p.Dir); !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
		manifest := readManifest(t, p.Dir)
		called += "\n" + manifest.expanded(manifest.testScript()) + manifest.expanded("build")
	}
	// Where projects want different versions of one package manager, the most important is installed last, and stays.
	for _, root := range slices.Backward(roots) {
		manager, manifest := packageManagerOf(t, root), readManifest(t, root)
		// A release with an even number comes out each April.
		if date := s.AsOf(time.Date(2013+majorOf(release)/2, time.April, 20, 0, 0, 0, 0, time.UTC)); date != "" && manager.attempts[0] == npmWithoutLock {
			manager.attempts = slices.Insert(manager.attempts, 0, npmWithoutLock+" --before "+date)
		}
		if strings.HasPrefix(manager.from, modernYarn) {
			install.Env = []string{"YARN_GLOBAL_FOLDER=" + lang.DepsDir + "/yarn"}
		}
		needed := len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.OptionalDependencies)+len(workspacePatterns(t, root)) > 0
		switch {
		case needed && !slices.Contains(s.Machine.Packages, path.Join(root, "node_modules")):
			install.Steps = append(install.Steps, manager.step(root))
		case manager.from != "" && lang.CallsProgram(called, manager.name):
			// The user's own may be a launcher that downloads the real one.
			install.Steps = append(install.Steps, lang.Step{Summary: manager.fetch(), Script: manager.fetch()})
		}
	}
	for _, tool := range []string{"pnpm", "yarn"} {
		if lang.CallsProgram(called, tool) && !slices.ContainsFunc(roots, func(root string) bool { return packageManagerOf(t, root).name == tool }) {
			fetch := packageManager{from: map[string]string{"pnpm": "pnpm@10", "yarn": "yarn@1"}[tool]}.fetch()
			install.Steps = append(install.Steps, lang.Step{Summary: fetch, Script: fetch})
		}
	}
	return install
}

func (m packageManager) fetch() string { return "npm install --global --force " + shell.Word(m.from) }

// step installs the workspace in a folder. If only install scripts fail, as one that downloads a browser may, the
// packages are installed without them, and the step still fails with the scripts' output.
func (m packageManager) step(root string) lang.Step {
	var script string
	if m.from != "" {
		script = "(cd / && " + m.fetch() + ")\n"
	}
	script += fmt.Sprintf("cd %s\n%s || { %s %s >/dev/null 2>&1; exit 1; }",
		shell.Word(root), strings.Join(m.attempts, " || "), m.attempts[len(m.attempts)-1], m.withoutScripts)
	return lang.Step{Summary: lang.InDir(root, lang.FirstGroup(`(\w+ (install|ci))`, m.attempts[0])), Script: script}
}

// betterRelease returns a release that suits the project better than the version in the sandbox, or "".
func betterRelease(rate func(string) int, present string) string {
	releases := append(slices.Clone(toolchainTraits.Releases), "16", "14", "12")
	best := slices.MaxFunc(releases, func(a, b string) int { return rate(a) - rate(b) })
	if present == "" || rate(best) <= rate(present) {
		return ""
	}
	return best
}

// fetchRuntime installs a release of Node itself from the registry.
func fetchRuntime(release string) lang.Step {
	// A recent npm does not start on an old Node.
	npm := map[string]string{"18": "npm@10", "16": "npm@8", "14": "npm@8", "12": "npm@7"}[release]
	const dir = lang.DepsDir + "/node"
	return lang.Step{Summary: "npm install node@" + release, Script: fmt.Sprintf(`cd /
package=node-linux-$(node -p process.arch)
npm install --global --prefix %[1]s --ignore-scripts "$package@%[2]s" %[3]s
%[1]s/bin/node --version
ln -s %[1]s/bin/* %[4]s`, dir, release, npm, lang.ToolsDir)}
}
