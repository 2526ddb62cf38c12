package index

import (
	"embed"
	"path"
	"strings"
	"sync"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/golang"
	"github.com/smacker/go-tree-sitter/javascript"
	"github.com/smacker/go-tree-sitter/python"
	"github.com/smacker/go-tree-sitter/sql"
	"github.com/smacker/go-tree-sitter/typescript/tsx"
	"github.com/smacker/go-tree-sitter/typescript/typescript"
)

// The values of File.Language.
const (
	Python     = "python"
	JavaScript = "javascript"
	TypeScript = "typescript"
	Go         = "go"
	SQL        = "sql"
)

//go:embed queries/*.scm
var queries embed.FS

// language is a grammar and what extract cannot learn from its query.
type language struct {
	name    string
	grammar *sitter.Language
	query   func() (*sitter.Query, error)
	imports func(node *sitter.Node, src []byte) []Import
	errors  func(root *sitter.Node, src []byte) []SyntaxError
}

// withQuery compiles on first use, which for the larger grammars takes a noticeable moment.
func (l language) withQuery(files ...string) *language {
	l.query = sync.OnceValues(func() (*sitter.Query, error) {
		var text []byte
		for _, name := range files {
			part, err := queries.ReadFile("queries/" + name + ".scm")
			if err != nil {
				return nil, err
			}
			text = append(text, part...)
		}
		return sitter.NewQuery(text, l.grammar)
	})
	return &l
}

func script(name string, grammar *sitter.Language) *language {
	return language{name: name, grammar: grammar, imports: scriptImports, errors: treeErrors}.withQuery("script", name)
}

var (
	pythonLanguage = language{name: Python, grammar: python.GetLanguage(), imports: pythonImports, errors: pythonErrors}.withQuery(Python)
	goLanguage     = language{name: Go, grammar: golang.GetLanguage(), imports: goImports, errors: goErrors}.withQuery(Go)
	// SQL has too many dialects for the grammar to judge errors.
	sqlLanguage = language{name: SQL, grammar: sql.GetLanguage()}.withQuery(SQL)
	jsLanguage  = script(JavaScript, javascript.GetLanguage())
	tsLanguage  = script(TypeScript, typescript.GetLanguage())
	tsxLanguage = script(TypeScript, tsx.GetLanguage())
)

var byExtension = map[string]*language{
	".py": pythonLanguage, ".pyi": pythonLanguage, ".pyw": pythonLanguage,
	".js": jsLanguage, ".jsx": jsLanguage, ".mjs": jsLanguage, ".cjs": jsLanguage,
	".ts": tsLanguage, ".mts": tsLanguage, ".cts": tsLanguage, ".tsx": tsxLanguage,
	".go": goLanguage, ".sql": sqlLanguage,
}

func languageOf(name string) *language { return byExtension[strings.ToLower(path.Ext(name))] }

// LanguageOf names the language that Parse would use for a path, or returns "".
func LanguageOf(path string) string {
	if lang := languageOf(path); lang != nil {
		return lang.name
	}
	return ""
}
