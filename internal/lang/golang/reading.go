package golang

import (
	"cmp"
	_ "embed"
	"errors"
	goparser "go/parser"
	"go/scanner"
	"go/token"
	"path"
	"regexp"

	sitter "github.com/smacker/go-tree-sitter"
	parser "github.com/smacker/go-tree-sitter/golang"
	"golang.org/x/mod/modfile"

	"hydranet/internal/lang/structure"
)

//go:embed structure.scm
var query string

var reading = structure.Reading{
	Dialects: []*structure.Dialect{{
		Name: "go", Extensions: []string{".go"}, Parser: parser.GetLanguage(), Query: query, Imports: readImports, Errors: syntaxErrors,
		Comments: structure.CComments, Text: structure.CText, Gap: 1, ImportKeyword: "import ",
	}},
	IsConfig: func(name string) bool { return name == "go.mod" },
	Link:     link,
	Frames:   []structure.Frame{{Pattern: regexp.MustCompile(`^\s+([^\s()]+\.go):(\d+)`), InnermostFirst: true}},
	Print:    regexp.MustCompile(`^(print(ln)?|(fmt|log)\.(Fp|P)rint\w*|t\.Logf?)\(.*\)(\s*//.*)?$|^(import )?"(fmt|log|os)"$`),
}

// Reading implements lang.Language.
func (Language) Reading() structure.Reading { return reading }

func readImports(node *sitter.Node, src []byte) []structure.Import {
	module := structure.Unquote(structure.FieldText(node, "path", src))
	if module == "" {
		return nil
	}
	name := path.Base(module)
	if match := importedName.FindStringSubmatch(module + `"`); match != nil {
		name = match[1]
	}
	return []structure.Import{{Module: module, Alias: cmp.Or(structure.FieldText(node, "name", src), name)}}
}

// syntaxErrors asks Go's own parser, which knows the newest syntax.
func syntaxErrors(_ *sitter.Node, src []byte) []structure.SyntaxError {
	_, err := goparser.ParseFile(token.NewFileSet(), "", src, goparser.SkipObjectResolution)
	list, _ := errors.AsType[scanner.ErrorList](err)
	var all []structure.SyntaxError
	for _, e := range list {
		all = append(all, structure.SyntaxError{Line: e.Pos.Line, Message: e.Msg})
	}
	return all
}

func link(sources structure.Sources) structure.Modules {
	modules, folders := structure.Packages{}, map[string][]int{}
	for i, f := range sources.All {
		if folder := path.Dir(f.Path); path.Base(f.Path) == "go.mod" {
			modules[modfile.ModulePath(f.Config)] = folder
		} else if path.Ext(f.Path) == ".go" && !f.Test {
			folders[folder] = append(folders[folder], i)
		}
	}
	return structure.Modules{Scopes: folders, Resolve: func(_, module string) []int {
		if inside, ok := modules.Folder(module); ok {
			return folders[inside]
		}
		return nil
	}}
}
