package environment

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/sandbox"
)

// packageJSON is the part of a package.json that detection reads.
type packageJSON struct {
	Name, PackageManager, Main             string
	Scripts                                map[string]string
	Dependencies, DevDependencies          map[string]string
	PeerDependencies, OptionalDependencies map[string]string
	Workspaces, Exports                    json.RawMessage
}

func (t tree) packageJSON(dir string) packageJSON {
	var manifest packageJSON
	_ = json.Unmarshal([]byte(t.read(path.Join(dir, "package.json"))), &manifest) // npm will name the mistake
	return manifest
}

func (m packageJSON) hasTests() bool {
	script := m.Scripts["test"]
	return script != "" && !strings.Contains(script, "no test specified")
}

func (m packageJSON) uses(name string) bool {
	return m.DevDependencies[name] != "" || m.Dependencies[name] != ""
}

func (t tree) nodeSuite() string {
	root := t.packageJSON(".")
	switch {
	case root.hasTests():
		return "npm test"
	case t.has("pnpm-workspace.yaml"):
		return "pnpm --recursive --no-bail run test"
	case len(root.Workspaces) > 0:
		return "npm test --workspaces --if-present"
	case root.uses("vitest"):
		return "npx vitest run"
	case root.uses("jest"):
		return "npx jest"
	default:
		return ""
	}
}

// needs lists the names of all the packages that this one depends on.
func (m packageJSON) needs() (names []string) {
	for _, group := range []map[string]string{m.Dependencies, m.DevDependencies, m.PeerDependencies, m.OptionalDependencies} {
		names = append(names, slices.Sorted(maps.Keys(group))...)
	}
	return names
}

var entryFolder = regexp.MustCompile(`"(?:\./)?(\w[\w-]*)/[^"]*\.[cm]?js"`)

// nodeBuild builds those packages of a workspace that others import and whose entry points are not committed,
// each after what it needs. It is a guess, so a failure does not stop the tests; it leaves them no stale output.
func (t tree) nodeBuild() string {
	root := t.packageJSON(".")
	if len(root.Workspaces) == 0 && !t.has("pnpm-workspace.yaml") || strings.Contains(root.Scripts["pretest"]+root.Scripts["test"], "build") {
		return ""
	}
	needed, unseen := root.needs(), map[string]string{}
	for _, dir := range t.dirsWith("package.json") {
		if dir != "." {
			manifest := t.packageJSON(dir)
			needed, unseen[manifest.Name] = append(needed, manifest.needs()...), dir
		}
	}
	var steps []string
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			dir, found := unseen[name]
			if !found {
				continue
			}
			delete(unseen, name)
			manifest := t.packageJSON(dir)
			visit(manifest.needs())
			for _, entry := range entryFolder.FindAllStringSubmatch(fmt.Sprintf("%q %s", manifest.Main, manifest.Exports), -1) {
				if _, err := fs.Stat(t.fsys, path.Join(dir, entry[1])); err != nil && manifest.Scripts["build"] != "" {
					steps = append(steps, fmt.Sprintf("(cd %s && rm -rf %s && npm run build)", sandbox.Word(dir), entry[1]))
					break
				}
			}
		}
	}
	if visit(needed); len(steps) == 0 {
		return ""
	}
	return strings.Join(steps, "; ") + " || true"
}
