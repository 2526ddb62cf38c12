package retrieval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/mod/modfile"

	"hydranet/internal/code/index"
)

// modules finds the files that an import names, by each language's rules.
type modules struct {
	files  []*entry
	byPath map[string]int
	// python holds each module under the dotted name by which it can be imported from anywhere.
	python map[string]int
	// packages maps the name in a package.json or go.mod to its folder.
	packages  map[string]string
	tsconfigs map[string]tsconfig
	goFolders map[string][]int
}

func isConfig(name string) bool {
	base := path.Base(name)
	return base == "go.mod" || base == "package.json" || base == "jsconfig.json" || strings.HasPrefix(base, "tsconfig") && strings.HasSuffix(base, ".json")
}

func newModules(files []*entry, byPath map[string]int) *modules {
	m := &modules{files: files, byPath: byPath, python: map[string]int{}, packages: map[string]string{}, tsconfigs: map[string]tsconfig{}, goFolders: map[string][]int{}}
	for i, f := range files {
		switch folder, base := path.Dir(f.Path), path.Base(f.Path); {
		case f.Code.Language == index.Python:
			m.addPython(i)
		case f.Code.Language == index.Go && f.role != roleTest:
			m.goFolders[folder] = append(m.goFolders[folder], i)
		case base == "go.mod":
			m.packages[modfile.ModulePath(f.Config)] = folder
		case base == "package.json":
			var manifest struct{ Name string }
			if readJSON(f.Config, &manifest) {
				m.packages[manifest.Name] = folder
			}
		case base == "tsconfig.json" || base == "jsconfig.json":
			m.tsconfigs[folder] = m.readTSConfig(f.Path, 0)
		}
	}
	return m
}

func (m *modules) addPython(file int) {
	f := m.files[file]
	name := strings.TrimSuffix(strings.TrimSuffix(f.Path, path.Ext(f.Path)), "/__init__")
	names := []string{name, strings.TrimPrefix(strings.TrimPrefix(name, "src/"), "lib/")}
	root := path.Dir(f.Path)
	for root != "." && m.isPackage(root) {
		root = path.Dir(root)
	}
	if root != path.Dir(f.Path) && f.role == roleSource {
		names = append(names, strings.TrimPrefix(name, root+"/"))
	}
	for _, name := range names {
		dotted := strings.ReplaceAll(name, "/", ".")
		if old, taken := m.python[dotted]; !taken || len(f.Path) < len(m.files[old].Path) {
			m.python[dotted] = file
		}
	}
}

func (m *modules) isPackage(folder string) bool {
	_, ok := m.byPath[folder+"/__init__.py"]
	return ok
}

// resolve returns the files of a module: one, or for Go a package's several, or none if it is not in the tree.
func (m *modules) resolve(from int, module string) []int {
	folder := path.Dir(m.files[from].Path)
	switch m.files[from].Code.Language {
	case index.Python:
		return m.resolvePython(folder, module)
	case index.Go:
		if inside, ok := m.inPackage(module); ok {
			return m.goFolders[inside]
		}
		return nil
	}
	return m.resolveScript(folder, module)
}

// first returns the first of base+suffix that exists.
func (m *modules) first(base string, suffixes ...string) []int {
	for _, suffix := range suffixes {
		if file, ok := m.byPath[strings.TrimPrefix(base+suffix, "./")]; ok {
			return []int{file}
		}
	}
	return nil
}

func (m *modules) resolvePython(folder, module string) []int {
	name := strings.TrimLeft(module, ".")
	under := func(folder string) []int {
		return m.first(path.Join(folder, strings.ReplaceAll(name, ".", "/")), "/__init__.py", ".py", ".pyi")
	}
	if dots := len(module) - len(name); dots > 0 {
		return under(path.Join(folder, strings.Repeat("../", dots-1)))
	}
	if file, ok := m.python[name]; ok {
		return []int{file}
	}
	// A script's folder, or a service's root, is on the import path without being a package.
	for ; folder != "."; folder = path.Dir(folder) {
		if !m.isPackage(folder) {
			if found := under(folder); found != nil {
				return found
			}
		}
	}
	return nil
}

// inPackage turns "name/sub" into the folder of the package "name", joined with "sub".
func (m *modules) inPackage(module string) (string, bool) {
	for name := module; name != "." && name != "/"; name = path.Dir(name) {
		if folder, ok := m.packages[name]; ok {
			return path.Join(folder, module[len(name):]), true
		}
	}
	return "", false
}

func (m *modules) resolveScript(folder, module string) []int {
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
		if inside, ok := m.inPackage(module); ok {
			bases = append(bases, inside, path.Join(inside, "src"))
		}
	}
	for _, base := range bases {
		// TypeScript imports name the compiled file, so "./db.js" may mean db.ts.
		for _, base := range []string{base, strings.TrimSuffix(strings.TrimSuffix(base, ".js"), ".mjs")} {
			if found := m.first(base, "", ".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cjs", ".d.ts", ".json", "/index.ts", "/index.tsx", "/index.js", "/index.jsx"); found != nil {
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
	file := m.first(name, "", ".json")
	if file == nil || depth > 8 || !readJSON(m.files[file[0]].Config, &raw) {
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
