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
	// Method says that it has a receiver.
	Method bool
	// Imports are those of the piece's statements of import that Code uses.
	Imports []string
}

// Definitions takes a piece of code apart, in the dialect of the file at path. It leaves out all else, such as the
// calls with which a model shows its work.
func Definitions(ctx context.Context, path, code string) (definitions []Definition, err error) {
	lines := trimBlank(splitLines(code))
	if len(lines) == 0 {
		return nil, nil
	}
	o, err := outlinePiece(ctx, path, lines)
	for _, i := range o.members(-1) {
		s := o.Symbols[i]
		d := Definition{Names: []string{s.Short()}, Code: joinLines(o.lines[s.StartLine-1 : s.EndLine])}
		d.Method = o.hasReceiver(s)
		d.Imports = o.statements(func(imp structure.Import) bool { return uses(d.Code, imp) })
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
	return definitions, err
}
