package retrieval

import (
	"cmp"
	"slices"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/lang/structure"
)

// Neighbourhood is the part of the graph round one file, or round all the files of a folder.
type Neighbourhood struct {
	Path string `json:"path"`
	// Symbols are the definitions of the file; a folder has none.
	Symbols []structure.Symbol `json:"symbols"`
	// Edges lead upstream, nearest first. ImportedBy are the files one step downstream.
	Edges      []Edge   `json:"edges"`
	ImportedBy []string `json:"imported_by"`
}

// Edge is one way in which a file depends on another.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Kind is "imports", "calls", "inherits from" or "queries".
	Kind string `json:"kind"`
	// Names are the definitions in To that are used.
	Names []string `json:"names,omitempty"`
	Hop   int      `json:"hop"`
}

// Around returns what a file or folder depends on, up to some hops away. The path "." is the whole tree.
func (s *Snapshot) Around(path string, hops int) (Neighbourhood, error) {
	n := Neighbourhood{Path: path, Symbols: []structure.Symbol{}, Edges: []Edge{}, ImportedBy: []string{}}
	var frontier []int
	seen := map[int]bool{}
	for i, f := range s.files {
		if f.Path == path {
			n.Symbols = append(n.Symbols, f.Code.Symbols...)
		}
		if f.Path == path || path == "." || strings.HasPrefix(f.Path, path+"/") {
			frontier, seen[i] = append(frontier, i), true
		}
	}
	if len(frontier) == 0 {
		if f := s.known[path]; f != nil {
			return n, fault.New("%s is not indexed: %s", path, f.Skip).Remedy("name a source file; `hydra index-status` lists what is left out")
		}
		return n, fault.New("the index has no file or folder %s", path).Remedy("give a path from the root of the repository that git does not ignore")
	}
	for i, f := range s.files {
		if !seen[i] && slices.ContainsFunc(s.graph.imports(i), func(e edge) bool { return seen[e.to.file] }) {
			n.ImportedBy = append(n.ImportedBy, f.Path)
		}
	}
	for hop := 1; hop <= hops && len(frontier) > 0; hop++ {
		var next []int
		for _, file := range frontier {
			for _, e := range s.edgesOf(file, hop) {
				if to := s.byPath[e.To]; !seen[to] {
					next, seen[to] = append(next, to), true
				}
				n.Edges = append(n.Edges, e)
			}
		}
		frontier = next
	}
	return n, nil
}

// edgesOf gathers the edges of all a file's definitions, one for each kind and other file.
func (s *Snapshot) edgesOf(file, hop int) (merged []Edge) {
	edges := s.graph.imports(file)
	for symbol := -1; symbol < len(s.files[file].Code.Symbols); symbol++ {
		edges = append(edges, s.graph.references(node{file, symbol})...)
	}
	edges = slices.DeleteFunc(edges, func(e edge) bool { return e.to.file == file })
	slices.SortFunc(edges, func(a, b edge) int {
		return cmp.Or(a.to.file-b.to.file, cmp.Compare(a.kind, b.kind), a.to.symbol-b.to.symbol)
	})
	for _, e := range slices.Compact(edges) {
		to := s.files[e.to.file]
		if last := len(merged) - 1; last < 0 || merged[last].To != to.Path || merged[last].Kind != e.kind {
			merged = append(merged, Edge{From: s.files[file].Path, To: to.Path, Kind: e.kind, Hop: hop})
		}
		if last := &merged[len(merged)-1]; e.to.symbol >= 0 {
			last.Names = append(last.Names, to.Code.Symbols[e.to.symbol].Name)
		}
	}
	return merged
}
