package golang

import (
	"regexp"

	"hydranet/internal/lang"
)

var toolchainTraits = lang.Traits{
	Sources: []string{".go"}, Manifests: []string{"go.mod", "go.work"},
	Declarations: regexp.MustCompile(`(^|/)go\.(mod|sum|work)$`),
	Inherited:    regexp.MustCompile(`^(go\.work(\.sum)?|vendor)$`),
	Probe:        `version=$(cd / && go env GOVERSION) && echo "Go ${version#go}"`,
	Releases:     []string{"1.26"}, BaseImage: "golang:%s",
	Programs: []string{"go"},
	Steering: regexp.MustCompile(`^(GO[A-Z]+$|CGO_)`),
}

// Traits implements lang.Toolchain.
func (Language) Traits() lang.Traits { return toolchainTraits }

// RateVersions implements lang.Toolchain. Any will do, since Go fetches the toolchain that a module asks for.
func (Language) RateVersions(lang.Tree, lang.Project) func(string) int {
	return func(string) int { return 1 }
}

// SurveyMachine implements lang.Toolchain.
func (Language) SurveyMachine(string, lang.Tree, []lang.Project) lang.Machine {
	return lang.Machine{}
}

// ExposeSources implements lang.Toolchain.
func (Language) ExposeSources(_ lang.Tree, projects []lang.Project) (path, env []string) {
	if len(projects) == 0 {
		return nil, nil
	}
	return nil, []string{"GOTOOLCHAIN=auto"}
}
