package environment

import (
	"encoding/json"
	"path"
	"strings"
)

// packageJSON is the part of a package.json that detection reads.
type packageJSON struct {
	Name, PackageManager                   string
	Scripts                                map[string]string
	Dependencies, DevDependencies          map[string]string
	PeerDependencies, OptionalDependencies map[string]string
	Workspaces                             json.RawMessage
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
