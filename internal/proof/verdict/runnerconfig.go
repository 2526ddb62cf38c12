package verdict

import (
	"encoding/json"
	"path"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// configuresRunner reports whether a change to a file with several jobs touches its test settings.
// A fix may well change a version or an export in the same file.
func configuresRunner(c Change) bool {
	var section func([]byte) any
	switch path.Base(c.Path) {
	case "pyproject.toml":
		section = func(content []byte) any {
			var project struct{ Tool struct{ Pytest any } }
			if toml.Unmarshal(content, &project) != nil {
				return string(content)
			}
			return project.Tool.Pytest
		}
	case "package.json":
		section = func(content []byte) any {
			var manifest struct{ Scripts, Jest, Babel, Mocha, Vitest any }
			if content != nil && json.Unmarshal(content, &manifest) != nil {
				return string(content)
			}
			return manifest
		}
	case "setup.cfg", "tox.ini":
		section = iniTestSections
	default:
		return false
	}
	return !reflect.DeepEqual(section(c.Before), section(c.After))
}

func iniTestSections(content []byte) any {
	var kept strings.Builder
	inside := false
	for line := range strings.Lines(string(content)) {
		if strings.HasPrefix(line, "[") {
			inside = strings.Contains(line, "test") || strings.Contains(line, "tox")
		}
		if inside && strings.TrimSpace(line) != "" {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
