package index

import (
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"

	sitter "github.com/smacker/go-tree-sitter"
)

const maxErrors = 50

func treeErrors(root *sitter.Node, _ []byte) []SyntaxError {
	var all []SyntaxError
	for pending := []*sitter.Node{root}; len(pending) > 0 && len(all) < maxErrors; {
		node := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		before := len(pending)
		for i := int(node.ChildCount()) - 1; i >= 0 && node.HasError(); i-- {
			if child := node.Child(i); child.HasError() {
				pending = append(pending, child)
			}
		}
		switch {
		case node.IsMissing():
			all = append(all, SyntaxError{Line: firstLine(node), Message: fmt.Sprintf("%q is missing", node.Type())})
		case node.HasError() && len(pending) == before: // the innermost error is the most exact
			all = append(all, SyntaxError{Line: firstLine(node), Message: "invalid syntax"})
		}
	}
	return all
}

// goErrors asks Go's own parser, which knows the newest syntax.
func goErrors(_ *sitter.Node, src []byte) []SyntaxError {
	_, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	list, _ := errors.AsType[scanner.ErrorList](err)
	var all []SyntaxError
	for _, e := range list {
		all = append(all, SyntaxError{Line: e.Pos.Line, Message: e.Msg})
	}
	return all
}

// pythonErrors adds a check of indentation, which the grammar forgives.
func pythonErrors(root *sitter.Node, src []byte) []SyntaxError {
	return append(indentationErrors(src), treeErrors(root, src)...)
}
