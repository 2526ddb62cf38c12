package syntax

import (
	"cmp"
	"slices"
	"strings"
)

// Test is the code of one test.
type Test struct {
	// Text holds its definition, and the file's tables and helpers that it names.
	Text string
	// Calls are the names that its definition calls, without their receivers.
	Calls []string
}

// Test finds a test by its name: a definition, or a call whose first argument is that text.
func (f File) Test(name string) (test Test) {
	declared := f.Declared()
	var found []*Node
	for n := range f.Root.All() {
		inside := len(found) > 0 && n.End <= found[len(found)-1].End
		if !inside && (slices.Contains(f.Declares(n), name) || f.titled(n, name)) {
			found = append(found, n)
		}
	}
	for _, n := range found {
		test.Text += n.Text() + "\n"
		for below := range n.All() {
			if !below.Is(f.Calls...) {
				continue
			}
			if names := cmp.Or(below.Child("name"), below.Children[0]).Names(); len(names) > 0 && !assertion.MatchString(names[len(names)-1]) && below != n {
				test.Calls = append(test.Calls, names[len(names)-1])
			}
		}
		for _, used := range n.Names() {
			if other := declared[used]; other != nil && other != n && !other.Is(f.Imports...) {
				test.Text += other.Text() + "\n"
				delete(declared, used)
			}
		}
	}
	return test
}

func (f File) titled(n *Node, title string) bool {
	arguments := n.Child("arguments")
	return n.Is(f.Calls...) && arguments != nil && len(arguments.Children) > 3 &&
		arguments.Children[1].Is(f.Strings...) && strings.Trim(arguments.Children[1].Text(), "\"'`") == title
}
