package retrieval

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// beam is how many nodes go on to the next hop, which bounds a walk in any repository.
	beam = 40
	// A call from relevant code says more than an import somewhere in its file.
	referenceShare = 0.7
	importShare    = 0.25
)

// arrival is how strongly a walk reached a node, and its strongest way there.
type arrival struct {
	strength, strongest float64
	hops                int
	kind                string
	from                int
}

// walk spreads the seeds' strength upstream. A hop is a step into another file.
func (g *graph) walk(seeds map[node]float64, hops int) map[node]arrival {
	reached := map[node]arrival{}
	frontier := seeds
	for hop := 1; hop <= hops && len(frontier) > 0; hop++ {
		next := map[node]float64{}
		spread := func(from int, edges []edge, strength float64) {
			for _, e := range edges {
				a, seen := reached[e.to]
				if e.to.file == from {
					continue
				}
				// What depends on many things says less about each.
				share := strength / math.Sqrt(float64(len(edges)))
				if a.strength += share; share > a.strongest && (!seen || a.hops == hop) {
					a.strongest, a.hops, a.kind, a.from = share, hop, e.kind, from
				}
				if reached[e.to] = a; a.hops == hop {
					next[e.to] += share
				}
			}
		}
		imported := map[int]bool{}
		for _, n := range strongest(frontier, beam) {
			edges := g.references(n)
			spread(n.file, edges, frontier[n]*referenceShare)
			for _, helper := range edges {
				if helper.to.file == n.file && helper.to != n {
					spread(n.file, g.references(helper.to), frontier[n]*referenceShare*referenceShare/math.Sqrt(float64(len(edges))))
				}
			}
			if !imported[n.file] {
				imported[n.file] = true
				spread(n.file, append(g.imports(n.file), g.queries(n.file, func(chunk) bool { return true })...), frontier[n]*importShare)
			}
		}
		frontier = next
	}
	return reached
}

// strongest lists the best nodes in a fixed order, so that sums of floats come out the same every time.
func strongest(nodes map[node]float64, limit int) []node {
	sorted := slices.SortedFunc(maps.Keys(nodes), func(a, b node) int {
		return cmp.Or(cmp.Compare(nodes[b], nodes[a]), a.file-b.file, a.symbol-b.symbol)
	})
	return sorted[:min(len(sorted), limit)]
}
