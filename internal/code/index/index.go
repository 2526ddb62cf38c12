// Package index reads the structure of a source file in whichever language it is written. Joining files into a graph
// is retrieval's job.
package index

import (
	"context"
	_ "embed"
	"path"
	"strings"

	"github.com/smacker/go-tree-sitter/sql"

	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/structure"
)

//go:embed sql.scm
var sqlQuery string

// SQL is indexed for its tables, although no project is written in it. It has too many dialects to judge errors.
var SQL = &structure.Dialect{
	Name: "sql", Extensions: []string{".sql"}, Parser: sql.GetLanguage(), Query: sqlQuery,
	Comments: [][2]string{{"--", "\n"}, {"/*", "*/"}}, Text: structure.CText, Gap: 1,
}

var dialects, readings = func() (map[string]*structure.Dialect, map[*structure.Dialect]structure.Reading) {
	dialects, readings := map[string]*structure.Dialect{".sql": SQL}, map[*structure.Dialect]structure.Reading{}
	for _, language := range languages.All {
		for _, dialect := range language.Reading().Dialects {
			readings[dialect] = language.Reading()
			for _, extension := range dialect.Extensions {
				dialects[extension] = dialect
			}
		}
	}
	return dialects, readings
}()

// DialectOf returns the dialect of a file, or nil.
func DialectOf(name string) *structure.Dialect { return dialects[strings.ToLower(path.Ext(name))] }

// Parse reads a file's structure. A file of an unknown language has none.
func Parse(ctx context.Context, name string, content []byte) (structure.File, error) {
	return DialectOf(name).Parse(ctx, content)
}

// IsPrint reports whether a line of a file only prints or logs something.
func IsPrint(name, line string) bool {
	pattern := readings[DialectOf(name)].Print
	return pattern != nil && pattern.MatchString(strings.TrimSpace(line))
}
