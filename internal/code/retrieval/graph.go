package retrieval

import (
	"path"
	"slices"
	"strings"
	"sync"

	"hydranet/internal/lang/structure"
)

// node is a definition in a file, or with symbol -1 the file's top level.
type node struct{ file, symbol int }

// The kinds of edge. Each points upstream, from code to what it depends on.
const (
	edgeImport  = "imports"
	edgeCall    = "calls"
	edgeInherit = "inherits from"
	edgeTable   = "queries"
	edgeRoute   = "sends requests to"
)

type edge struct {
	kind string
	to   node
}

// graph resolves imports for the whole tree up front, and calls only where a walk goes.
type graph struct {
	files   []*entry
	modules map[string]structure.Modules
	// targets holds, for each import of each file, the files of its module.
	targets   [][][]int
	importers []int
	tables    map[term][]node
	// served lists the routes of the source files, by their last fixed part.
	served map[string][]servedRoute
	// definers lists the source files' definitions by their unqualified names.
	definers func() map[string][]node

	mu      sync.Mutex
	exports map[export]node
}

type export struct {
	file int
	name string
}

var nowhere = node{-1, -1}

func newGraph(files []*entry, byPath map[string]int) *graph {
	g := &graph{files: files, modules: linkModules(files, byPath), targets: make([][][]int, len(files)), importers: make([]int, len(files)), tables: definedTables(files), served: servedRoutes(files), exports: map[export]node{}}
	for i, f := range files {
		g.targets[i] = make([][]int, len(f.Code.Imports))
		for j, imp := range f.Code.Imports {
			g.targets[i][j] = g.resolve(i, imp.Module)
		}
	}
	countedFor := slices.Repeat([]int{-1}, len(files))
	for i, f := range files {
		if f.role != roleSource {
			continue
		}
		for _, e := range g.imports(i) {
			if countedFor[e.to.file] != i {
				countedFor[e.to.file] = i
				g.importers[e.to.file]++
			}
		}
	}
	g.definers = sync.OnceValue(func() map[string][]node {
		all := map[string][]node{}
		for i, f := range files {
			for j, s := range f.Code.Symbols {
				if f.role == roleSource && s.Kind != structure.Variable {
					all[s.Short()] = append(all[s.Short()], node{i, j})
				}
			}
		}
		return all
	})
	return g
}

// imports leads to the definition of each imported name, through re-exports, or else to the module.
func (g *graph) imports(file int) (edges []edge) {
	for i, imp := range g.files[file].Code.Imports {
		whole := len(imp.Names) == 0 || imp.Alias != ""
		for _, b := range imp.Names {
			if to := g.imported(file, i, b.Name); to != nowhere {
				edges = append(edges, edge{edgeImport, to})
			} else {
				whole = true
			}
		}
		for _, target := range g.targets[file][i] {
			if whole {
				edges = append(edges, edge{edgeImport, node{target, -1}})
			}
		}
	}
	return slices.DeleteFunc(edges, func(e edge) bool { return e.to.file == file })
}

// imported finds a name in the module of one of a file's imports.
func (g *graph) imported(file, position int, name string) node {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.importedLocked(file, position, name)
}

func (g *graph) importedLocked(file, position int, name string) node {
	if name == "*" {
		return nowhere
	}
	for _, target := range g.targets[file][position] {
		if found := g.lookupLocked(target, name); found != nowhere {
			return found
		}
	}
	if code := g.files[file].Code; g.modules[code.Language].Submodule != nil {
		if found := g.resolve(file, g.modules[code.Language].Submodule(code.Imports[position].Module, name)); found != nil {
			return node{found[0], -1}
		}
	}
	return nowhere
}

// lookup finds what a name means at the top level of a file.
func (g *graph) lookup(file int, name string) node {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lookupLocked(file, name)
}

func (g *graph) lookupLocked(file int, name string) node {
	f := g.files[file]
	if symbol, ok := f.byName[name]; ok {
		return node{file, symbol}
	}
	key := export{file, name}
	if found, ok := g.exports[key]; ok {
		return found
	}
	g.exports[key] = nowhere // ends a cycle of re-exports
	found := nowhere
	for i, imp := range f.Code.Imports {
		if found == nowhere && imp.Alias == name && len(g.targets[file][i]) > 0 {
			found = node{g.targets[file][i][0], -1}
		}
		for _, b := range imp.Names {
			if found == nowhere && b.Local == name {
				found = g.importedLocked(file, i, b.Name)
			} else if found == nowhere && b.Name == "*" {
				found = g.importedLocked(file, i, name)
			}
		}
	}
	g.exports[key] = found
	return found
}

// member finds a name inside a module, or inside a class and its bases.
func (g *graph) member(of node, name string, depth int) node {
	f := g.files[of.file]
	if of.symbol < 0 {
		for _, sibling := range g.modules[f.Code.Language].Scopes[path.Dir(f.Path)] {
			if symbol, ok := g.files[sibling].byName[name]; ok {
				return node{sibling, symbol}
			}
		}
		return g.lookup(of.file, name)
	}
	class := f.Code.Symbols[of.symbol]
	if symbol, ok := f.byName[class.Name+"."+name]; ok {
		return node{of.file, symbol}
	}
	for _, base := range class.Bases {
		if parent, exact := g.follow(of.file, base, depth+1); exact && parent.symbol >= 0 {
			if found := g.member(parent, name, depth+1); found != nowhere {
				return found
			}
		}
	}
	return nowhere
}

// follow resolves as much of a dotted name as it can, and says whether that was all of it.
func (g *graph) follow(file int, name string, depth int) (_ node, exact bool) {
	if depth > 8 { // classes may name each other as bases
		return nowhere, false
	}
	parts := strings.Split(name, ".")
	at := g.member(node{file, -1}, parts[0], depth)
	for n := 2; at == nowhere && n < len(parts); n++ { // "import a.b" binds a dotted name
		if at = g.lookup(file, strings.Join(parts[:n], ".")); at != nowhere {
			parts = parts[n-1:]
		}
	}
	if at == nowhere {
		return nowhere, false
	}
	for _, part := range parts[1:] {
		next := g.member(at, part, depth+1)
		if next == nowhere {
			return at, false
		}
		at = next
	}
	return at, true
}

// callees finds what a call may reach. Without types, a method on an unknown object is followed
// only when few definitions have its name.
func (g *graph) callees(from node, call string) []node {
	receiver, rest, dotted := strings.Cut(call, ".")
	if !dotted && g.modules[g.files[from.file].Code.Language].ImplicitReceiver {
		if found := g.ownMember(from, call); found != nowhere {
			return []node{found}
		}
	}
	if receiver == "self" || receiver == "Self" || receiver == "cls" || receiver == "this" {
		if found := g.ownMember(from, rest); found != nowhere {
			return []node{found}
		}
	} else if found, _ := g.follow(from.file, call, 0); found != nowhere {
		return []node{found}
	}
	isImport := func(imp structure.Import) bool { return imp.Alias == receiver && receiver != "" }
	candidates := g.definers()[call[strings.LastIndexByte(call, '.')+1:]]
	if !dotted || len(candidates) > 2 || slices.ContainsFunc(g.files[from.file].Code.Imports, isImport) {
		return nil
	}
	if own := slices.IndexFunc(candidates, func(n node) bool { return n.file == from.file }); own >= 0 {
		return candidates[own : own+1]
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(n node) bool {
		code := g.files[n.file].Code
		return code.Language != g.files[from.file].Code.Language || code.Symbols[n.symbol].Kind != structure.Method
	})
}

// ownMember finds a name in the class that a node belongs to.
func (g *graph) ownMember(from node, name string) node {
	f, class := g.files[from.file], from.symbol
	for class >= 0 && f.Code.Symbols[class].Kind != structure.Class {
		class = f.Code.Symbols[class].Parent
	}
	if class >= 0 {
		return g.member(node{from.file, class}, name, 0)
	}
	// A method that is defined outside of its class has that class's name before its own.
	if from.symbol >= 0 {
		s := f.Code.Symbols[from.symbol]
		if sibling, ok := f.byName[strings.TrimSuffix(s.Name, s.Short())+name]; ok && s.Name != s.Short() {
			return node{from.file, sibling}
		}
	}
	return nowhere
}

// references lists what the code of one node uses. A function's includes that of the functions inside it.
func (g *graph) references(from node) (edges []edge) {
	code := g.files[from.file].Code
	calls := code.Calls
	if from.symbol >= 0 {
		s := code.Symbols[from.symbol]
		calls = slices.Clone(s.Calls)
		for _, inner := range code.Symbols[from.symbol+1:] {
			if inner.StartLine > s.EndLine {
				break
			}
			if s.Kind != structure.Class || inner.Kind == structure.Variable {
				calls = append(calls, inner.Calls...)
			}
		}
		for _, base := range s.Bases {
			if to, _ := g.follow(from.file, base, 0); to != nowhere {
				edges = append(edges, edge{edgeInherit, to})
			}
		}
	}
	for _, call := range calls {
		for _, to := range g.callees(from, call) {
			edges = append(edges, edge{edgeCall, to})
		}
	}
	own := func(c chunk) bool { return c.Symbol == from.symbol }
	return slices.Concat(edges, g.queries(from.file, own), g.requests(from.file, own))
}
