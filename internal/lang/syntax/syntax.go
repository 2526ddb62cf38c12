// Package syntax holds what the proof does with source code in any language: telling an addition from a change,
// finding the statements that a patch touches, and finding a test's text. A Grammar says what a language's nodes mean.
package syntax

import (
	"context"
	"iter"
	"slices"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
)

// Grammar is a tree-sitter parser with the meaning of its nodes.
type Grammar struct {
	Parser *sitter.Language
	// Strings are the kinds of node that are compared as a whole.
	Strings []string
	// Lists are the kinds of node that grow when a test, a row or an assertion is added.
	Lists []string
	// Functions are the kinds of node that a return statement leaves.
	Functions []string
	// Imports are the kinds of node that only bring in names.
	Imports []string
	// Calls are the kinds of call. What one calls is its child "name", or else its first.
	Calls []string
	// Idle is true of a node that does nothing, such as a comment.
	Idle func(*Node) bool
	// Statement is true of a node before which another statement may be put.
	Statement func(*Node) bool
	// Declares returns the names that a statement defines or imports.
	Declares func(*Node) []string
	// Overloads is set if a second definition of a name stands beside the first, and never in its place.
	Overloads bool
}

// Node is a node of a parsed file. Lines count from 1.
type Node struct {
	Kind string
	// Field is the node's role in its parent, such as "name" or "body".
	Field         string
	Named         bool
	Start, End    int
	Line, EndLine int
	Parent        *Node
	Children      []*Node

	source string
}

// File is a parsed file.
type File struct {
	*Grammar
	Root *Node
}

// Parse never fails: what the grammar does not know becomes a node of the kind "ERROR".
func (g *Grammar) Parse(content []byte) File {
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(g.Parser)
	tree, err := parser.ParseCtx(context.Background(), nil, content)
	if err != nil {
		return File{g, &Node{Kind: "ERROR", End: len(content), Line: 1, source: string(content)}}
	}
	defer tree.Close()
	cursor := sitter.NewTreeCursor(tree.RootNode())
	defer cursor.Close()
	return File{g, g.copy(cursor, nil, string(content))}
}

func (g *Grammar) copy(cursor *sitter.TreeCursor, parent *Node, source string) *Node {
	at := cursor.CurrentNode()
	n := &Node{
		Kind: at.Type(), Field: cursor.CurrentFieldName(), Named: at.IsNamed(), Start: int(at.StartByte()), End: int(at.EndByte()),
		Line: int(at.StartPoint().Row) + 1, EndLine: int(at.EndPoint().Row) + 1, Parent: parent, source: source,
	}
	if n.Named && slices.Contains(g.Strings, n.Kind) || !cursor.GoToFirstChild() {
		return n
	}
	for more := true; more; more = cursor.GoToNextSibling() {
		n.Children = append(n.Children, g.copy(cursor, n, source))
	}
	cursor.GoToParent()
	return n
}

// Text is the node's source. It is empty for no node.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.source[n.Start:n.End]
}

// Is reports whether there is a node, and whether it has one of the kinds.
func (n *Node) Is(kinds ...string) bool { return n != nil && n.Named && slices.Contains(kinds, n.Kind) }

// Child returns the first child in a field, or nil.
func (n *Node) Child(field string) *Node {
	if n == nil {
		return nil
	}
	for _, child := range n.Children {
		if child.Field == field {
			return child
		}
	}
	return nil
}

// Previous returns the node before this one under the same parent, or nil.
func (n *Node) Previous() *Node {
	if n == nil || n.Parent == nil {
		return nil
	}
	at, _ := slices.BinarySearchFunc(n.Parent.Children, n.Start, func(sibling *Node, start int) int { return sibling.Start - start })
	if at == 0 {
		return nil
	}
	return n.Parent.Children[at-1]
}

// StartWith returns where the node starts if the nodes of some kinds that stand right before it are a part of it.
func (n *Node) StartWith(kinds ...string) int {
	for n.Previous().Is(kinds...) {
		n = n.Previous()
	}
	return n.Start
}

// Inside returns the nearest node of one of the kinds above this one, or nil.
func (n *Node) Inside(kinds ...string) *Node {
	for n = n.Parent; n != nil && !n.Is(kinds...); {
		n = n.Parent
	}
	return n
}

// Indent is what precedes the node on its line, and whether that is blank.
func (n *Node) Indent() (string, bool) {
	before := n.source[strings.LastIndexByte(n.source[:n.Start], '\n')+1 : n.Start]
	return before, strings.TrimSpace(before) == ""
}

// All yields the node and all below it, in the order of the source.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(func(*Node) bool { return false }, yield) }
}

func (n *Node) walk(skip, yield func(*Node) bool) bool {
	if n == nil || skip(n) {
		return true
	}
	return yield(n) && !slices.ContainsFunc(n.Children, func(child *Node) bool { return !child.walk(skip, yield) })
}

// Names returns the identifiers in a node.
func (n *Node) Names() (names []string) {
	for below := range n.All() {
		if len(below.Children) == 0 && strings.Contains(below.Kind, "identifier") {
			names = append(names, below.Text())
		}
	}
	return names
}

// idle extends the grammar's own rule to separators, which formatters add and remove.
func (g *Grammar) idle(n *Node) bool {
	return !n.Named && strings.Trim(n.Kind, ",;\n\x00") == "" || g.Idle(n)
}

// tokens yields the leaves of a node that mean something.
func (g *Grammar) tokens(n *Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		n.walk(g.idle, func(below *Node) bool { return len(below.Children) > 0 || below.Start == below.End || yield(below) })
	}
}
