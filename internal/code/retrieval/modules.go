package retrieval

import (
	"path"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/structure"
)

func isConfig(name string) bool {
	return slices.ContainsFunc(languages.All, func(language lang.Language) bool {
		configures := language.Reading().IsConfig
		return configures != nil && configures(path.Base(name))
	})
}

// linkModules has each language work out its imports. The result is by the name of a dialect.
func linkModules(files []*entry, byPath map[string]int) map[string]structure.Modules {
	sources, linked := structure.Sources{ByPath: byPath}, map[string]structure.Modules{}
	for _, f := range files {
		sources.All = append(sources.All, structure.Source{Path: f.Path, Test: f.role == roleTest, Product: f.role == roleSource, Config: f.Config})
	}
	for _, language := range languages.All {
		modules := language.Reading().Link(sources)
		for _, dialect := range language.Reading().Dialects {
			linked[dialect.Name] = modules
		}
	}
	return linked
}

// resolve returns the files of a module that a file imports.
func (g *graph) resolve(from int, module string) []int {
	f := g.files[from]
	return g.modules[f.Code.Language].Resolve(path.Dir(f.Path), module)
}

// dotted finds the module that a dotted name means, in any language.
func (g *graph) dotted(name string) (int, bool) {
	for _, language := range languages.All {
		if file, ok := g.modules[language.Reading().Dialects[0].Name].Dotted[name]; ok {
			return file, true
		}
	}
	return 0, false
}
