package edit

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/code/index"
	"hydranet/internal/lang/structure"
	"hydranet/internal/text"
)

// outline is source code with its structure.
type outline struct {
	structure.File
	dialect *structure.Dialect
	lines   []string
}

func newOutline(ctx context.Context, path string, lines []string) (outline, error) {
	file, err := index.Parse(ctx, path, []byte(joinLines(lines)))
	return outline{file, index.DialectOf(path), lines}, err
}

// members lists the definitions directly inside parent; -1 is the top level.
func (o outline) members(parent int) []int {
	return indexes(o.Symbols, func(s structure.Symbol) bool { return s.Parent == parent })
}

// loose lists the lines of code that are in no definition and no import.
func (o outline) loose() (found []string) {
	taken := make([]bool, len(o.lines)+1)
	take := func(start, end int) {
		for n := start; n <= min(end, len(o.lines)); n++ {
			taken[n] = true
		}
	}
	for _, s := range o.Symbols {
		take(s.StartLine, s.EndLine)
	}
	for _, imp := range o.Imports {
		take(imp.StartLine, imp.EndLine)
	}
	for i, line := range o.lines {
		if !taken[i+1] && !blank(line) && !comment.MatchString(line) {
			found = append(found, line)
		}
	}
	return found
}

// covers reports whether o could be the whole of a new version of old, with nothing left out.
func (o outline) covers(old outline) bool {
	for _, s := range old.Symbols {
		local := s.Parent >= 0 && old.Symbols[s.Parent].Kind != structure.Class
		if !local && !slices.ContainsFunc(o.Symbols, func(n structure.Symbol) bool { return n.Name == s.Name }) {
			return false
		}
	}
	if len(o.Imports) == 0 && slices.ContainsFunc(old.Imports, func(imp structure.Import) bool { return !imp.Nested }) {
		return false
	}
	if len(old.Symbols) == 0 {
		return resembles(old.lines, o.lines)
	}
	return len(old.loose()) == 0 || resembles(old.loose(), o.loose())
}

// resembles tells a new version of a text from a fragment of it.
func resembles(old, fresh []string) bool {
	before, after := trimmedSet(old), trimmedSet(fresh)
	kept := inCommon(before, after)
	return len(after) >= len(before) && (2*kept >= len(before) || len(before) <= 2) || 10*kept >= 9*len(before)
}

// planRewrite places code that came with nothing to search for. It is the whole file only if it
// leaves nothing out; otherwise each definition replaces its namesake, and the rest of the file stays.
func planRewrite(ctx context.Context, b Block, file []string) ([]change, error) {
	path, code := b.Path, trimBlank(splitLines(b.Replace))
	unplaced := refuse(Exists, path, "%s exists, and it is unclear which of its lines this code replaces. Send a SEARCH/REPLACE block whose SEARCH repeats the lines to change.", path)
	if len(code) == 0 {
		return nil, unplaced
	}
	if len(occurrences(file, code, func(s string) string { return s })) > 0 {
		return nil, nil // a quotation
	}
	old, err := newOutline(ctx, path, file)
	if err != nil {
		return nil, err
	}
	fresh, err := outlinePiece(ctx, path, code)
	if err != nil {
		return nil, err
	}
	if b.Symbol == "" && fresh.covers(old) && text.Indent(code[0]) == text.Indent(trimBlank(file)[0]) {
		// A licence or a shebang above the code is what a model most often drops.
		start := 0
		for len(old.Symbols) > 0 && !comment.MatchString(code[0]) && (blank(file[start]) || comment.MatchString(file[start]) && !strings.Contains(file[start], "/*")) {
			start++
		}
		return []change{{start, len(file), code}}, nil
	}
	known := trimmedSet(file)
	stray := slices.IndexFunc(fresh.loose(), func(line string) bool { return !known[strings.TrimSpace(line)] })
	if len(fresh.Symbols) == 0 || stray >= 0 {
		if refusal := checkElision(path, file, code); refusal != nil {
			return nil, refusal
		}
		return nil, unplaced
	}
	m := merger{Block: b, old: old, fresh: fresh}
	m.addImports()
	if refusal := m.merge(-1, -1); refusal != nil {
		return nil, refusal
	}
	slices.SortStableFunc(m.changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	for i := 1; i < len(m.changes); i++ {
		if m.changes[i].start < m.changes[i-1].end {
			return nil, unplaced
		}
	}
	slices.Reverse(m.changes)
	return m.changes, nil
}

// property is how a member of an object begins. Alone, it would parse as a statement with a label.
var property = regexp.MustCompile(`^[\w$]+\s*:`)

// outlinePiece outlines code that may come from inside a class or an object.
func outlinePiece(ctx context.Context, path string, code []string) (outline, error) {
	o, err := newOutline(ctx, path, outdent(code, text.Indent(code[0])))
	if err != nil || o.dialect == nil || len(o.Symbols) > 0 && len(o.Errors) == 0 && !property.MatchString(o.lines[0]) {
		return o, err
	}
	for _, holder := range o.dialect.Holders {
		if methods, err := bareMethods(ctx, path, holder, o.lines); err != nil || len(methods.Symbols) > 0 {
			return methods, err
		}
	}
	return o, nil
}

// bareMethods outlines methods that parse only inside a holder.
func bareMethods(ctx context.Context, path, holder string, lines []string) (outline, error) {
	o, err := newOutline(ctx, path, slices.Concat([]string{holder}, lines, []string{"}"}))
	out := outline{dialect: o.dialect, lines: lines}
	if err != nil || len(o.Errors) > 0 {
		return out, err
	}
	for _, s := range o.Symbols {
		if s.StartLine > 1 && (s.Parent < 0 || o.Symbols[s.Parent].StartLine == 1) && (s.Kind == structure.Method || s.Kind == structure.Function) {
			out.Symbols = append(out.Symbols, structure.Symbol{Name: s.Short(), Kind: structure.Method, Parent: -1, StartLine: s.StartLine - 1, NameLine: s.NameLine - 1, EndLine: s.EndLine - 1})
		}
	}
	return out, nil
}
