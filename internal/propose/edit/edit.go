// Package edit reads the edits in a model's reply and applies them to file contents.
// It is lenient about the form of a reply and strict about the file: a unique match, all
// blocks or none, no new error that every dialect has, and every byte outside the edit unchanged.
// It touches no disk.
package edit

import "fmt"

// Block is one change to one file. An empty Search creates the file. Place finds a missing Path.
type Block struct {
	Path    string `json:"path"`
	Search  string `json:"search"`
	Replace string `json:"replace"`
	// Rewrite marks code that came with no text to search for. Replace is then either whole
	// definitions, which replace those of the same names, or the whole file.
	Rewrite bool `json:"rewrite,omitempty"`
	// Symbol, in a Rewrite, is the qualified name of the definition that was asked for. It keeps its docstring.
	Symbol string `json:"symbol,omitempty"`
	// Line is where a diff placed Search, or where Symbol is named, from 1. It only chooses among equal matches.
	Line int `json:"line,omitempty"`
	// Insert marks a hunk that has no old lines. Replace then goes before Line.
	Insert bool `json:"insert,omitempty"`
	// CopyOf is the file that a new Path starts as a copy of.
	CopyOf string `json:"copy_of,omitempty"`
	Ending Ending `json:"ending,omitempty"`
}

// Ending is a diff's change to the end of a file. It is empty for none.
type Ending string

// The endings.
const (
	FinalNewline   Ending = "newline"
	NoFinalNewline Ending = "no_newline"
)

// Parsed is a reply in the text protocol, taken apart.
type Parsed struct {
	Blocks   []Block  `json:"blocks,omitempty"`
	Commands []string `json:"commands,omitempty"`
	Prose    string   `json:"prose,omitempty"`
}

// Reason is the class of a Refusal.
type Reason string

// The reasons for a refusal.
const (
	Malformed Reason = "malformed"
	BadPath   Reason = "bad_path"
	NoFile    Reason = "no_file"
	Exists    Reason = "exists"
	NotText   Reason = "not_text"
	NoMatch   Reason = "no_match"
	Ambiguous Reason = "ambiguous"
	Elided    Reason = "elided"
	Syntax    Reason = "syntax"
	NoChange  Reason = "no_change"
)

// Refusal is an edit that was not applied. Its text is for the model, and says how to correct it.
type Refusal struct {
	Reason  Reason `json:"reason"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

func refuse(reason Reason, path, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Path: path, Message: fmt.Sprintf(format, args...)}
}
