package rust

import (
	"path"
	"regexp"
	"slices"
	"strings"

	parser "github.com/smacker/go-tree-sitter/rust"

	"hydranet/internal/lang/syntax"
)

var comments = []string{"line_comment", "block_comment"}

var grammar = &syntax.Grammar{
	Parser:  parser.GetLanguage(),
	Strings: []string{"string_literal", "raw_string_literal"},
	Lists: []string{
		"source_file", "declaration_list", "block", "array_expression", "token_tree", "field_declaration_list", "enum_variant_list", "match_block",
	},
	Functions: []string{"function_item", "closure_expression"},
	Imports:   []string{"use_declaration", "extern_crate_declaration"},
	Calls:     []string{"call_expression", "macro_invocation"},
	Idle:      func(n *syntax.Node) bool { return n.Is(comments...) },
	Statement: isStatement,
	Declares: func(n *syntax.Node) []string {
		if !strings.HasSuffix(n.Kind, "_item") && !n.Is("macro_definition") {
			return nil
		}
		return n.Child("name").Names()
	},
}

// Grammar implements lang.Testing.
func (Language) Grammar(name string) *syntax.Grammar {
	if path.Ext(name) != ".rs" {
		return nil
	}
	return grammar
}

// isStatement leaves out what the compiler may evaluate, where a probe could not write a file.
func isStatement(n *syntax.Node) bool {
	if !n.Named || !n.Parent.Is("block") || strings.HasSuffix(n.Kind, "_item") ||
		n.Is("line_comment", "block_comment", "label", "use_declaration", "extern_crate_declaration", "macro_definition", "empty_statement") {
		return false
	}
	if before := n.Previous(); before != nil && before.End == n.Start && strings.HasSuffix(before.Text(), "try") {
		return false // the grammar takes the old try! macro for two statements
	}
	owner := n.Inside("function_item", "const_item", "static_item", "const_block", "type_arguments", "array_type")
	return owner.Is("function_item") && !slices.ContainsFunc(owner.Children, func(part *syntax.Node) bool {
		return part.Is("function_modifiers") && strings.Contains(part.Text(), "const")
	})
}

// generics match the parameters of a type, which a fix may change while the type stays the same.
var generics = regexp.MustCompile(`<.*>`)

var layout = syntax.Layout{
	Grammar:  grammar,
	Attached: append([]string{"attribute_item"}, comments...),
	Replaced: []string{"struct_item", "enum_item", "type_item", "use_declaration"},
	Body: func(n *syntax.Node) *syntax.Node {
		if !n.Is("mod_item", "impl_item", "trait_item") {
			return nil
		}
		return n.Child("body")
	},
	Key: func(n *syntax.Node) string {
		switch {
		case n.Is("line_comment", "block_comment", "attribute_item", "inner_attribute_item", "shebang", "empty_statement"):
			return ""
		case n.Is("impl_item"):
			return "impl " + n.Child("trait").Text() + " for " + generics.ReplaceAllString(n.Child("type").Text(), "")
		case n.Is("use_declaration"):
			module, _, _ := strings.Cut(n.Child("argument").Text(), "{")
			return "use " + module[:max(0, strings.LastIndex(module, "::"))]
		case n.Child("name") != nil:
			return n.Kind + " " + n.Child("name").Text()
		default:
			return n.Kind + " " + strings.Join(n.Names()[:min(1, len(n.Names()))], "")
		}
	},
}

// attached returns the attributes and comments that stand before an item, the nearest first.
func attached(n *syntax.Node) (nodes []*syntax.Node) {
	for n = n.Previous(); n.Is(layout.Attached...) && !strings.HasPrefix(n.Text(), "//!"); n = n.Previous() {
		nodes = append(nodes, n)
	}
	return nodes
}
