package retrieval

import (
	"fmt"
	"strings"

	"hydranet/internal/lang/structure"
)

// Text lists the definitions, then the edges file by file.
func (n Neighbourhood) Text() string {
	var b strings.Builder
	b.WriteString(n.Path + "\n")
	for _, s := range n.Symbols {
		if s.Kind != structure.Variable {
			fmt.Fprintf(&b, "  %s %s, lines %d-%d\n", s.Kind, s.Name, s.StartLine, s.EndLine)
		}
	}
	for _, path := range n.ImportedBy {
		fmt.Fprintf(&b, "  imported by %s\n", path)
	}
	from := n.Path
	for _, e := range n.Edges {
		if e.From != from {
			from = e.From
			b.WriteString("\n" + from + "\n")
		}
		b.WriteString(strings.TrimSuffix(fmt.Sprintf("  %s %s: %s", e.Kind, e.To, strings.Join(e.Names, ", ")), ": ") + "\n")
	}
	return b.String()
}

// arrows merges the edges between each pair of files, which are next to each other, into one.
func (n Neighbourhood) arrows() (arrows []Edge) {
	drawn := map[[2]string]bool{}
	for _, e := range n.Edges {
		if pair := [2]string{e.From, e.To}; drawn[pair] {
			arrows[len(arrows)-1].Kind += ", " + e.Kind
		} else {
			arrows, drawn[pair] = append(arrows, e), true
		}
	}
	for _, path := range n.ImportedBy {
		if !drawn[[2]string{path, n.Path}] {
			arrows = append(arrows, Edge{From: path, To: n.Path, Kind: edgeImport})
		}
	}
	return arrows
}

// DOT is the graph for Graphviz.
func (n Neighbourhood) DOT() string {
	var b strings.Builder
	fmt.Fprintf(&b, "digraph {\n  rankdir=LR;\n  node [shape=box];\n  %q [style=bold];\n", n.Path)
	for _, e := range n.arrows() {
		fmt.Fprintf(&b, "  %q -> %q [label=%q];\n", e.From, e.To, e.Kind)
	}
	return b.String() + "}\n"
}

// Mermaid is the graph as a Mermaid flowchart.
func (n Neighbourhood) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	escape := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "\n", " ")
	ids := map[string]int{}
	id := func(path string) int {
		if ids[path] == 0 {
			ids[path] = len(ids) + 1
			fmt.Fprintf(&b, "  n%d[\"%s\"]\n", ids[path], escape.Replace(path))
		}
		return ids[path]
	}
	id(n.Path)
	for _, e := range n.arrows() {
		from, to := id(e.From), id(e.To)
		fmt.Fprintf(&b, "  n%d -->|%s| n%d\n", from, e.Kind, to)
	}
	return b.String()
}
