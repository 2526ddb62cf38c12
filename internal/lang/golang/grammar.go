package golang

import (
	"path"
	"regexp"
	"slices"
	"strings"

	parser "github.com/smacker/go-tree-sitter/golang"

	"hydranet/internal/lang/syntax"
)

var grammar = &syntax.Grammar{
	Parser:  parser.GetLanguage(),
	Strings: []string{"interpreted_string_literal", "raw_string_literal"},
	Lists: []string{
		"source_file", "block", "literal_value", "field_declaration_list", "var_declaration", "var_spec_list", "const_declaration",
		"expression_switch_statement", "type_switch_statement", "expression_case", "type_case", "default_case",
	},
	Functions: []string{"function_declaration", "method_declaration", "func_literal"},
	Imports:   []string{"import_declaration"},
	Calls:     []string{"call_expression"},
	Idle: func(n *syntax.Node) bool {
		// An example's comments are the output that it expects.
		return n.Is("comment") && !strings.HasPrefix(n.Text(), "//go:") && !strings.HasPrefix(n.Inside("function_declaration").Child("name").Text(), "Example")
	},
	Statement: func(n *syntax.Node) bool {
		return n.Named && n.Field == "" && !n.Is("comment") && n.Parent.Is("block", "expression_case", "type_case", "default_case", "communication_case")
	},
	Declares: declares,
}

// Grammar implements lang.Testing.
func (Language) Grammar(name string) *syntax.Grammar {
	if path.Ext(name) != ".go" {
		return nil
	}
	return grammar
}

// declares names a method "Type.Method".
func declares(n *syntax.Node) (names []string) {
	switch n.Kind {
	case "function_declaration":
		return slices.DeleteFunc(n.Child("name").Names(), func(name string) bool { return name == "init" })
	case "method_declaration":
		for below := range n.Child("receiver").All() {
			if below.Is("type_identifier") {
				return []string{below.Text() + "." + n.Child("name").Text()}
			}
		}
	case "var_declaration", "const_declaration", "type_declaration":
		for below := range n.All() {
			if below.Field == "name" && below.Named && below.Parent.Is("var_spec", "const_spec", "type_spec", "type_alias") && below.Inside("block") == nil {
				names = append(names, below.Text())
			}
		}
	}
	return names
}

var importedName = regexp.MustCompile(`(\w+)(?:[./]v\d+)?"$`)

// imports maps the names that a file imports to their specifications.
func imports(file syntax.File) map[string]string {
	specs := map[string]string{}
	for n := range file.Root.All() {
		if !n.Is("import_spec") {
			continue
		}
		if alias := n.Child("name"); alias != nil {
			specs[alias.Text()] = n.Text()
		} else if match := importedName.FindStringSubmatch(n.Text()); match != nil {
			specs[match[1]] = n.Text()
		}
	}
	return specs
}

// withImports adds imports on the line of the package clause, so that no line moves.
func withImports(content []byte, specs ...string) []byte {
	for _, n := range grammar.Parse(content).Root.Children {
		if n.Is("package_clause") {
			return slices.Concat(content[:n.End], []byte("; import ("+strings.Join(specs, "; ")+")"), content[n.End:])
		}
	}
	return content
}
