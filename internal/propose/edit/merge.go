package edit

import (
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/code/index"
	"hydranet/internal/lang/structure"
	"hydranet/internal/text"
)

// merger collects the changes that put the definitions of fresh into old.
type merger struct {
	Block
	old, fresh outline
	changes    []change
}

// merge puts the members of one fresh definition into an old one; -1 is the top level.
func (m *merger) merge(freshParent, oldParent int) *Refusal {
	var added []structure.Symbol // new definitions, waiting for a neighbour whose place is known
	last := -1
	for _, i := range m.fresh.members(freshParent) {
		s := m.fresh.Symbols[i]
		at, refusal := m.namesake(s, oldParent)
		if refusal != nil {
			return refusal
		}
		if at < 0 {
			added = append(added, s)
			continue
		}
		m.insert(added, at, false)
		added, last = nil, at
		if s.Kind == structure.Class && m.leavesOut(i, at) {
			if m.Symbol == "" { // a class that is written around one method has a header made up for it
				m.replaceLines(s, m.old.Symbols[at], s.HeaderEnd, m.old.Symbols[at].HeaderEnd)
			}
			if refusal := m.merge(i, at); refusal != nil {
				return refusal
			}
		} else {
			m.replaceLines(s, m.old.Symbols[at], s.EndLine, m.old.Symbols[at].EndLine)
		}
	}
	if siblings := m.old.members(oldParent); last < 0 && len(siblings) > 0 {
		last = siblings[len(siblings)-1]
		if len(added) > 0 && oldParent < 0 && m.fresh.hasReceiver(added[0]) && added[0].Name == added[0].Short() {
			return refuse(Exists, m.Path, "It is unclear which class of %s the new method %s belongs to. Send it under its class line, or as a SEARCH/REPLACE block.", m.Path, added[0].Name)
		}
	}
	m.insert(added, last, true)
	return nil
}

// namesake finds the old definition that s replaces, or -1. A method may come without its class.
func (m *merger) namesake(s structure.Symbol, parent int) (int, *Refusal) {
	find := func(fits func(old structure.Symbol) bool) []int {
		return indexes(m.old.Symbols, func(old structure.Symbol) bool { return old.Short() == s.Short() && fits(old) })
	}
	isMethod := s.Kind == structure.Method || m.fresh.hasReceiver(s)
	alike := func(old structure.Symbol) bool {
		return old.Kind != structure.Variable && m.old.hasReceiver(old) == m.fresh.hasReceiver(s)
	}
	anyAlike := len(find(alike)) > 0
	var found []int
	if asked := find(func(old structure.Symbol) bool { return old.Name == m.Symbol && (alike(old) || !anyAlike) }); len(asked) > 0 && s.Kind != structure.Class && (parent < 0 || m.old.Symbols[asked[0]].Parent == parent) {
		distance := func(i int) int { return max(m.old.Symbols[i].NameLine-m.Line, m.Line-m.old.Symbols[i].NameLine) }
		return slices.MinFunc(asked, func(a, b int) int { return distance(a) - distance(b) }), nil
	}
	if parent >= 0 || !isMethod || s.Name != s.Short() {
		found = find(func(old structure.Symbol) bool { return old.Parent == parent && (parent >= 0 || old.Name == s.Name) })
	}
	if len(found) == 0 && parent < 0 && s.Kind != structure.Variable && s.Name == s.Short() {
		found = find(func(old structure.Symbol) bool { return old.Kind != structure.Variable })
	}
	besideAsked := func(old structure.Symbol) bool {
		return old.Parent >= 0 && strings.HasPrefix(m.Symbol, m.old.Symbols[old.Parent].Name+".")
	}
	for _, fits := range []func(structure.Symbol) bool{alike, besideAsked} {
		if fitting := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return !fits(m.old.Symbols[i]) }); len(fitting) > 0 {
			found = fitting
		}
	}
	switch len(found) {
	case 0:
		return -1, nil
	case 1:
		return found[0], nil
	}
	var places []string
	for _, i := range found {
		places = append(places, m.old.Symbols[i].Name+" at line "+strconv.Itoa(m.old.Symbols[i].NameLine))
	}
	return -1, refuse(Ambiguous, m.Path, "%s defines %s more than once: %s. Send a SEARCH/REPLACE block for the one you mean.", m.Path, s.Short(), strings.Join(places, ", "))
}

// leavesOut reports whether a fresh class lacks members that the old one has.
func (m *merger) leavesOut(fresh, old int) bool {
	return len(m.fresh.members(fresh)) < len(m.old.members(old)) || slices.ContainsFunc(m.old.members(old), func(i int) bool {
		return !slices.ContainsFunc(m.fresh.members(fresh), func(j int) bool { return m.fresh.Symbols[j].Short() == m.old.Symbols[i].Short() })
	})
}

// replaceLines puts s, up to line end, in the place of old, up to line oldEnd.
// Decorators and a docstring that the model left off are kept.
func (m *merger) replaceLines(s, old structure.Symbol, end, oldEnd int) {
	start := old.StartLine
	if s.StartLine == s.NameLine {
		start = old.NameLine
	}
	lines := m.linesOf(s, end, text.Indent(m.old.lines[start-1]), m.old.level(old))
	keepStrings(lines, m.fresh.lines[s.StartLine-1:end], m.old.lines[start-1:oldEnd], m.fresh.quoted(lines))
	if header := s.HeaderEnd - s.StartLine + 1; old.DocEnd > old.HeaderEnd && (s.DocEnd == 0 || m.Symbol != "") && end > max(s.HeaderEnd, s.DocEnd) && s.HeaderEnd > 0 {
		lines = slices.Replace(lines, header, header+max(0, s.DocEnd-s.HeaderEnd), m.old.lines[old.HeaderEnd:old.DocEnd]...)
	}
	if s.StartLine == s.NameLine {
		lines[0] = fitOpening(lines[0], m.old.lines[start-1])
	}
	lines[len(lines)-1] = fitEnding(lines[len(lines)-1], m.old.lines[oldEnd-1])
	if m.Symbol != "" {
		lines = m.old.keepComments(lines, m.old.lines[start-1:oldEnd])
	}
	m.changes = append(m.changes, change{start - 1, oldEnd, lines})
}

// insert adds definitions beside an old one, or with a neighbour of -1 at the end of the file.
func (m *merger) insert(symbols []structure.Symbol, neighbour int, after bool) {
	for _, s := range symbols {
		if neighbour >= 0 && m.isFree(s) {
			holder := m.old.holder(neighbour)
			m.insertOne(s, holder, after || holder < 0)
		} else {
			m.insertOne(s, neighbour, after)
		}
	}
}

func (m *merger) insertOne(s structure.Symbol, neighbour int, after bool) {
	at, indent, level := len(m.old.lines), "", ""
	if neighbour >= 0 {
		old := m.old.Symbols[neighbour]
		level = m.old.level(old)
		if at, indent = old.StartLine-1, text.Indent(m.old.lines[old.StartLine-1]); after {
			at = old.EndLine
		}
	}
	gap := []string{""}
	if indent == "" {
		gap = make([]string, index.DialectOf(m.Path).Gap)
	}
	lines := m.linesOf(s, s.EndLine, indent, level)
	if neighbour >= 0 {
		lines[len(lines)-1] = fitEnding(lines[len(lines)-1], m.old.lines[m.old.Symbols[neighbour].EndLine-1])
	}
	if after {
		lines = slices.Concat(gap, lines)
	} else {
		lines = slices.Concat(lines, gap)
	}
	m.changes = append(m.changes, change{at, at, lines})
}

// linesOf returns a fresh definition up to line end, moved to the given indentation, and with level for each step
// inward from there.
func (m *merger) linesOf(s structure.Symbol, end int, indent, level string) []string {
	lines := slices.Clone(m.fresh.lines[s.StartLine-1 : end])
	from, step, quoted := text.Indent(lines[0]), m.fresh.level(s), m.fresh.quoted(lines)
	for i, line := range lines {
		if rest, ok := strings.CutPrefix(line, from); ok && !blank(line) {
			if margin := text.Indent(rest); step != "" && level != "" && !quoted[i] {
				rest = strings.ReplaceAll(margin, step, level) + rest[len(margin):]
			}
			lines[i] = indent + rest
		}
	}
	return lines
}

// level is how much further a definition's body is indented than the definition. It is empty for one of one line.
func (o outline) level(s structure.Symbol) string {
	for _, line := range o.lines[min(max(s.HeaderEnd, s.NameLine), s.EndLine):s.EndLine] {
		if level, ok := strings.CutPrefix(text.Indent(line), text.Indent(o.lines[s.StartLine-1])); ok && !blank(line) && s.Kind != structure.Variable {
			return level
		}
	}
	return ""
}

// quoted marks the lines that begin inside a string or a comment, where indentation is content.
func (o outline) quoted(lines []string) map[int]bool {
	code, inside := joinLines(lines), map[int]bool{}
	if o.dialect.Text == nil {
		return nil
	}
	for _, span := range o.dialect.Text.FindAllStringIndex(code, -1) {
		first := strings.Count(code[:span[0]], "\n")
		for n := range strings.Count(code[span[0]:span[1]], "\n") {
			inside[first+n+1] = true
		}
	}
	return inside
}
