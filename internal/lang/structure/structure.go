// Package structure reads the structure of one source file: its definitions, what it imports and calls, and its
// syntax errors. A Dialect says how. The result depends only on the content and the dialect, so it can be cached by
// content hash.
package structure

import (
	"context"
	"fmt"
	"strings"
	"time"

	sitter "github.com/smacker/go-tree-sitter"
)

// Limits on one file. Beyond either it is treated as plain text.
const (
	MaxSize   = 2 << 20
	parseTime = 10 * time.Second
)

// The kinds of Symbol.
const (
	Class    = "class"
	Function = "function"
	Method   = "method"
	Type     = "type"
	Variable = "variable"
	Table    = "table"
)

// Symbol is a definition. Lines count from 1 and are inclusive.
type Symbol struct {
	// Name is qualified by the definitions round it: Class.method.
	Name string `json:"name"`
	Kind string `json:"kind"`
	// StartLine includes decorators. NameLine holds the name, and HeaderEnd ends the signature.
	StartLine int `json:"start_line"`
	NameLine  int `json:"name_line"`
	HeaderEnd int `json:"header_end"`
	EndLine   int `json:"end_line"`
	// DocEnd is the last line of a docstring that opens the body, or 0.
	DocEnd int `json:"-"`
	// Parent is the position in File.Symbols of the enclosing definition, or -1.
	Parent int `json:"parent"`
	// Bases and Calls are names as written, such as "models.Model", each once.
	Bases []string `json:"bases,omitempty"`
	Calls []string `json:"calls,omitempty"`
}

// Short is the name without its qualifiers.
func (s Symbol) Short() string { return s.Name[strings.LastIndexByte(s.Name, '.')+1:] }

// Import is one module that a file loads.
type Import struct {
	// Module is as written: "..db", "./db", "net/http".
	Module string `json:"module"`
	// Names are what is taken from the module, "*" for everything. Without any, the module itself is bound, to Alias.
	Names []Binding `json:"names,omitempty"`
	Alias string    `json:"alias,omitempty"`
	// Nested is set inside a definition.
	Nested    bool `json:"nested,omitempty"`
	StartLine int  `json:"start_line"`
	EndLine   int  `json:"end_line"`
}

// Binding is an imported name, and what the importer calls it.
type Binding struct {
	Name  string `json:"name"`
	Local string `json:"local"`
}

// SyntaxError is a place where a file does not parse.
type SyntaxError struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Indentation marks a breach of the language's rules for it, which no version changes.
	Indentation bool `json:"-"`
}

// File is the structure of a source file.
type File struct {
	// Language is empty for a file of no known language.
	Language string `json:"language,omitempty"`
	// Symbols are in order of position, so a parent comes before its members.
	Symbols []Symbol `json:"symbols,omitempty"`
	Imports []Import `json:"imports,omitempty"`
	// Calls are those outside any definition.
	Calls  []string      `json:"calls,omitempty"`
	Errors []SyntaxError `json:"errors,omitempty"`
	// Unparsed says which limit the file exceeded. Nothing is then known of its structure.
	Unparsed string `json:"unparsed,omitempty"`
}

// Parse reads a file's structure. A file that is broken, too large, too slow to parse or of no dialect is no error;
// only the end of ctx is.
func (d *Dialect) Parse(ctx context.Context, content []byte) (File, error) {
	return d.ParseWithin(ctx, content, parseTime)
}

// ParseWithin is Parse with another limit on its time.
func (d *Dialect) ParseWithin(ctx context.Context, content []byte, limit time.Duration) (File, error) {
	if err := ctx.Err(); err != nil || d == nil {
		return File{}, err
	}
	file := File{Language: d.Name}
	if len(content) > MaxSize {
		file.Unparsed = "too large to parse"
		return file, nil
	}
	query, err := d.query()
	if err != nil {
		return File{}, fmt.Errorf("the built-in %s query is broken: %w", d.Name, err)
	}
	// A parser is not reused, since the binding can raise its cancellation flag after a parse has ended.
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(d.Parser)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	tree, err := parser.ParseCtx(limited, nil, content)
	if err == nil {
		defer tree.Close()
		err = extract(limited, &file, d, query, tree.RootNode(), content)
	}
	if err != nil {
		return File{Language: d.Name, Unparsed: "too slow to parse"}, ctx.Err()
	}
	if d.Errors != nil {
		file.Errors = d.Errors(tree.RootNode(), content)
	}
	return file, nil
}
