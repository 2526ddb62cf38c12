package structure

import (
	"regexp"
	"sync"

	sitter "github.com/smacker/go-tree-sitter"
)

// Reading is how a language's code is understood without running it.
type Reading struct {
	Dialects []*Dialect
	// IsConfig is true of the name of a file that has a say in what imports mean. It may be nil.
	IsConfig func(name string) bool
	// Link works out what the imports of a repository's files mean.
	Link func(Sources) Modules
	// Frames are the forms of a line in a stack trace.
	Frames []Frame
	// Print matches a line that only prints or logs something.
	Print *regexp.Regexp
}

// Dialect is one grammar of a language, with what its query cannot say.
type Dialect struct {
	// Name labels a block of its code in Markdown.
	Name       string
	Extensions []string
	Parser     *sitter.Language
	// Query captures each kind of Symbol with its @name and any @receiver, and each @import, @call and @base.
	Query string
	// Imports reads an @import, or a @call of the function ImportCall.
	Imports    func(node *sitter.Node, src []byte) []Import
	ImportCall string
	// ImportKeyword is set where imports may stand in a group. It makes a statement of one entry.
	ImportKeyword string
	// Assigned, if set, gives a name the kind of the function or class that is assigned to it, and returns that node.
	// It returns nil for a name that is only an import.
	Assigned func(kind string, node *sitter.Node, src []byte) (string, *sitter.Node)
	// Attribute is the kind of node that stands before a definition and belongs to it. It may be empty.
	Attribute string
	// Errors is nil where no parser can judge a file.
	Errors func(root *sitter.Node, src []byte) []SyntaxError
	// Comments are the marks that open and close one.
	Comments [][2]string
	// Text matches strings and comments, roughly. Its first group is code that had to be matched with them.
	Text *regexp.Regexp
	// Gap is the number of blank lines between two definitions at the top level.
	Gap int
	// Holders each open something that has methods, in a dialect whose methods parse only there. A brace closes them.
	Holders []string

	compile  sync.Once
	compiled *sitter.Query
	broken   error
}

// query compiles on first use, which for the larger grammars takes a noticeable moment.
func (d *Dialect) query() (*sitter.Query, error) {
	d.compile.Do(func() { d.compiled, d.broken = sitter.NewQuery([]byte(d.Query), d.Parser) })
	return d.compiled, d.broken
}

// Quoted is the pattern of a string on one line.
const Quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

// The Comments and the Text of the languages that descend from C.
var (
	CComments = [][2]string{{"//", "\n"}, {"/*", "*/"}}
	CText     = regexp.MustCompile("(?s:`(?:[^`\\\\]|\\\\.)*`|/\\*.*?\\*/)|" + Quoted + `|//.*|([=(,:\[!&|?]|=>|\breturn|\)\s)\s*/(?:[^/\\\n]|\\.)+/`)
)

// CharText is the Text of the languages in which a single quote holds one character, or is no quote at all.
var CharText = regexp.MustCompile(`(?s:""".*?"""|"(?:[^"\\]|\\.)*"|/\*.*?\*/)|'(?:[^'\\\n]|\\.[^'\n]*)'|//.*()`)

// Frame is one form of a line in a stack trace.
type Frame struct {
	// Pattern has groups for the path and the line, and then any for the function.
	Pattern        *regexp.Regexp
	InnermostFirst bool
	// EchoesCode says that the next line quotes the source.
	EchoesCode bool
}
