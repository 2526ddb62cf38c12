package edit

import (
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang/structure"
	"hydranet/internal/text"
)

// isGrouped reports whether an import is only an entry in a group of them.
func (o outline) isGrouped(imp structure.Import) bool {
	return !strings.HasPrefix(o.lines[imp.StartLine-1], o.dialect.ImportKeyword)
}

// statement is an import as it would stand alone.
func (o outline) statement(imp structure.Import) string {
	if o.isGrouped(imp) {
		return o.dialect.ImportKeyword + strings.TrimSpace(o.lines[imp.StartLine-1]) + "\n"
	}
	return joinLines(o.lines[imp.StartLine-1 : imp.EndLine])
}

// statements lists the imports at the top level that are wanted, each once.
func (o outline) statements(wanted func(structure.Import) bool) (found []string) {
	for _, imp := range o.Imports {
		if statement := o.statement(imp); !imp.Nested && wanted(imp) && !slices.Contains(found, statement) {
			found = append(found, statement)
		}
	}
	return found
}

// provides reports whether o already binds all that an import does, however either is written.
func (o outline) provides(imp structure.Import) bool {
	var names []structure.Binding
	whole := false
	for _, own := range o.Imports {
		if !own.Nested && own.Module == imp.Module {
			names, whole = append(names, own.Names...), whole || own.Alias == imp.Alias && len(own.Names) == 0
		}
	}
	if len(imp.Names) == 0 {
		return whole
	}
	return !slices.ContainsFunc(imp.Names, func(name structure.Binding) bool { return !slices.Contains(names, name) })
}

var identifier = regexp.MustCompile(`[\pL_$][\pL\d_$]*`)

// uses reports whether code may need an import. It may need any whose names are not known.
func uses(code string, imp structure.Import) bool {
	words, bound := append(identifier.FindAllString(code, -1), ""), []structure.Binding{{Local: imp.Alias}}
	if len(imp.Names) > 0 {
		bound = imp.Names
	}
	return slices.ContainsFunc(bound, func(name structure.Binding) bool { return slices.Contains(words, identifier.FindString(name.Local)) })
}

// addImports gives the old file those of the fresh imports that it lacks.
func (m *merger) addImports() {
	old := slices.DeleteFunc(slices.Clone(m.old.Imports), func(imp structure.Import) bool {
		return imp.Nested || !m.old.isGrouped(imp) && text.Indent(m.old.lines[imp.StartLine-1]) != ""
	})
	lacking := m.fresh.statements(func(imp structure.Import) bool { return !m.old.provides(imp) })
	if len(old) == 0 && len(lacking) > 0 {
		at := m.old.firstCode()
		m.changes = append(m.changes, change{at, at, append(splitLines(strings.Join(lacking, "")), "")})
		return
	}
	added := map[int][]string{}
	for _, statement := range lacking {
		at := old[len(old)-1].EndLine
		if m.old.isGrouped(old[len(old)-1]) {
			// A group is kept in the order of the alphabet.
			if next := slices.IndexFunc(old, func(imp structure.Import) bool { return m.old.isGrouped(imp) && m.old.statement(imp) > statement }); next >= 0 {
				at = old[next].StartLine - 1
			}
			statement = text.Indent(m.old.lines[old[len(old)-1].StartLine-1]) + strings.TrimPrefix(statement, m.old.dialect.ImportKeyword)
		}
		added[at] = append(added[at], splitLines(statement)...)
	}
	for at, lines := range added {
		m.changes = append(m.changes, change{at, at, lines})
	}
}

// firstCode is the position of the first definition, with the comment on it. One that opens the file is not on it.
func (o outline) firstCode() int {
	if len(o.Symbols) == 0 {
		return 0
	}
	for at := o.Symbols[0].StartLine - 1; at > 0; at-- {
		if !comment.MatchString(o.lines[at-1]) {
			return at
		}
	}
	return o.Symbols[0].StartLine - 1
}
