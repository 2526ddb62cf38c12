package node

import (
	"path"
	"regexp"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/javascript"
	"github.com/smacker/go-tree-sitter/typescript/tsx"
	"github.com/smacker/go-tree-sitter/typescript/typescript"

	"hydranet/internal/lang/syntax"
)

var (
	scriptGrammar     = newGrammar(javascript.GetLanguage())
	typeScriptGrammar = newGrammar(typescript.GetLanguage())
	tsxGrammar        = newGrammar(tsx.GetLanguage())

	// requires is CommonJS's form of an import.
	requires = regexp.MustCompile(`^(const|let|var)\s+(\w+|\{[^}]*\})\s*=\s*require\([^)]*\)[\w.]*;?$`)
	// typeAssertion is a comment that tests a type.
	typeAssertion = regexp.MustCompile(`@ts-expect-error|\$Expect`)
)

// Grammar implements lang.Testing.
func (Language) Grammar(name string) *syntax.Grammar {
	switch path.Ext(name) {
	case ".js", ".jsx", ".mjs", ".cjs":
		return scriptGrammar
	case ".ts", ".mts", ".cts":
		return typeScriptGrammar
	case ".tsx":
		return tsxGrammar
	default:
		return nil
	}
}

func newGrammar(parser *sitter.Language) *syntax.Grammar {
	return &syntax.Grammar{
		Parser:  parser,
		Strings: []string{"string", "template_string", "regex"},
		Lists:   []string{"program", "statement_block", "array", "object", "class_body", "object_type", "interface_body", "switch_body"},
		Functions: []string{
			"function_declaration", "function_expression", "function", "arrow_function", "method_definition", "generator_function", "generator_function_declaration",
		},
		Imports: []string{"import_statement"},
		Calls:   []string{"call_expression"},
		Idle: func(n *syntax.Node) bool {
			return n.Is("comment") && !typeAssertion.MatchString(n.Text()) || n.Is("empty_statement") || onlyStatesType(n) ||
				n.Is("lexical_declaration", "variable_declaration") && isTestImport(n)
		},
		Statement: isStatement,
		Declares:  declares,
	}
}

// onlyStatesType is true of a part of an annotation or a cast. Type arguments are not: tests of types assert with them.
func onlyStatesType(n *syntax.Node) bool {
	return n.Is("type_annotation") || n.Parent.Is("as_expression", "satisfies_expression", "non_null_expression") && n != n.Parent.Children[0]
}

// isTestImport is true of a require of the file's own top level, in a file that declares tests.
func isTestImport(n *syntax.Node) bool {
	return n.Parent.Is("program") && requires.MatchString(n.Text()) && testCall.MatchString(n.Parent.Text())
}

// isStatement leaves out what only the compiler reads, and directives, which must come first.
func isStatement(n *syntax.Node) bool {
	if !n.Named || !n.Parent.Is("program", "statement_block", "switch_case", "switch_default") || n.Field == "value" || n.Inside("ambient_declaration") != nil {
		return false
	}
	if declared := n.Child("declaration"); declared != nil {
		n = declared
	}
	overloaded := n.Is("function_declaration") && n.Parent != nil && strings.Count(n.Inside("program").Text(), "function "+n.Child("name").Text()) > 1
	directive := n.Is("expression_statement") && n.Children[0].Is("string")
	return !overloaded && !directive &&
		!n.Is("comment", "hash_bang_line", "import_statement", "interface_declaration", "type_alias_declaration", "function_signature", "ambient_declaration")
}

func declares(n *syntax.Node) (names []string) {
	switch n.Kind {
	case "export_statement", "import_statement":
		if declared := n.Child("declaration"); declared != nil {
			return declares(declared)
		}
		for _, child := range n.Children {
			if child.Is("export_clause", "import_clause") {
				names = append(names, child.Names()...)
			}
		}
	case "function_declaration", "generator_function_declaration", "class_declaration", "enum_declaration", "interface_declaration", "type_alias_declaration":
		return n.Child("name").Names()
	case "lexical_declaration", "variable_declaration":
		for _, child := range n.Children {
			names = append(names, child.Child("name").Names()...)
		}
	case "expression_statement":
		assigned := n.Children[0]
		if left := assigned.Child("left").Text(); left == "module.exports" && assigned.Child("right").Is("object") {
			for _, name := range assigned.Child("right").Names() {
				names = append(names, "exports."+name)
			}
		} else if strings.Contains(left, "exports.") {
			return []string{strings.TrimPrefix(left, "module.")}
		}
	}
	return names
}
