package structure

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
)

// found is one match of a query. The queries name their captures: a kind of Symbol with its
// @name and any @receiver, or @import, @call or @base. A @call that has a @name ends there.
type found struct {
	capture              string
	node, name, receiver *sitter.Node
	start, end           uint32
}

func matches(ctx context.Context, query *sitter.Query, root *sitter.Node) ([]found, error) {
	names := make([]string, query.CaptureCount())
	for i := range names {
		names[i] = query.CaptureNameForId(uint32(i))
	}
	cursor := sitter.NewQueryCursor()
	defer cursor.Close()
	cursor.Exec(query, root)
	var all []found
	for match, ok := cursor.NextMatch(); ok && ctx.Err() == nil; match, ok = cursor.NextMatch() {
		var f found
		for _, capture := range match.Captures {
			switch name := names[capture.Index]; name {
			case "name":
				f.name = capture.Node
			case "receiver":
				f.receiver = capture.Node
			default:
				f.capture, f.node = name, capture.Node
				f.start, f.end = f.node.StartByte(), f.node.EndByte()
			}
		}
		all = append(all, f)
	}
	slices.SortStableFunc(all, func(a, b found) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	return all, ctx.Err()
}

// extract nests the matches by their byte ranges, which is the same in every language.
func extract(ctx context.Context, file *File, d *Dialect, query *sitter.Query, root *sitter.Node, src []byte) error {
	all, err := matches(ctx, query, root)
	if err != nil {
		return err
	}
	type scope struct {
		symbol int
		end    uint32
	}
	type call struct {
		symbol int
		name   string
	}
	open := []scope{{-1, ^uint32(0)}}
	called := map[call]bool{}
	for _, f := range all {
		for f.start >= open[len(open)-1].end {
			open = open[:len(open)-1]
		}
		inside := open[len(open)-1].symbol
		switch text := src[f.start:f.end]; f.capture {
		case "import":
			file.addImports(d, f.node, src, inside)
		case "base":
			if inside >= 0 {
				file.Symbols[inside].Bases = append(file.Symbols[inside].Bases, dottedName(bytes.TrimLeft(text, "*")))
			}
		case "call":
			if f.name != nil {
				text = src[f.start:f.name.EndByte()]
			}
			name := dottedName([]byte(scopes.Replace(string(text[max(0, len(text)-maxCallee):]))))
			if name == d.ImportCall && name != "" {
				file.addImports(d, f.node.Parent(), src, inside)
			} else if c := (call{inside, name}); name != "" && !called[c] {
				called[c] = true
				if inside < 0 {
					file.Calls = append(file.Calls, name)
				} else {
					file.Symbols[inside].Calls = append(file.Symbols[inside].Calls, name)
				}
			}
		default:
			if symbol, ok := file.define(d, f, src, inside); ok {
				open = append(open, scope{len(file.Symbols), f.end})
				file.Symbols = append(file.Symbols, symbol)
			}
		}
	}
	return nil
}

func (file *File) addImports(d *Dialect, node *sitter.Node, src []byte, inside int) {
	for _, imp := range d.Imports(node, src) {
		imp.StartLine, imp.EndLine = firstLine(node), lastLine(node)
		imp.Nested = inside >= 0 && file.Symbols[inside].Kind != Variable
		file.Imports = append(file.Imports, imp)
	}
}

// define makes a symbol of a match, unless it is a local variable or the name of an import.
func (file *File) define(d *Dialect, f found, src []byte, parent int) (Symbol, bool) {
	s := Symbol{Name: scopes.Replace(Unquote(f.name.Content(src))), Kind: f.capture, Parent: parent, NameLine: firstLine(f.name)}
	inClass := parent >= 0 && file.Symbols[parent].Kind == Class
	body := f.node
	if d.Assigned != nil {
		if s.Kind, body = d.Assigned(s.Kind, f.node, src); body == nil {
			return s, false
		}
	}
	if s.Kind == Variable && parent >= 0 && !inClass {
		return s, false
	}
	outer := withWrappers(f.node)
	if s.Kind == Variable && outer.Parent().Type() == "statement_block" {
		return s, false // local to a function that has no name
	}
	if s.Kind == Function && inClass {
		s.Kind = Method
	}
	if f.receiver != nil {
		receiver, _, _ := strings.Cut(strings.ReplaceAll(f.receiver.Content(src), "<", "["), "[")
		s.Name = dottedName([]byte(receiver)) + "." + s.Name
	} else if parent >= 0 {
		s.Name = file.Symbols[parent].Name + "." + s.Name
	}
	s.StartLine, s.EndLine, s.HeaderEnd = firstLine(outer), lastLine(outer), s.NameLine
	if s.Kind == Method || d.Attribute != "" { // some grammars put decorators beside what they decorate
		for n := outer.PrevNamedSibling(); n != nil; n = n.PrevNamedSibling() {
			if n.Type() == cmp.Or(d.Attribute, "decorator") {
				s.StartLine = firstLine(n)
			} else if !strings.HasSuffix(n.Type(), "comment") {
				break
			}
		}
	}
	if body = body.ChildByFieldName("body"); body != nil {
		before := body.PrevSibling()
		for before != nil && before.IsExtra() {
			before = before.PrevSibling()
		}
		if before != nil {
			s.HeaderEnd = max(s.NameLine, lastLine(before))
		}
		if first := body.NamedChild(0); first != nil && first.Type() == "expression_statement" && first.Child(0).Type() == "string" {
			s.DocEnd = lastLine(first)
		}
	}
	return s, true
}

// withWrappers widens a definition to its decorators, its "export" and its "const".
func withWrappers(node *sitter.Node) *sitter.Node {
	for parent := node.Parent(); parent != nil; node, parent = parent, parent.Parent() {
		switch parent.Type() {
		case "decorated_definition", "export_statement", "lexical_declaration", "variable_declaration", "expression_statement", "template_declaration":
		default:
			return node
		}
	}
	return node
}

// scopes turns the other ways to qualify a name into dots.
var scopes = strings.NewReplacer("::", ".", "->", ".")

// maxCallee bounds what is read of a call's first part, which in a chain of calls holds all those before it.
const maxCallee = 400

// dottedName keeps the plain names at the end of an expression: "a.b" of a.b, and ".c" of a().c.
func dottedName(text []byte) string {
	start := len(text)
	for start > 0 && (isNameByte(text[start-1]) || text[start-1] == '.') {
		start--
	}
	return string(text[start:])
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func firstLine(node *sitter.Node) int { return int(node.StartPoint().Row) + 1 }

func lastLine(node *sitter.Node) int {
	end := node.EndPoint()
	if end.Column == 0 {
		return max(int(end.Row), firstLine(node))
	}
	return int(end.Row) + 1
}

// NamedChildren leaves out comments.
func NamedChildren(node *sitter.Node) []*sitter.Node {
	children := make([]*sitter.Node, 0, node.NamedChildCount())
	for i := range cap(children) {
		if child := node.NamedChild(i); !child.IsExtra() {
			children = append(children, child)
		}
	}
	return children
}

// FieldText is the text of a node's field, or "" if the node lacks it.
func FieldText(node *sitter.Node, field string, src []byte) string {
	if child := node.ChildByFieldName(field); child != nil {
		return child.Content(src)
	}
	return ""
}

// Unquote returns the text of a string that has no escapes.
func Unquote(literal string) string { return strings.Trim(literal, "\"'`") }
