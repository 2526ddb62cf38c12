package python

import (
	"cmp"
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
	parser "github.com/smacker/go-tree-sitter/python"

	"hydranet/internal/lang/structure"
)

//go:embed structure.scm
var query string

var reading = structure.Reading{
	Dialects: []*structure.Dialect{{
		Name: "python", Extensions: []string{".py", ".pyi", ".pyw"}, Parser: parser.GetLanguage(), Query: query, Imports: readImports,
		// The grammar forgives wrong indentation.
		Errors: func(root *sitter.Node, src []byte) []structure.SyntaxError {
			return append(indentationErrors(src), structure.TreeErrors(root, src)...)
		},
		Comments: [][2]string{{"#", "\n"}, {`"""`, `"""`}},
		Text:     regexp.MustCompile(`(?s:""".*?"""|'''.*?''')|` + structure.Quoted + `|#.*`),
		Gap:      2,
	}},
	Link: link,
	Frames: []structure.Frame{
		{Pattern: regexp.MustCompile(`File "([^"]+)", line (\d+)(?:, in (\S+))?`), EchoesCode: true},
		// This is how pytest and IPython write a frame.
		{Pattern: regexp.MustCompile(`^(?:File )?(\S+\.py)(?::(\d+):?(?: in (\w+))?| in (\w+))`)},
	},
	Print: regexp.MustCompile(`^(p?print|pprint\.pprint|sys\.std\w+\.write|_?log\w*\.\w+|traceback\.print_\w+)\(.*\)(\s*#.*)?$`),
}

// Reading implements lang.Language.
func (Language) Reading() structure.Reading { return reading }

func readImports(node *sitter.Node, src []byte) []structure.Import {
	var names []structure.Binding
	for _, child := range structure.NamedChildren(node) {
		name := cmp.Or(structure.FieldText(child, "name", src), child.Content(src))
		names = append(names, structure.Binding{Name: name, Local: cmp.Or(structure.FieldText(child, "alias", src), name)})
	}
	var imports []structure.Import
	switch kind := node.Type(); {
	case kind == "import_statement":
		for _, b := range names {
			imports = append(imports, structure.Import{Module: b.Name, Alias: b.Local})
		}
	case kind == "future_import_statement":
		imports = append(imports, structure.Import{Module: "__future__", Names: names})
	case kind == "import_from_statement" && len(names) > 1:
		imports = append(imports, structure.Import{Module: names[0].Name, Names: names[1:]})
	}
	return imports
}

// importer holds each module under the dotted name by which it can be imported from anywhere.
type importer struct {
	structure.Sources
	dotted map[string]int
}

func link(sources structure.Sources) structure.Modules {
	m := &importer{sources, map[string]int{}}
	for i, f := range sources.All {
		if slices.Contains([]string{".py", ".pyi", ".pyw"}, path.Ext(f.Path)) {
			m.add(i)
		}
	}
	return structure.Modules{Resolve: m.resolve, Dotted: m.dotted, Submodule: func(module, name string) string {
		return strings.TrimSuffix(module, ".") + "." + name
	}}
}

func (m *importer) add(file int) {
	f := m.All[file]
	name := strings.TrimSuffix(strings.TrimSuffix(f.Path, path.Ext(f.Path)), "/__init__")
	names := []string{name, strings.TrimPrefix(strings.TrimPrefix(name, "src/"), "lib/")}
	root := path.Dir(f.Path)
	for root != "." && m.isPackage(root) {
		root = path.Dir(root)
	}
	if root != path.Dir(f.Path) && f.Product {
		names = append(names, strings.TrimPrefix(name, root+"/"))
	}
	for _, name := range names {
		dotted := strings.ReplaceAll(name, "/", ".")
		if old, taken := m.dotted[dotted]; !taken || len(f.Path) < len(m.All[old].Path) {
			m.dotted[dotted] = file
		}
	}
}

func (m *importer) isPackage(folder string) bool {
	_, ok := m.ByPath[folder+"/__init__.py"]
	return ok
}

func (m *importer) resolve(folder, module string) []int {
	name := strings.TrimLeft(module, ".")
	under := func(folder string) []int {
		return m.First(path.Join(folder, strings.ReplaceAll(name, ".", "/")), "/__init__.py", ".py", ".pyi")
	}
	if dots := len(module) - len(name); dots > 0 {
		return under(path.Join(folder, strings.Repeat("../", dots-1)))
	}
	if file, ok := m.dotted[name]; ok {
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
