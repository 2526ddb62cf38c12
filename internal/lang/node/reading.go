package node

import (
	"bytes"
	"cmp"
	_ "embed"
	"regexp"
	"slices"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/javascript"
	"github.com/smacker/go-tree-sitter/typescript/tsx"
	"github.com/smacker/go-tree-sitter/typescript/typescript"

	"hydranet/internal/lang/structure"
)

var (
	//go:embed queries/script.scm
	sharedQuery string
	//go:embed queries/javascript.scm
	javaScriptQuery string
	//go:embed queries/typescript.scm
	typeScriptQuery string
)

var reading = structure.Reading{
	Dialects: []*structure.Dialect{
		dialect("javascript", javascript.GetLanguage(), javaScriptQuery, ".js", ".jsx", ".mjs", ".cjs"),
		dialect("typescript", typescript.GetLanguage(), typeScriptQuery, ".ts", ".mts", ".cts"),
		dialect("typescript", tsx.GetLanguage(), typeScriptQuery, ".tsx"),
	},
	IsConfig: regexp.MustCompile(`^(package|jsconfig|tsconfig.*)\.json$`).MatchString,
	Link:     link,
	Frames: []structure.Frame{
		{Pattern: regexp.MustCompile(`^\s+(?:at (?:.*\()?)?(?:file://)?([^\s()]+\.[cm]?[jt]sx?):(\d+)`), InnermostFirst: true},
	},
	Print: regexp.MustCompile(`^(console\.\w+|process\.std\w+\.write)\(.*\);?(\s*//.*)?$`),
}

// Reading implements lang.Language.
func (Language) Reading() structure.Reading { return reading }

func dialect(name string, parser *sitter.Language, query string, extensions ...string) *structure.Dialect {
	return &structure.Dialect{
		Name: name, Extensions: extensions, Parser: parser, Query: sharedQuery + query, Imports: readImports, ImportCall: "require",
		Assigned: assigned, Errors: structure.TreeErrors, Comments: structure.CComments, Text: structure.CText, Gap: 1,
		Holders: []string{"class C {", "export default {"},
	}
}

func assigned(kind string, node *sitter.Node, src []byte) (string, *sitter.Node) {
	value := cmp.Or(node.ChildByFieldName("value"), node.ChildByFieldName("right"))
	switch {
	case value == nil:
		return kind, node
	case bytes.HasPrefix(src[value.StartByte():], []byte("require(")):
		return kind, nil
	case value.Type() == "class":
		return structure.Class, value
	case slices.Contains([]string{"arrow_function", "function_expression", "generator_function"}, value.Type()):
		return structure.Function, value
	}
	return kind, value
}

// readImports reads import and export statements, require() and import().
func readImports(node *sitter.Node, src []byte) []structure.Import {
	imp := &structure.Import{Module: structure.Unquote(structure.FieldText(node, "source", src))}
	if arguments := node.ChildByFieldName("arguments"); arguments == nil {
		readClause(imp, node, src)
		if node.Type() == "export_statement" && imp.Names == nil && imp.Alias == "" {
			imp.Names = []structure.Binding{{Name: "*", Local: "*"}}
		}
	} else if first := arguments.NamedChild(0); first != nil && first.Type() == "string" {
		imp.Module = structure.Unquote(first.Content(src))
		if declarator := node.Parent(); declarator.Type() == "variable_declarator" {
			readPattern(imp, declarator.ChildByFieldName("name"), src)
		}
	}
	if imp.Module == "" {
		return nil
	}
	return []structure.Import{*imp}
}

func readClause(imp *structure.Import, node *sitter.Node, src []byte) {
	for _, child := range structure.NamedChildren(node) {
		switch child.Type() {
		case "identifier": // a default or a namespace: either stands for the module
			imp.Alias = child.Content(src)
		case "import_specifier", "export_specifier":
			name := structure.FieldText(child, "name", src)
			imp.Names = append(imp.Names, structure.Binding{Name: name, Local: cmp.Or(structure.FieldText(child, "alias", src), name)})
		case "import_require_clause":
			imp.Module = structure.Unquote(structure.FieldText(child, "source", src))
			readClause(imp, child, src)
		case "import_clause", "named_imports", "namespace_import", "export_clause", "namespace_export":
			readClause(imp, child, src)
		}
	}
}

// readPattern reads the left side of "const ... = require(...)".
func readPattern(imp *structure.Import, pattern *sitter.Node, src []byte) {
	if pattern.Type() == "identifier" {
		imp.Alias = pattern.Content(src)
	}
	for _, child := range structure.NamedChildren(pattern) {
		name := cmp.Or(structure.FieldText(child, "key", src), child.Content(src))
		imp.Names = append(imp.Names, structure.Binding{Name: name, Local: cmp.Or(structure.FieldText(child, "value", src), name)})
	}
}
