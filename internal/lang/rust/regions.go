package rust

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

var (
	// marksTest matches the attribute of a test, and onlyForTests that of an item which nothing else sees.
	marksTest    = regexp.MustCompile(`^#\[(\w+::)*(test|rstest|test_case|quickcheck|bench)\b`)
	onlyForTests = regexp.MustCompile(`^#\[cfg\((all\(([^()]*,\s*)?)?test\s*[,)]`)
	docComment   = regexp.MustCompile(`^//[/!]`)
	// runsExample matches the words after a fence whose code rustdoc compiles.
	runsExample = regexp.MustCompile(`^(rust|should_panic|no_run|compile_fail|edition\d+|E\d+|[ ,])*$`)

	opensTable = regexp.MustCompile(`(?m)^\[`)
	testsTable = regexp.MustCompile(`^\s*\[(\[test\]|[^\n]*dev-dependencies)`)
)

func hasAttribute(n *syntax.Node, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(attached(n), func(a *syntax.Node) bool { return pattern.MatchString(a.Text()) })
}

func isTestItem(n *syntax.Node) bool {
	return hasAttribute(n, marksTest) || hasAttribute(n, onlyForTests)
}

// InlineTests implements lang.Testing. They are the items that only tests see, the examples in documentation, and a
// manifest's tables for tests. An item that one version lacks has an empty region there, so that it can be put in.
func (Language) InlineTests(c lang.Change) (before, after []lang.Region) {
	if path.Base(c.Path) == "Cargo.toml" {
		return lang.Registrations(c, opensTable, testsTable)
	}
	if path.Ext(c.Path) != ".rs" {
		return nil, nil
	}
	var r regions
	old, now := grammar.Parse(c.Before).Root, grammar.Parse(c.After).Root
	r.add(examples(moduleComments(old), 0), examples(moduleComments(now), 0))
	r.compare(old, now)
	byPlace := func(a, b lang.Region) int { return cmp.Or(a.Start-b.Start, a.End-b.End) }
	slices.SortStableFunc(r.before, byPlace)
	slices.SortStableFunc(r.after, byPlace)
	return r.before, r.after
}

// regions are those of two versions of a file, in pairs.
type regions struct{ before, after []lang.Region }

func (r *regions) add(old, now lang.Region) {
	if old.Tests+now.Tests != "" {
		old.Key = fmt.Sprint(len(r.before))
		now.Key = old.Key
		r.before, r.after = append(r.before, old), append(r.after, now)
	}
}

// compare adds the regions in two versions of a file or of a body.
func (r *regions) compare(old, now *syntax.Node) {
	olds, nows := layout.Members(old), layout.Members(now)
	pairs, kept := layout.Pair(olds, nows), map[*syntax.Node]bool{}
	for _, n := range nows {
		was := pairs[n]
		switch kept[was] = true; {
		case was == nil && isTestItem(n):
			r.add(closing(old), item(n))
		case was == nil:
		case isTestItem(was):
			r.add(item(was), item(n))
		default:
			r.add(examples(documentation(was), was.StartWith(layout.Attached...)), examples(documentation(n), n.StartWith(layout.Attached...)))
			if layout.Body(was) != nil && layout.Body(n) != nil {
				r.compare(layout.Body(was), layout.Body(n))
			}
		}
	}
	for _, was := range olds {
		if !kept[was] && isTestItem(was) {
			r.add(item(was), closing(now))
		}
	}
}

// item is the region of an item with its attributes, and with the blank lines above them.
func item(n *syntax.Node) lang.Region {
	first := append([]*syntax.Node{n}, attached(n)...)[len(attached(n))]
	region := lang.Region{Start: first.Start, End: n.End, Tests: n.Parent.Text()[first.Start-n.Parent.Start : n.End-n.Parent.Start], Kind: lang.Code}
	if before := first.Previous(); before != nil {
		region.Start = before.End
	}
	return region
}

// closing is the empty region behind the last item of a file or a body.
func closing(body *syntax.Node) lang.Region {
	at := layout.Opening(body)
	if members := layout.Members(body); len(members) > 0 {
		_, at = layout.Extent(members[len(members)-1])
	}
	return lang.Region{Start: at, End: at, Kind: lang.Code}
}

// documentation returns the comments that document an item, in the order of the source.
func documentation(n *syntax.Node) []*syntax.Node {
	lines := slices.DeleteFunc(attached(n), func(a *syntax.Node) bool { return !docComment.MatchString(a.Text()) })
	slices.Reverse(lines)
	return lines
}

func moduleComments(file *syntax.Node) []*syntax.Node {
	return slices.DeleteFunc(slices.Clone(file.Children), func(n *syntax.Node) bool { return !strings.HasPrefix(n.Text(), "//!") })
}

// examples is the region of some lines of documentation, or an empty one at a place if there are none.
func examples(lines []*syntax.Node, at int) lang.Region {
	if len(lines) == 0 {
		return lang.Region{Start: at, End: at}
	}
	region, fenced, runs := lang.Region{Start: lines[0].Start, End: lines[len(lines)-1].End}, false, false
	for _, line := range lines {
		text := strings.TrimSpace(line.Text()[len("///"):])
		if words, isFence := strings.CutPrefix(text, "```"); isFence {
			fenced, runs = !fenced, runsExample.MatchString(words)
		} else if fenced && runs {
			region.Tests += text + "\n"
		}
	}
	return region
}
