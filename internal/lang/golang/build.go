package golang

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

// PlanBuilds implements lang.Toolchain. Go compiles by itself, so only generated code that is not committed needs a build.
func (Language) PlanBuilds(s lang.Site, generated []string) (builds []lang.Build) {
	for _, p := range s.Projects {
		for _, dir := range projectModules(s.Tree, p) {
			if !generatesIgnoredCode(s.Tree, dir) {
				continue
			}
			builds = append(builds, lang.Build{
				Summary: lang.InDir(dir, "go generate ./..."),
				// `go run TOOL@VERSION` asks a proxy even for what it has, so the cache stands in for one.
				Script: inModule(s.Tree, dir, "GOPROXY=file://"+moduleCache+"/cache/download GOSUMDB=off go generate ./..."),
				Skip:   []string{"*.md"},
				Remakes: slices.DeleteFunc(slices.Clone(generated), func(name string) bool {
					return !lang.Below(name, dir) || path.Ext(name) != ".go"
				}),
			})
		}
	}
	return builds
}

var (
	ignoresGoFiles    = regexp.MustCompile(`(?m)^[^#!\n]*\.go\s*$`)
	generateDirective = regexp.MustCompile(`(?m)^//go:generate\s`)
)

// generatesIgnoredCode reports whether a module has a generator, and has git ignore Go files or a package that it imports.
func generatesIgnoredCode(t lang.Tree, dir string) bool {
	ignored := slices.ContainsFunc(t.Files, func(name string) bool {
		return path.Base(name) == ".gitignore" && (lang.Below(name, dir) || lang.Below(dir, path.Dir(name))) && ignoresGoFiles.MatchString(t.Read(name))
	})
	declared, module := false, strings.Join(modulePaths(t, dir), "")+"/"
	for _, name := range t.Under(dir) {
		if path.Ext(name) != ".go" || strings.Contains("/"+name, "/vendor/") {
			continue
		}
		text := t.Read(name)
		declared = declared || strings.Contains(text, "//go:generate") && generateDirective.MatchString(text)
		head, _, _ := strings.Cut(text, "\nfunc ")
		for _, match := range importLine.FindAllStringSubmatch(head, -1) {
			if inside, own := strings.CutPrefix(match[1], module); own && len(t.Under(path.Join(dir, inside))) == 0 {
				ignored = ignored || t.Ignores(path.Join(dir, inside))
			}
		}
		if declared && ignored {
			return true
		}
	}
	return false
}
