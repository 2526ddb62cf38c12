package rust

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
	parser "github.com/smacker/go-tree-sitter/rust"

	"hydranet/internal/lang"
	"hydranet/internal/lang/structure"
)

//go:embed structure.scm
var query string

var reading = structure.Reading{
	Dialects: []*structure.Dialect{{
		Name: "rust", Extensions: []string{".rs"}, Parser: parser.GetLanguage(), Query: query, Imports: readImports, Errors: structure.TreeErrors,
		Comments: structure.CComments, Text: structure.CharText, Gap: 1, Attribute: "attribute_item",
	}},
	IsConfig: func(name string) bool { return name == "Cargo.toml" },
	Link:     link,
	Frames:   []structure.Frame{{Pattern: regexp.MustCompile(`(?:panicked at|^\s+at|^\s*-->) (?:\./)?([^\s:]+\.rs):(\d+)`), InnermostFirst: true}},
	Print:    regexp.MustCompile(`^(e?print(ln)?|dbg)!\(.*\);?(\s*//.*)?$`),
}

// Reading implements lang.Language.
func (Language) Reading() structure.Reading { return reading }

func readImports(node *sitter.Node, src []byte) []structure.Import {
	if node.Type() == "mod_item" {
		name := structure.FieldText(node, "name", src)
		return []structure.Import{{Module: "self::" + name, Alias: name}}
	}
	return readUse(node.ChildByFieldName("argument"), "", src)
}

// readUse reads one branch of a use declaration, below the path prefix.
func readUse(node *sitter.Node, prefix string, src []byte) (imports []structure.Import) {
	if node == nil {
		return nil
	}
	full, local := prefix+node.Content(src), ""
	switch node.Type() {
	case "scoped_use_list":
		return readUse(node.ChildByFieldName("list"), prefix+structure.FieldText(node, "path", src)+"::", src)
	case "use_list":
		for _, branch := range structure.NamedChildren(node) {
			imports = append(imports, readUse(branch, prefix, src)...)
		}
		return imports
	case "use_as_clause":
		full, local = prefix+structure.FieldText(node, "path", src), structure.FieldText(node, "alias", src)
	}
	full = strings.TrimSuffix(full, "::self")
	at := strings.LastIndex(full, "::")
	if at < 0 {
		return []structure.Import{{Module: full, Alias: full}}
	}
	name := full[at+len("::"):]
	if local == "" {
		local = name
	}
	return []structure.Import{{Module: full[:at], Names: []structure.Binding{{Name: name, Local: local}}}}
}

func link(sources structure.Sources) structure.Modules {
	crates := map[string]string{}
	for _, f := range sources.All {
		if path.Base(f.Path) == "Cargo.toml" {
			crates[underscored(parseManifest(string(f.Config)).Package.Name)] = path.Join(path.Dir(f.Path), "src")
		}
	}
	file := func(dir string) []int { return sources.First(dir, ".rs", "/mod.rs", "/lib.rs", "/main.rs") }
	return structure.Modules{
		Submodule: func(module, name string) string { return module + "::" + name },
		Resolve: func(folder, module string) []int {
			parts := strings.Split(module, "::")
			switch root, known := crates[parts[0]]; {
			case known:
				return file(path.Join(root, path.Join(parts[1:]...)))
			case parts[0] == "crate":
				above := lang.Upwards(folder)
				at := slices.IndexFunc(above, func(dir string) bool { return sources.First(dir, "/lib.rs", "/main.rs") != nil })
				return file(path.Join(above[max(at, 0)], path.Join(parts[1:]...)))
			case parts[0] == "self", parts[0] == "super":
				parts = parts[1:]
			}
			// The importing file is not known, only its folder, so the module may be beside it or one above.
			if found := file(path.Join(folder, path.Join(parts...))); found != nil || !strings.HasPrefix(module, "super") {
				return found
			}
			return file(path.Join(folder, "..", path.Join(parts...)))
		},
	}
}
