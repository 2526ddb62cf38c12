package syntax

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Site is a statement that runs whenever some changed lines do.
type Site struct {
	Statement *Node
	// Lines are the changed lines in it. There are none where lines were only removed.
	Lines []int
}

// Sites finds the statements that a change touches, in the order of the source. opaque means that the change may
// also take effect with no statement of its own running, as that of a type or a constant does.
func (g *Grammar) Sites(before, after []byte) (sites []Site, opaque bool) {
	now, was := g.firstTokens(after), g.firstTokens(before)
	added, removed := changedLines(string(before), string(after))
	lines := map[*Node][]int{}
	declares := false
	for _, line := range slices.Sorted(maps.Keys(added)) {
		if now[line] == nil {
			continue
		}
		switch at := g.statementOf(now[line]); {
		case now[line].Inside(g.Imports...) != nil, at != nil && g.isNewDefinition(at, added):
			declares = true // loading a file runs these, which says nothing of the test
		case at == nil:
			opaque = true
		default:
			lines[at] = append(lines[at], line)
		}
	}
	for oldLine, line := range removed {
		if was[oldLine] == nil || added[line] && now[line] != nil {
			continue
		}
		if at := g.entryBefore(line, now); at != nil && was[oldLine].Inside(g.Functions...) != nil {
			lines[at] = slices.Clip(lines[at])
		} else {
			declares = true
		}
	}
	for at, changed := range lines {
		sites = append(sites, Site{at, changed})
	}
	slices.SortFunc(sites, func(a, b Site) int { return cmp.Compare(a.Statement.Start, b.Statement.Start) })
	return sites, opaque || declares && len(sites) == 0
}

// changedLines returns the new lines, and for each removed line the number of the line that now stands there.
func changedLines(before, after string) (added map[int]bool, removed map[int]int) {
	added, removed = map[int]bool{}, map[int]int{}
	count := func(text string) int { return len(slices.Collect(strings.Lines(text))) }
	offset, old, shift := 0, 1, 0
	for _, edit := range udiff.Lines(before, after) {
		old, offset = old+strings.Count(before[offset:edit.Start], "\n"), edit.Start
		gone := count(before[edit.Start:edit.End])
		for i := range gone {
			removed[old+i] = old + shift
		}
		for i := range count(edit.New) {
			added[old+shift+i] = true
		}
		shift += count(edit.New) - gone
	}
	return added, removed
}

// firstTokens maps each line that holds code to its first token.
func (g *Grammar) firstTokens(content []byte) map[int]*Node {
	first := map[int]*Node{}
	for token := range g.tokens(g.Parse(content).Root) {
		for line := token.Line; line <= token.EndLine; line++ {
			if first[line] == nil {
				first[line] = token
			}
		}
	}
	return first
}

// statementOf returns the innermost statement around a node, or nil where the parser was not sure.
func (g *Grammar) statementOf(n *Node) *Node {
	if n.Inside("ERROR") != nil {
		return nil
	}
	for n != nil && !g.Statement(n) {
		n = n.Parent
	}
	return n
}

func (g *Grammar) isNewDefinition(statement *Node, added map[int]bool) bool {
	for line := statement.Line; line <= statement.EndLine; line++ {
		if !added[line] {
			return false
		}
	}
	defined := cmp.Or(statement.Child("definition"), statement.Child("declaration"), statement)
	return defined.Is(g.Functions...) && statement.Inside(g.Functions...) == nil
}

// entryBefore returns the first statement of the function that the code above a line belongs to, or nil.
func (g *Grammar) entryBefore(line int, tokens map[int]*Node) *Node {
	for line--; line > 0 && tokens[line] == nil; {
		line--
	}
	if line == 0 {
		return nil
	}
	for n := range tokens[line].Inside(g.Functions...).Child("body").All() {
		if g.statementOf(n) == n && !g.idle(n) {
			return n
		}
	}
	return nil
}

// NewDeclarations returns the top-level statements of after that define a name which before lacks, with those names.
func (g *Grammar) NewDeclarations(before, after []byte) (statements []*Node, names []string) {
	old := g.Parse(before).Declared()
	for _, n := range g.Parse(after).Root.Children {
		fresh := slices.DeleteFunc(g.Declares(n), func(name string) bool { return old[name] != nil })
		if len(fresh) > 0 {
			statements, names = append(statements, n), append(names, fresh...)
		}
	}
	return statements, names
}

// Declared maps the file's top-level names to their statements.
func (f File) Declared() map[string]*Node {
	declared := map[string]*Node{}
	for _, n := range f.Root.Children {
		for _, name := range f.Declares(n) {
			declared[name] = n
		}
	}
	return declared
}

// Statements lists every statement inside a function, in the order of the source.
func (g *Grammar) Statements(content []byte) (sites []Site) {
	for n := range g.Parse(content).Root.All() {
		// Nothing may come before the call of a base class's constructor.
		if n.Parent != nil && g.Statement(n) && n.Inside(g.Functions...) != nil && n.Inside("ERROR") == nil && !strings.HasPrefix(n.Text(), "super(") {
			sites = append(sites, Site{Statement: n})
		}
	}
	return sites
}

// Meaning is the same for two files that differ only in comments and spacing.
func (g *Grammar) Meaning(content []byte) string {
	var meaning strings.Builder
	for token := range g.tokens(g.Parse(content).Root) {
		depth := 0
		for above := token.Parent; above != nil; above = above.Parent {
			depth++
		}
		fmt.Fprintln(&meaning, depth, token.Text())
	}
	return meaning.String()
}
