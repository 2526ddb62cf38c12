package node

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"hydranet/internal/lang/structure"
)

// modules finds the file that an import names, by relative paths, the repository's own packages and tsconfig.json.
type modules struct {
	structure.Sources
	packages  structure.Packages
	tsconfigs map[string]tsconfig
}

func link(sources structure.Sources) structure.Modules {
	m := &modules{sources, structure.Packages{}, map[string]tsconfig{}}
	for _, f := range sources.All {
		switch folder := path.Dir(f.Path); path.Base(f.Path) {
		case "package.json":
			var manifest struct{ Name string }
			if readJSON(f.Config, &manifest) {
				m.packages[manifest.Name] = folder
			}
		case "tsconfig.json", "jsconfig.json":
			m.tsconfigs[folder] = m.readTSConfig(f.Path, 0)
		}
	}
	return structure.Modules{Resolve: m.resolve}
}

func (m *modules) resolve(folder, module string) []int {
	var bases []string
	if strings.HasPrefix(module, ".") {
		bases = []string{path.Join(folder, module)}
	} else {
		config, found := m.tsconfigs[folder]
		for !found && folder != "." {
			folder = path.Dir(folder)
			config, found = m.tsconfigs[folder]
		}
		bases = config.expand(module)
		if inside, ok := m.packages.Folder(module); ok {
			bases = append(bases, inside, path.Join(inside, "src"))
		}
	}
	for _, base := range bases {
		// TypeScript imports name the compiled file, so "./db.js" may mean db.ts.
		for _, base := range []string{base, strings.TrimSuffix(strings.TrimSuffix(base, ".js"), ".mjs")} {
			if found := m.First(base, "", ".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cjs", ".d.ts", ".json", "/index.ts", "/index.tsx", "/index.js", "/index.jsx"); found != nil {
				return found
			}
		}
	}
	return nil
}

// tsconfig has its folders relative to the repository.
type tsconfig struct {
	baseURL, pathsFolder string
	paths                map[string][]string
}

func (m *modules) readTSConfig(name string, depth int) (config tsconfig) {
	var raw struct {
		Extends         any
		CompilerOptions struct {
			BaseURL string
			Paths   map[string][]string
		}
	}
	file := m.First(name, "", ".json")
	if file == nil || depth > 8 || !readJSON(m.All[file[0]].Config, &raw) {
		return config
	}
	folder := path.Dir(name)
	parents, _ := raw.Extends.([]any)
	for _, parent := range append(parents, raw.Extends) {
		if parent, ok := parent.(string); ok {
			if inherited := m.readTSConfig(path.Join(folder, parent), depth+1); inherited.baseURL != "" || inherited.paths != nil {
				config = inherited
			}
		}
	}
	if raw.CompilerOptions.BaseURL != "" {
		config.baseURL = path.Join(folder, raw.CompilerOptions.BaseURL)
	}
	if raw.CompilerOptions.Paths != nil {
		config.paths, config.pathsFolder = raw.CompilerOptions.Paths, folder
	}
	return config
}

// expand lists where a module may be, most specific pattern first.
func (c tsconfig) expand(module string) (bases []string) {
	patterns := slices.SortedFunc(maps.Keys(c.paths), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, pattern := range patterns {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		rest, starts := strings.CutPrefix(module, prefix)
		if middle, ends := strings.CutSuffix(rest, suffix); starts && ends && (wild || middle == "") {
			for _, target := range c.paths[pattern] {
				bases = append(bases, path.Join(cmp.Or(c.baseURL, c.pathsFolder), strings.Replace(target, "*", middle, 1)))
			}
		}
	}
	if c.baseURL != "" {
		bases = append(bases, path.Join(c.baseURL, module))
	}
	return bases
}

// readJSON accepts the comments and trailing commas that these files have.
func readJSON(content []byte, into any) bool {
	plain, err := hujson.Standardize(bytes.Clone(bytes.TrimPrefix(content, []byte("\xef\xbb\xbf"))))
	return err == nil && json.Unmarshal(plain, into) == nil
}
