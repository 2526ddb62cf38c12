package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// assertion matches the callee of a check. Nothing may be added inside one: a longer list of accepted values is a
// weaker test.
var assertion = regexp.MustCompile(`(?i)assert|expect|should|^require\.|raises|approx|^t\.(is|not|ok|same|throws|\w*equal)|(?-i:^(REQUIRE|CHECK))`)

// Extends reports whether a test file only gained code: tests, rows, assertions or helpers. Comments, layout and
// imports do not count.
func (g *Grammar) Extends(before, after []byte) bool {
	old := g.Parse(before).Root
	c := comparison{Grammar: g, keys: map[*Node]string{}, oldNames: map[string]bool{}}
	for _, name := range old.Names() {
		c.oldNames[name] = true
	}
	return c.extends(old, g.Parse(after).Root, false)
}

type comparison struct {
	*Grammar
	keys     map[*Node]string
	oldNames map[string]bool
}

var quotes = strings.NewReplacer("'", `"`, "\r\n", "\n")

// key is equal for nodes that differ only in layout.
func (c comparison) key(n *Node) string {
	key, known := c.keys[n]
	if known {
		return key
	}
	if len(n.Children) == 0 {
		key = quotes.Replace(n.Text())
	} else {
		var parts []string
		for _, child := range c.parts(n) {
			parts = append(parts, c.key(child))
		}
		// Where indentation makes a block, no token marks its end.
		if key = strings.Join(parts, "\x00"); n.Is(c.Lists...) {
			key += "\x01"
		}
	}
	c.keys[n] = key
	return key
}

func (c comparison) parts(n *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(n.Children), func(child *Node) bool { return c.idle(child) || child.Is(c.Imports...) })
}

func (c comparison) extends(old, now *Node, inAssertion bool) bool {
	if c.key(old) == c.key(now) {
		return true
	}
	if wrapped := now.Child("definition"); wrapped != nil && wrapped.Kind == old.Kind {
		now = wrapped // it gained its first decorator
	}
	if inner := c.parts(now); old.Kind != now.Kind && len(inner) == 1 {
		return c.extends(old, inner[0], inAssertion) // only a type's annotation wraps it
	}
	if old.Kind != now.Kind || len(old.Children) == 0 && old.Parent != nil {
		// A text of several lines is a table too.
		return old.Is(c.Strings...) && old.Kind == now.Kind && old.EndLine > old.Line && KeepsRows(old.Text(), now.Text())
	}
	switch {
	case old.Is(c.Functions...):
		inAssertion = false
	case old.Kind == "assert_statement", old.Is(c.Calls...) && assertion.MatchString(old.Children[0].Text()):
		inAssertion = true
	}
	olds, nows := c.parts(old), c.parts(now)
	if inAssertion || !old.Is(c.Lists...) && !holdsRows(old, nows) {
		if old.Is("if_statement") && !inAssertion && old.Child("alternative") == nil {
			nows = nows[:min(len(nows), len(olds))] // it may gain an else
		}
		return slices.EqualFunc(olds, nows, func(a, b *Node) bool { return c.extends(a, b, inAssertion) })
	}
	added, complete := c.match(olds, nows)
	return complete && !slices.ContainsFunc(added, func(n *Node) bool { return c.redefines(n, olds) || c.cutsShort(n, nows, added) })
}

// holdsRows is true of a call's arguments that end in a table's rows, each on a line of its own.
func holdsRows(arguments *Node, parts []*Node) bool {
	if arguments.Field != "arguments" || len(parts) < 4 {
		return false
	}
	a, b := parts[len(parts)-3], parts[len(parts)-2]
	_, startsLine := b.Indent()
	return a.Kind == b.Kind && startsLine && !b.Is("keyword_argument")
}

// KeepsRows reports whether a text has all the lines of an older one, in their order. A last row may gain a comma.
func KeepsRows(before, after string) bool {
	rows := func(text string) (rows []string) {
		for line := range strings.Lines(text) {
			if row := strings.TrimRight(line, ", \r\n"); row != "" {
				rows = append(rows, row)
			}
		}
		return rows
	}
	rest := rows(after)
	for _, row := range rows(before) {
		at := slices.Index(rest, row)
		if at < 0 {
			return false
		}
		rest = rest[at+1:]
	}
	return true
}

// match pairs each old child with one that extends it, in any order, and returns the new children that are left.
func (c comparison) match(olds, nows []*Node) (added []*Node, complete bool) {
	unchanged := map[string]int{}
	for _, old := range olds {
		unchanged[c.key(old)]++
	}
	for _, now := range nows {
		if key := c.key(now); unchanged[key] > 0 {
			unchanged[key]--
		} else {
			added = append(added, now)
		}
	}
	for _, old := range olds {
		if unchanged[c.key(old)] == 0 {
			continue
		}
		unchanged[c.key(old)]--
		at := slices.IndexFunc(added, func(now *Node) bool { return c.extends(old, now, false) })
		if at < 0 {
			return nil, false
		}
		added = slices.Delete(added, at, at+1)
	}
	return added, true
}

// redefines is true of a second definition of an old test, which takes the first one's place.
func (c comparison) redefines(added *Node, olds []*Node) bool {
	return !c.Overloads && added.Inside(c.Functions...) == nil && slices.ContainsFunc(c.Declares(added), func(name string) bool {
		return name != "_" && slices.ContainsFunc(olds, func(old *Node) bool { return slices.Contains(c.Declares(old), name) })
	})
}

// cutsShort is true of an early exit ahead of old statements. One that depends on a new name, such as a new column
// of a table, cannot apply to the old rows.
func (c comparison) cutsShort(n *Node, siblings, added []*Node) bool {
	later := siblings[slices.Index(siblings, n)+1:]
	if !slices.ContainsFunc(later, func(sibling *Node) bool { return sibling.Named && !slices.Contains(added, sibling) }) {
		return false
	}
	if slices.ContainsFunc(n.Child("condition").Names(), func(name string) bool { return !c.oldNames[name] }) {
		return false
	}
	return !n.walk(func(below *Node) bool { return below.Is(c.Functions...) }, func(below *Node) bool {
		loop := below.Inside("for_statement", "for_in_statement", "while_statement", "switch_statement", "enhanced_for_statement", "for_range_loop")
		return !below.Is("return_statement", "return_expression") && (!below.Is("continue_statement", "break_statement") || loop != nil && loop.Start >= n.Start)
	})
}
