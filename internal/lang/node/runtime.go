package node

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
)

var toolchainTraits = lang.Traits{
	Sources: []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}, Manifests: []string{"package.json"},
	Declarations: regexp.MustCompile(`(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-[^/]*\.yaml|yarn\.lock|bun\.lockb?|\.npmrc|\.yarnrc[^/]*)$`),
	Inherited: regexp.MustCompile(`^(package(-lock)?\.json|npm-shrinkwrap\.json|\.?pnpm.*|yarn\.lock|\.yarn.*|\.(npm|nvm|babel|swc)rc.*|\.node-version|` +
		`[jt]sconfig.*\.json|(lerna|nx|turbo)\.json|patches|(jest|vitest|vite|babel)\..*)$`),
	PackageFolders: []string{"node_modules"},
	Probe:          `version=$(node --version) && echo "Node ${version#v}"`,
	Releases:       []string{"24", "22", "26", "20", "18"}, BaseImage: "node:%s-slim",
	Programs: []string{"node", "npm", "pnpm", "yarn", "jest", "vitest"},
	Stamps:   []string{"lib/node_modules", ".package-lock.json", ".modules.yaml", ".yarn-integrity"},
	Steering: regexp.MustCompile(`(?i)^(NPM|PNPM|YARN|NODE)_`),
}

// Traits implements lang.Toolchain.
func (Language) Traits() lang.Traits { return toolchainTraits }

// oldestForNewPackages is the oldest release that the newest packages, which a project without a lock file gets, run on.
const oldestForNewPackages = 20

var ciRunsTests = regexp.MustCompile(`\b(npm|pnpm|yarn|npx|nr|bun)\b.*\b(test|tests|coverage|vitest|jest|mocha|ava|tap)\b`)

// RateVersions implements lang.Toolchain. A pinned release is best. Next is one that `engines` allows, that the
// direct dependencies allow, and that is no older than all those which the project's CI tests.
func (Language) RateVersions(t lang.Tree, p lang.Project) func(string) int {
	root := workspaceRoot(t, p.Dir)
	manifest := readManifest(t, root)
	engines := cmp.Or(readManifest(t, p.Dir).Engines["node"], manifest.Engines["node"])
	pinned := cmp.Or(t.Pinned(p.Dir, "nodejs", ".nvmrc", ".node-version"), manifest.Volta["node"], lang.FirstGroup(`^[=~v]*([\d.x]+)$`, engines))
	oldest, needed := oldestTested(t), dependencyEngines(t, root, manifest)
	if oldest == 0 && len(manifest.needs()) > 0 && packageManagerOf(t, root).attempts[0] == npmWithoutLock {
		oldest = oldestForNewPackages
	}
	return func(version string) int {
		switch {
		case pinned != "" && majorOf(version) == majorOf(pinned) && (allowedBy(engines, version) || !allowedBy(engines, pinned) || majorOf(engines) > 0):
			return 4
		case !allowedBy(engines, version):
			return 0
		case slices.ContainsFunc(needed, func(constraint string) bool { return !allowedBy(constraint, version) }):
			return 1
		case majorOf(version) < oldest:
			return 2
		default:
			return 3
		}
	}
}

func majorOf(version string) int {
	major, _ := strconv.Atoi(lang.FirstGroup(`^[=~v]*(\d+)`, version))
	return major
}

// allowedBy takes a release, such as "22", for its latest version. A range that cannot be read allows anything.
func allowedBy(constraint, version string) bool {
	if !strings.Contains(version, ".") {
		version += ".999.0"
	}
	allowed, unreadable := semver.NewConstraint(constraint)
	parsed, err := semver.NewVersion(version)
	return unreadable != nil || err != nil || allowed.Check(parsed)
}

// oldestTested returns the oldest release that the project's CI tests on, or 0.
func oldestTested(t lang.Tree) int {
	var majors []int
	for _, job := range t.CIJobs(ciRunsTests) {
		for _, value := range slices.Concat(job.Settings["node-version"], job.Settings["node"], job.Settings["node_version"], job.Settings["node_js"]) {
			if major := majorOf(value); major > 0 {
				majors = append(majors, major)
			}
		}
	}
	if len(majors) == 0 {
		return 0
	}
	return slices.Min(majors)
}

var pnpmEngines = regexp.MustCompile(`(?m)^  ['/]?(@?[^@\s]+)@\S*:\n.*\n    engines: \{node: '?([^',}]+)`)

// dependencyEngines returns the versions of Node that each direct dependency asks for, as the lock file has them.
func dependencyEngines(t lang.Tree, root string, manifest packageManifest) (constraints []string) {
	var lock struct {
		Packages map[string]struct{ Engines struct{ Node string } }
	}
	_ = json.Unmarshal([]byte(t.Read(path.Join(root, "package-lock.json"))), &lock) // what can be read is enough
	for _, name := range manifest.needs() {
		constraints = append(constraints, lock.Packages["node_modules/"+name].Engines.Node)
	}
	for _, match := range pnpmEngines.FindAllStringSubmatch(t.Read(path.Join(root, "pnpm-lock.yaml")), -1) {
		if manifest.uses(match[1]) {
			constraints = append(constraints, match[2])
		}
	}
	return constraints
}

// SurveyMachine implements lang.Toolchain.
func (Language) SurveyMachine(checkout string, t lang.Tree, projects []lang.Project) lang.Machine {
	m := lang.Machine{
		Runtimes: lang.InstalledRuntimes("node",
			cmp.Or(os.Getenv("NVM_DIR"), lang.InHome(".nvm"))+"/versions/node/*", lang.InHome(".local/share/fnm/node-versions/*/installation"),
			lang.InHome(".volta/tools/image/node/*"), lang.InHome(".asdf/installs/nodejs/*"), lang.InHome(".local/share/mise/installs/node/*")),
	}
	for _, dir := range t.DirsWith("package.json") {
		if name := path.Join(dir, "node_modules"); lang.IsRealDir(checkout, name) {
			m.Packages = append(m.Packages, name)
		}
	}
	if len(projects) > 0 && len(m.Packages) > 0 {
		m.Reason = "the project's node_modules were installed for this machine"
	}
	return m
}

// ExposeSources implements lang.Toolchain. Links between the packages of a workspace are relative, and need no help.
func (Language) ExposeSources(t lang.Tree, projects []lang.Project) (dirs, env []string) {
	if len(projects) == 0 {
		return nil, nil
	}
	for _, dir := range slices.Compact([]string{projects[0].Dir, workspaceRoot(t, projects[0].Dir)}) {
		dirs = append(dirs, path.Join(contract.Workspace, dir, "node_modules/.bin"))
	}
	managed := slices.DeleteFunc(slices.Clone(projects), func(p lang.Project) bool { return packageManagerOf(t, workspaceRoot(t, p.Dir)).name != "pnpm" })
	if len(managed) > 0 {
		// pnpm would otherwise install again, or fetch another version of itself, where there is no network.
		env = []string{"pnpm_config_pm_on_fail=ignore", "pnpm_config_verify_deps_before_run=false"}
	}
	if len(managed) > 1 {
		// Before version 11 it reads npm's variables. npm warns of this one, so a lone project, which has its own version, goes without.
		env = append(env, "npm_config_manage_package_manager_versions=false")
	}
	return dirs, env
}
