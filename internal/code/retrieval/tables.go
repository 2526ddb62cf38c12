package retrieval

import (
	"bytes"
	"slices"
	"strings"

	"hydranet/internal/code/index"
	"hydranet/internal/lang/structure"
)

// beforeTable are the words that a table's name follows, in SQL and in common query builders and ORMs.
var beforeTable = wordSet(`from join into update table references __tablename__ db_table tablename knex`)

// tablesNamed lists what may be tables in some lines. Most are not, and match no table in the graph.
func tablesNamed(lines [][]byte) (tables []term) {
	var lower []byte
	expected := false
	for _, line := range lines {
		if isComment(line) || bytes.Contains(line, []byte("import ")) {
			continue
		}
		eachIdentifier(line, func(word []byte) {
			lower = lower[:0]
			for _, c := range word {
				if isUpper(c) {
					c |= 0x20
				}
				lower = append(lower, c)
			}
			// The identifier is a slice of the line, so its capacity tells where it ends.
			rest := bytes.TrimLeft(line[cap(line)-cap(word)+len(word):], "\"`]")
			isSchema := expected && bytes.HasPrefix(rest, []byte("."))
			if expected {
				tables = append(tables, hashTerm(asSymbol, lower))
			}
			expected = isSchema || beforeTable[string(lower)]
		})
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// definedTables finds the statements that create or alter each table.
func definedTables(files []*entry) map[term][]node {
	tables := map[term][]node{}
	for i, f := range files {
		if f.Code.Language != index.SQL.Name {
			continue
		}
		for j, s := range f.Code.Symbols {
			if s.Kind == structure.Table {
				name := hashTerm(asSymbol, strings.ToLower(s.Name))
				tables[name] = append(tables[name], node{i, j})
			}
		}
	}
	return tables
}

// queries lists the tables that some of a file's chunks name.
func (g *graph) queries(file int, wanted func(chunk) bool) (edges []edge) {
	if len(g.tables) == 0 {
		return nil
	}
	for _, c := range g.files[file].Chunks {
		for _, name := range c.Tables {
			for _, to := range g.tables[name] {
				if wanted(c) {
					edges = append(edges, edge{edgeTable, to})
				}
			}
		}
	}
	return edges
}
