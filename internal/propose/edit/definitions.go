package edit

import (
	"context"
	"slices"

	"hydranet/internal/lang/structure"
)

// Definition is one function or class of a piece of code.
type Definition struct {
	// Names has its own name, and then those of its members.
	Names []string
	Code  string
}

// Definitions takes a piece of code apart, in the dialect of the file at path. It leaves out all else, such as the
// calls with which a model shows its work.
func Definitions(ctx context.Context, path, code string) (definitions []Definition, imports string, err error) {
	lines := trimBlank(splitLines(code))
	if len(lines) == 0 {
		return nil, "", nil
	}
	o, err := outlinePiece(ctx, path, lines)
	done := 0
	for _, imp := range o.Imports {
		if !imp.Nested && imp.StartLine > done {
			imports, done = imports+joinLines(o.lines[imp.StartLine-1:imp.EndLine]), imp.EndLine
		}
	}
	for _, i := range o.members(-1) {
		s := o.Symbols[i]
		d := Definition{Names: []string{s.Short()}, Code: joinLines(o.lines[s.StartLine-1 : s.EndLine])}
		for _, member := range o.members(i) {
			if s.Kind == structure.Class {
				d.Names = append(d.Names, o.Symbols[member].Short())
			}
		}
		// A variable that follows the functions only holds the result of calling them.
		if s.Kind != structure.Variable || !slices.ContainsFunc(o.Symbols[:i], func(before structure.Symbol) bool { return before.Kind != structure.Variable }) {
			definitions = append(definitions, d)
		}
	}
	return definitions, imports, err
}
