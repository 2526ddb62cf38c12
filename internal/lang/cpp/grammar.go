package cpp

import (
	"path"
	"regexp"
	"slices"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
	cparser "github.com/smacker/go-tree-sitter/c"
	cppparser "github.com/smacker/go-tree-sitter/cpp"

	"hydranet/internal/lang/syntax"
)

// cppExtensions include that of a header in C, which the grammar of C++ nearly always reads too.
var cppExtensions = []string{".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"}

var cGrammar, headerGrammar, cppGrammar = newGrammar(cparser.GetLanguage(), false), newGrammar(cppparser.GetLanguage(), false), newGrammar(cppparser.GetLanguage(), true)

// newGrammar is told whether a statement may come before a declaration, which old C forbids.
func newGrammar(parser *sitter.Language, mixesDeclarations bool) *syntax.Grammar {
	return &syntax.Grammar{
		Parser:  parser,
		Strings: []string{"string_literal", "raw_string_literal"},
		Lists: []string{
			"translation_unit", "declaration_list", "compound_statement", "initializer_list", "field_declaration_list", "case_statement",
			"preproc_if", "preproc_ifdef", "preproc_else", "ERROR",
		},
		Functions: []string{"function_definition", "lambda_expression"},
		Imports:   []string{"preproc_include", "using_declaration"},
		Calls:     []string{"call_expression"},
		Idle:      func(n *syntax.Node) bool { return n.Is("comment") },
		Statement: func(n *syntax.Node) bool { return isStatement(n) && (mixesDeclarations || !n.Is("declaration")) },
		Declares:  declares, Overloads: true,
	}
}

// Grammar implements lang.Testing.
func (Language) Grammar(name string) *syntax.Grammar {
	switch extension := path.Ext(name); {
	case extension == ".c":
		return cGrammar
	case extension == ".h":
		return headerGrammar
	case slices.Contains(cppExtensions, extension):
		return cppGrammar
	default:
		return nil
	}
}

var evaluatedEarly = regexp.MustCompile(`(?i)consteval|constexpr`)

// isStatement leaves out what the compiler may evaluate, and what follows a macro or a directive: that may be the
// head of a loop or a condition, whose body a probe would become.
func isStatement(n *syntax.Node) bool {
	if !n.Named || n.Field != "" || !n.Parent.Is("compound_statement", "case_statement") || n.Is("compound_statement", "case_statement") ||
		!strings.HasSuffix(n.Kind, "_statement") && !n.Is("declaration", "for_range_loop") {
		return false
	}
	before := n.Previous()
	for before.Is("comment") {
		before = before.Previous()
	}
	function := n.Inside("function_definition")
	if before == nil || function == nil || strings.HasPrefix(before.Kind, "preproc") || before.Is("ERROR") || !strings.ContainsAny(before.Text()[max(0, len(before.Text())-1):], ";{}:") {
		return false
	}
	head, _, _ := strings.Cut(function.Text(), "(")
	// The grammar takes a class with a macro before its name for a function, and its members for statements.
	return !evaluatedEarly.MatchString(head) && !strings.Contains(head, "{")
}

var (
	googleTest = regexp.MustCompile(`^(?:TYPED_)?TEST(?:_[FP])?\s*\(\s*\w+\s*,\s*(\w+)`)
	catchTest  = regexp.MustCompile(`^(?:TEST_CASE|SCENARIO)\w*\s*\([^"]*"((?:[^"\\]|\\.)*)"`)
)

// declares gives a test's name to its definition. The grammar takes a test of Catch2 for a call and a block.
func declares(n *syntax.Node) []string {
	switch {
	case n.Is("compound_statement") && n.Previous().Is("expression_statement"):
		if match := catchTest.FindStringSubmatch(n.Previous().Text()); match != nil {
			return match[1:]
		}
	case n.Is("function_definition") && googleTest.MatchString(n.Text()):
		return googleTest.FindStringSubmatch(n.Text())[1:]
	case n.Is("function_definition", "declaration", "type_definition") && n.Inside("compound_statement") == nil:
		for n.Child("declarator") != nil {
			n = n.Child("declarator")
		}
		if names := n.Names(); len(names) > 0 {
			return names[len(names)-1:]
		}
	case n.Is("class_specifier", "struct_specifier", "enum_specifier", "preproc_def", "preproc_function_def"):
		return n.Child("name").Names()
	}
	return nil
}

func layout(g *syntax.Grammar) syntax.Layout {
	return syntax.Layout{
		Grammar: g, Replaced: []string{"enum_specifier", "type_definition"},
		Body: func(n *syntax.Node) *syntax.Node {
			switch {
			case n.Is("preproc_if", "preproc_ifdef"):
				return n
			case n.Is("namespace_definition", "linkage_specification", "class_specifier", "struct_specifier"):
				return n.Child("body")
			default:
				return nil
			}
		},
		Key: func(n *syntax.Node) string {
			if n.Is("comment", "access_specifier") || n.Field != "" {
				return ""
			}
			head, _, _ := strings.Cut(n.Text(), "{")
			if head, _, _ = strings.Cut(head, "="); strings.HasPrefix(n.Kind, "preproc") {
				head, _, _ = strings.Cut(head, "\n")
			}
			if n.Is("preproc_def", "preproc_function_def") {
				head = n.Child("name").Text()
			}
			return n.Kind + " " + strings.Join(strings.Fields(head), "")
		},
	}
}
