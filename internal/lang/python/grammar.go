package python

import (
	"path"
	"slices"
	"strings"

	parser "github.com/smacker/go-tree-sitter/python"

	"hydranet/internal/lang/syntax"
)

var grammar = &syntax.Grammar{
	Parser:    parser.GetLanguage(),
	Strings:   []string{"string"},
	Lists:     []string{"module", "block", "list", "tuple", "set", "dictionary", "decorated_definition", "parameters"},
	Functions: []string{"function_definition", "lambda"},
	Imports:   []string{"import_statement", "import_from_statement", "future_import_statement"},
	Calls:     []string{"call"},
	Idle: func(n *syntax.Node) bool {
		annotation := n.Kind == "->" || n.Field == "return_type" || n.Parent.Is("typed_parameter", "typed_default_parameter") && (n.Kind == ":" || n.Field == "type")
		return n.Is("comment", "line_continuation") || annotation || isDocstring(n) && !strings.Contains(n.Text(), ">>>") && n.Parent.Parent.Is("function_definition")
	},
	Statement: func(n *syntax.Node) bool {
		_, startsLine := n.Indent()
		return n.Named && n.Parent.Is("module", "block") && startsLine && !n.Is("comment", "future_import_statement", "case_clause") && !isDocstring(n)
	},
	Declares: declares,
}

// Grammar implements lang.Testing.
func (Language) Grammar(name string) *syntax.Grammar {
	if path.Ext(name) != ".py" {
		return nil
	}
	return grammar
}

func isDocstring(n *syntax.Node) bool {
	return n.Is("expression_statement") && len(n.Children) == 1 && n.Children[0].Is("string")
}

func declares(n *syntax.Node) (names []string) {
	switch n.Kind {
	case "decorated_definition":
		return declares(n.Child("definition"))
	case "function_definition", "class_definition":
		return []string{n.Child("name").Text()}
	case "expression_statement":
		if left := n.Children[0].Child("left"); n.Children[0].Is("assignment") && left.Is("identifier") {
			return []string{left.Text()}
		}
	case "import_statement", "import_from_statement":
		for _, child := range n.Children {
			if child.Field == "name" {
				names = append(names, slices.Concat(child.Child("alias").Names(), child.Names(), []string{""})[0])
			}
		}
	}
	return names
}
