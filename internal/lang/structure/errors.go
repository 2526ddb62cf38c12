package structure

import (
	"fmt"

	sitter "github.com/smacker/go-tree-sitter"
)

// MaxErrors bounds the errors that are reported of one file.
const MaxErrors = 50

// TreeErrors lists the places that the grammar could not read.
func TreeErrors(root *sitter.Node, _ []byte) []SyntaxError {
	var all []SyntaxError
	for pending := []*sitter.Node{root}; len(pending) > 0 && len(all) < MaxErrors; {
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
