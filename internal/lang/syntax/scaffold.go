package syntax

import (
	"slices"
	"strings"
)

// Layout says how declarations nest in a language whose files hold nothing else.
type Layout struct {
	*Grammar
	// Key finds a declaration in another version of its file. It is empty for a node that declares nothing.
	Key func(*Node) string
	// Body returns the node whose children are a declaration's members, or nil if it is not taken apart.
	Body func(*Node) *Node
	// Attached are the kinds of node that belong to the declaration after them.
	Attached []string
	// Replaced are the kinds of declaration that hold no behaviour, and that new code may need in their new form.
	Replaced []string
}

// Splice replaces a part of a file.
type Splice struct {
	Start, End int
	Text       string
}

// Apply makes some splices that do not overlap. Of two at one place, the earlier in the list comes first.
func Apply(content []byte, splices []Splice) (result []byte) {
	slices.SortStableFunc(splices, func(a, b Splice) int { return a.Start - b.Start })
	at := 0
	for _, s := range splices {
		result, at = append(append(result, content[at:max(at, s.Start)]...), s.Text...), max(at, s.End)
	}
	return append(result, content[at:]...)
}

// Scaffold returns before with the declarations that after adds, each behind the one that it follows there.
func (l Layout) Scaffold(before, after []byte) []byte {
	return Apply(before, l.additions(l.Parse(before).Root, l.Parse(after).Root))
}

func (l Layout) additions(old, now *Node) (splices []Splice) {
	olds, nows := l.Members(old), l.Members(now)
	pairs, at := l.Pair(olds, nows), l.Opening(old)
	for _, n := range nows {
		was := pairs[n]
		start, end := l.Extent(n)
		if was == nil {
			splices = append(splices, Splice{at, at, "\n" + n.source[start:end] + "\n"})
			continue
		}
		oldStart, oldEnd := l.Extent(was)
		if at = oldEnd; n.Is(l.Replaced...) {
			splices = append(splices, Splice{oldStart, oldEnd, n.source[start:end]})
		} else if l.Body(was) != nil && l.Body(n) != nil {
			splices = append(splices, l.additions(l.Body(was), l.Body(n))...)
		}
	}
	return splices
}

// Members returns the declarations in a file or a body.
func (l Layout) Members(body *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(body.Children), func(n *Node) bool { return !n.Named || l.Key(n) == "" })
}

// Pair maps new declarations to the old ones that they are. Among namesakes, those that have not changed pair first.
func (l Layout) Pair(olds, nows []*Node) map[*Node]*Node {
	pairs, taken := map[*Node]*Node{}, map[*Node]bool{}
	for _, key := range []func(*Node) string{(*Node).Text, l.Key} {
		free := map[string][]*Node{}
		for _, old := range olds {
			if !taken[old] {
				free[key(old)] = append(free[key(old)], old)
			}
		}
		for _, n := range nows {
			if found := free[key(n)]; pairs[n] == nil && len(found) > 0 {
				pairs[n], taken[found[0]], free[key(n)] = found[0], true, found[1:]
			}
		}
	}
	return pairs
}

// Opening returns the place in a file or a body at which a first member can be put.
func (l Layout) Opening(body *Node) int {
	if members := l.Members(body); len(members) > 0 {
		return members[0].StartWith(l.Attached...)
	}
	if body.Parent == nil {
		return body.End
	}
	return body.Children[len(body.Children)-1].Start
}

// Extent returns where a declaration starts and ends, with what is attached to it and the semicolon that follows it.
func (l Layout) Extent(n *Node) (start, end int) {
	if end = n.End; strings.HasPrefix(n.source[end:], ";") {
		end++
	}
	return n.StartWith(l.Attached...), end
}
