package edit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"hydranet/internal/code/index"
	"hydranet/internal/config"
	"hydranet/internal/lang/structure"
)

// checkSyntax judges only errors that the edit brought, since the file may be broken already. No parser knows every
// dialect and version of its language, so an edit is refused only for what is wrong in all of them. Any other error
// becomes a doubt: the edit is applied, and the model is told.
func checkSyntax(ctx context.Context, path string, before, after []byte) (doubt string, err error) {
	// A new data file may be in any dialect, so only one that was sound is held to its format.
	if err := dataError(path, after); err != nil && len(before) > 0 && dataError(path, before) == nil {
		if inDialect(path, after) {
			return fmt.Sprintf("%s is no longer standard %s: %s. Correct that, unless what reads the file accepts it.", path, strings.ToUpper(extension(path)), err), nil
		}
		return "", refuse(Syntax, path, "The edit would break %s: %s. Correct it and send it again.", path, err)
	}
	brought, err := newErrors(ctx, path, before, after)
	if err != nil || len(brought) == 0 {
		return "", err
	}
	e, certain := brought[0], unbalances(path, before, after)
	if at := slices.IndexFunc(brought, func(e structure.SyntaxError) bool { return e.Indentation }); at >= 0 && !nestedFormat.Match(after) {
		e, certain = brought[at], true
	}
	place := excerpt(splitLines(string(after)), e.Line-5, e.Line+4)
	if certain {
		return "", refuse(Syntax, path, "The edit would break %s at line %d: %s. Correct it and send it again, written against the file as it was. It would have read, at %s",
			path, e.Line, e.Message, place)
	}
	return fmt.Sprintf("Check line %d of %s, where a parser that does not know all syntax says: %s. If it is valid, leave it. It now reads, at %s", e.Line, path, e.Message, place), nil
}

func newErrors(ctx context.Context, path string, before, after []byte) ([]structure.SyntaxError, error) {
	fresh, err := index.Parse(ctx, path, after)
	if err != nil || len(fresh.Errors) == 0 {
		return nil, err
	}
	old, err := index.Parse(ctx, path, before)
	if err != nil || old.Unparsed != "" || len(fresh.Errors) <= len(old.Errors) {
		return nil, err
	}
	oldLines, lines := splitLines(string(before)), splitLines(string(after))
	key := func(lines []string, e structure.SyntaxError) string {
		if e.Line > len(lines) {
			return e.Message
		}
		return e.Message + lines[e.Line-1]
	}
	known := map[string]int{}
	for _, e := range old.Errors {
		known[key(oldLines, e)]++
	}
	return slices.DeleteFunc(fresh.Errors, func(e structure.SyntaxError) bool {
		known[key(lines, e)]--
		return known[key(lines, e)] >= 0
	}), nil
}

var (
	markup = regexp.MustCompile(`</[\w.:-]*>`)
	// nestedFormat matches an f-string whose field holds its own quote or a line break. Python 3.12 allows both, and the
	// check of indentation cannot follow them.
	nestedFormat = regexp.MustCompile(`(?m)\b[rR]?[fFtT][rR]?(?:"[^"\n]*\{[^"}\n]*(?:"|$)|'[^'\n]*\{[^'}\n]*(?:'|$))`)
)

// unbalances reports whether an edit leaves a bracket without its partner, with strings and comments counted or not.
// So a string that is misjudged makes a refusal less likely.
func unbalances(path string, before, after []byte) bool {
	lead := []byte("${1}") // what stands before a regular expression is code
	text, pairs := index.DialectOf(path).Text, []string{"{}", "()", "[]"}
	if markup.Match(after) { // the text of JSX may hold any bracket but a curly one
		pairs = pairs[:1]
	}
	return slices.ContainsFunc(pairs, func(pair string) bool {
		unpaired := func(code []byte) int {
			return bytes.Count(code, []byte(pair[:1])) - bytes.Count(code, []byte(pair[1:]))
		}
		inCode := unpaired(text.ReplaceAll(after, lead))
		return unpaired(before) != unpaired(after) && inCode != 0 && inCode != unpaired(text.ReplaceAll(before, lead))
	})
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

var (
	template      = regexp.MustCompile(`\{\{.*\}\}|\{%.*%\}|<%.*%>|\$\{.*\}|[:=] @[\w.-]+@|(?m:^%YAML)`)
	yamlValue     = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|\{[^{}\n]*\}|\[[^\[\]\n]*\]`)
	strictJSON    = regexp.MustCompile(`(^|/)(package|composer)(-lock)?\.json$`)
	pythonNumbers = regexp.MustCompile(`\b(NaN|Infinity)\b`)
)

// inDialect reports whether a data file may be a template, or JSON with comments, trailing commas or Python's numbers.
func inDialect(path string, content []byte) bool {
	if kind := extension(path); kind != "json" {
		// Parsers of YAML disagree on what a value in brackets or in double quotes may hold.
		return template.Match(content) || kind != "toml" && dataError(path, yamlValue.ReplaceAll(content, []byte("x"))) == nil
	}
	content = bytes.TrimPrefix(content, []byte(byteOrderMark))
	_, err := config.StandardJSON(pythonNumbers.ReplaceAll(content, []byte("0")))
	return !strictJSON.MatchString(path) && (err == nil || template.Match(structure.CText.ReplaceAll(content, nil)))
}
