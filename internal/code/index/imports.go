package index

import (
	"cmp"
	"path"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
)

func pythonImports(node *sitter.Node, src []byte) []Import {
	var names []Binding
	for _, child := range namedChildren(node) {
		name := cmp.Or(fieldText(child, "name", src), child.Content(src))
		names = append(names, Binding{Name: name, Local: cmp.Or(fieldText(child, "alias", src), name)})
	}
	var imports []Import
	switch kind := node.Type(); {
	case kind == "import_statement":
		for _, b := range names {
			imports = append(imports, Import{Module: b.Name, Alias: b.Local})
		}
	case kind == "future_import_statement":
		imports = append(imports, Import{Module: "__future__", Names: names})
	case kind == "import_from_statement" && len(names) > 1:
		imports = append(imports, Import{Module: names[0].Name, Names: names[1:]})
	}
	return imports
}

func goImports(node *sitter.Node, src []byte) []Import {
	module := unquote(fieldText(node, "path", src))
	if module == "" {
		return nil
	}
	return []Import{{Module: module, Alias: cmp.Or(fieldText(node, "name", src), path.Base(module))}}
}

// scriptImports reads import and export statements, require() and import().
func scriptImports(node *sitter.Node, src []byte) []Import {
	imp := Import{Module: unquote(fieldText(node, "source", src))}
	if arguments := node.ChildByFieldName("arguments"); arguments == nil {
		imp.readClause(node, src)
		if node.Type() == "export_statement" && imp.Names == nil && imp.Alias == "" {
			imp.Names = []Binding{{Name: "*", Local: "*"}}
		}
	} else if first := arguments.NamedChild(0); first != nil && first.Type() == "string" {
		imp.Module = unquote(first.Content(src))
		if declarator := node.Parent(); declarator.Type() == "variable_declarator" {
			imp.readPattern(declarator.ChildByFieldName("name"), src)
		}
	}
	if imp.Module == "" {
		return nil
	}
	return []Import{imp}
}

func (imp *Import) readClause(node *sitter.Node, src []byte) {
	for _, child := range namedChildren(node) {
		switch child.Type() {
		case "identifier": // a default or a namespace: either stands for the module
			imp.Alias = child.Content(src)
		case "import_specifier", "export_specifier":
			name := fieldText(child, "name", src)
			imp.Names = append(imp.Names, Binding{Name: name, Local: cmp.Or(fieldText(child, "alias", src), name)})
		case "import_require_clause":
			imp.Module = unquote(fieldText(child, "source", src))
			imp.readClause(child, src)
		case "import_clause", "named_imports", "namespace_import", "export_clause", "namespace_export":
			imp.readClause(child, src)
		}
	}
}

// readPattern reads the left side of "const ... = require(...)".
func (imp *Import) readPattern(pattern *sitter.Node, src []byte) {
	if pattern.Type() == "identifier" {
		imp.Alias = pattern.Content(src)
	}
	for _, child := range namedChildren(pattern) {
		name := cmp.Or(fieldText(child, "key", src), child.Content(src))
		imp.Names = append(imp.Names, Binding{Name: name, Local: cmp.Or(fieldText(child, "value", src), name)})
	}
}

func unquote(literal string) string { return strings.Trim(literal, "\"'`") }
