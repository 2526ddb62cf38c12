package edit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"hydranet/internal/index"
)

var (
	comment = regexp.MustCompile(`^\s*(#+|//+|\{?/\*+|<!--|--)\s*`)
	// These are narrow on purpose: "leave the value unchanged" is an honest comment.
	codeWords = `(code|file|function|functions|class|methods?|imports|implementation|logic|definitions|tests|content|body|lines|module)`
	elision   = regexp.MustCompile(`(?i)^[(\[]?(\.\.\.|…)` +
		`|^[(\[]?(the )?(rest|remainder) of (the |your |this )?(\w+ )?` + codeWords + `\b` +
		`|^[(\[]?(keep |all )?(the |your )?(existing|previous|original|other|remaining|unchanged) (\w+ )?` + codeWords + `( goes| go)?( here| above| below| as is)?\W*$` +
		`|\b(` + codeWords + `|rest|remainder|everything else)\W+((is|are|remains?|stays?) )?(unchanged|the same\W*$|as (before|is|it is|they are)|omitted)` +
		`|^[(\[]?(same as (before|above)|unchanged|no changes?( here)?|omitted for brevity)\W*$`)
)

// checkElision refuses a change in which a new placeholder stands where code was.
func checkElision(path string, old, fresh []string) *Refusal {
	before, after := trimmedSet(old), trimmedSet(fresh)
	removed := 0
	for line := range before {
		if !after[line] {
			removed++
		}
	}
	for _, line := range fresh {
		text := strings.TrimSpace(line)
		placeholder := comment.MatchString(text) && elision.MatchString(comment.ReplaceAllString(text, "")) || text == "..." && removed > 2
		if placeholder && removed > 0 && !before[text] {
			return refuse(Elided, path, "In %s, the line %s would replace real code, which would be lost. Send a SEARCH/REPLACE block with only the lines that change, and no placeholder.", path, quote(line))
		}
	}
	return nil
}

// checkSyntax refuses only errors that the edit brought: the file may be broken already, or use
// syntax that the grammar does not know.
func checkSyntax(ctx context.Context, path string, before, after []byte) error {
	// A new data file may be in a dialect, such as JSON with comments, so only one that was sound is held to it.
	if err := dataError(path, after); err != nil && len(before) > 0 && dataError(path, before) == nil {
		return refuse(Syntax, path, "The edit would break %s: %s. Correct it and send it again.", path, err)
	}
	fresh, err := index.Parse(ctx, path, after)
	if err != nil || len(fresh.Errors) == 0 {
		return err
	}
	old, err := index.Parse(ctx, path, before)
	if err != nil || old.Unparsed != "" || len(fresh.Errors) <= len(old.Errors) {
		return err
	}
	oldLines, lines := splitLines(string(before)), splitLines(string(after))
	key := func(lines []string, e index.SyntaxError) string {
		if e.Line > len(lines) {
			return e.Message
		}
		return e.Message + lines[e.Line-1]
	}
	known := map[string]int{}
	for _, e := range old.Errors {
		known[key(oldLines, e)]++
	}
	for _, e := range fresh.Errors {
		if known[key(lines, e)]--; known[key(lines, e)] < 0 {
			return refuse(Syntax, path, "The edit would break %s at line %d: %s. Correct it and send it again, written against the file as it was. It would have read, at %s",
				path, e.Line, e.Message, excerpt(lines, e.Line-5, e.Line+4))
		}
	}
	return nil
}

func dataError(path string, content []byte) error {
	content = bytes.TrimPrefix(content, []byte(byteOrderMark))
	switch extension(path) {
	case "json":
		return json.Unmarshal(content, new(json.RawMessage))
	case "toml":
		return toml.Unmarshal(content, new(map[string]any))
	case "yaml", "yml":
		for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
			if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
