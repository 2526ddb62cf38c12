package java

import (
	"path"
	"strings"

	parser "github.com/smacker/go-tree-sitter/java"

	"hydranet/internal/lang/syntax"
)

var comments = []string{"line_comment", "block_comment"}

var grammar = &syntax.Grammar{
	Parser:  parser.GetLanguage(),
	Strings: []string{"string_literal"},
	Lists: []string{
		"program", "class_body", "interface_body", "enum_body", "enum_body_declarations", "block", "constructor_body", "switch_block",
		"array_initializer", "element_value_array_initializer",
	},
	Functions: []string{"method_declaration", "constructor_declaration", "compact_constructor_declaration", "lambda_expression"},
	Imports:   []string{"import_declaration"},
	Calls:     []string{"method_invocation"},
	Idle:      func(n *syntax.Node) bool { return n.Is(comments...) || n.Is("throws") && isTest(n.Parent) },
	Statement: func(n *syntax.Node) bool {
		return n.Named && n.Parent.Is("block", "constructor_body", "switch_block_statement_group") &&
			!n.Is("line_comment", "block_comment", "switch_label", "explicit_constructor_invocation")
	},
	Declares: declares, Overloads: true,
}

// Grammar implements lang.Testing.
func (Language) Grammar(name string) *syntax.Grammar {
	if path.Ext(name) != ".java" {
		return nil
	}
	return grammar
}

func declares(n *syntax.Node) (names []string) {
	if !strings.HasSuffix(n.Kind, "_declaration") || n.Is("local_variable_declaration") {
		return nil
	}
	for _, child := range n.Children {
		if child.Field == "declarator" {
			names = append(names, child.Child("name").Text())
		}
	}
	return append(names, n.Child("name").Names()...)
}

var layout = syntax.Layout{
	Grammar: grammar, Replaced: []string{"enum_declaration"},
	Body: func(n *syntax.Node) *syntax.Node {
		if !n.Is("class_declaration", "interface_declaration", "record_declaration") {
			return nil
		}
		return n.Child("body")
	},
	Key: func(n *syntax.Node) string {
		switch {
		case n.Is(comments...):
			return ""
		case n.Is("import_declaration"):
			return n.Text()
		}
		key := n.Kind + " " + strings.Join(declares(n), " ")
		if parameters := n.Child("parameters"); parameters != nil {
			for _, parameter := range parameters.Children {
				key += " " + parameter.Child("type").Text()
			}
		}
		return key
	},
}
