package edit

import (
	"regexp"
	"slices"
	"strings"
)

// examplePath is the one in the prompt, which small models copy.
const examplePath = "path/to/file.py"

// format ends every refusal of a reply's form.
const format = `Nothing was applied. Write each edit like this:

` + examplePath + `
<<<<<<< SEARCH
the old lines, copied exactly
=======
the new lines
>>>>>>> REPLACE`

func malformed(path, problem string) *Refusal {
	return refuse(Malformed, path, "%s\n%s", problem, format)
}

// reader walks a reply line by line. Each of its read methods consumes one whole construct.
type reader struct {
	lines []string
	at    int
	out   Parsed
	// prose holds the lines that are no action; those from fresh on came after the last action.
	prose []string
	fresh int
	// wrapper is the open fence round SEARCH/REPLACE blocks, if any.
	wrapper *fence
	// stray is the fenced code that names no file, and unplaced the part of it that defines something.
	stray    []string
	unplaced []Block
	// plain is the text in fences without a language, which may be code or quoted output.
	plain []string
}

// ParseReply takes a reply in the text protocol apart. Anything that looks like an edit but cannot
// be read gives a *Refusal, so that a reply without actions really is a claim to be done.
func ParseReply(text string) (Parsed, error) {
	r := &reader{lines: splitLines(text)}
	for r.at < len(r.lines) {
		if refusal := r.next(); refusal != nil {
			return Parsed{}, refusal
		}
	}
	if len(r.out.Blocks) == 0 {
		if r.out.Blocks = r.unplaced; r.unplaced == nil {
			r.out.Blocks = beforeAndAfter(r.stray)
		}
	}
	if r.out.Blocks == nil && len(r.out.Commands) == 0 {
		if r.stray != nil {
			return Parsed{}, nowhere()
		}
		r.out.Blocks = beforeAndAfter(r.plain)
	}
	// Beside exact edits of a file, plain code from that file is only quoted.
	exact := map[string]bool{}
	for _, b := range r.out.Blocks {
		exact[b.Path] = exact[b.Path] || !b.Rewrite
	}
	r.out.Blocks = slices.DeleteFunc(r.out.Blocks, func(b Block) bool { return b.Rewrite && exact[b.Path] })
	r.out.Prose = strings.TrimSpace(strings.Join(r.prose, "\n"))
	return r.out, nil
}

var (
	brokenMarker = regexp.MustCompile(`^\s*(<{4,}|>{4,}\s*(?i:replace)|[<>#*\s]*(SEARCH|REPLACE)[<>:*\s]*$|@@ .*@@)`)
	toolMarkup   = regexp.MustCompile(`^\s*(<tool_call>|<function[=_]|\[TOOL_CALLS\]|\{\s*"name"\s*:.*"(arguments|parameters)")`)
)

func (r *reader) next() *Refusal {
	line := r.lines[r.at]
	f, isFence := parseFence(line)
	switch {
	case searchMarker.MatchString(line):
		return r.readBlock()
	case isFence && r.wrapper != nil && f.info == "":
		r.wrapper = nil
	case isFence && r.wrapsBlock(f):
		r.wrapper = &f
	case isFence:
		return r.readFenced(f)
	case startsDiff(r.lines[r.at:]):
		used, refusal := r.readDiff(r.lines[r.at:], "", false)
		r.at += used
		return refusal
	case brokenMarker.MatchString(line):
		return malformed("", "The line "+quote(line)+" belongs to no complete edit.")
	case toolMarkup.MatchString(line):
		return malformed("", "Tool calls are not available here. To run a command, put it in a ```bash block.")
	default:
		r.prose = append(r.prose, line)
	}
	r.at++
	return nil
}

func (r *reader) readDiff(lines []string, path string, fenced bool) (int, *Refusal) {
	diff, used, refusal := readDiff(lines, path, fenced)
	r.out.Commands = append(r.out.Commands, diff.Commands...)
	r.act(diff.Blocks...)
	return used, refusal
}

func (r *reader) act(blocks ...Block) {
	r.out.Blocks = append(r.out.Blocks, blocks...)
	r.fresh = len(r.prose)
}

// wrapsBlock reports whether a fence only decorates a SEARCH/REPLACE block, or the path above one.
func (r *reader) wrapsBlock(f fence) bool {
	for _, line := range r.lines[r.at+1:] {
		if searchMarker.MatchString(line) {
			return true
		}
		closing, ok := parseFence(line)
		if closed := ok && closing.closes(f) && !f.isShell(); !closed && !blank(line) && pathLine(line) == "" {
			break
		}
	}
	return false
}

// takePath returns the path on the last line of fresh prose, and drops that line.
func (r *reader) takePath() string {
	for i := len(r.prose) - 1; i >= r.fresh; i-- {
		if blank(r.prose[i]) {
			continue
		}
		path := pathLine(r.prose[i])
		if path != "" {
			r.prose = r.prose[:i]
		}
		return path
	}
	return ""
}

// mentionedPath returns the one file that the nearest prose names in passing.
func (r *reader) mentionedPath() string {
	for i := len(r.prose) - 1; i >= r.fresh; i-- {
		if paths := pathsIn(r.prose[i]); len(paths) == 1 {
			return paths[0]
		} else if len(paths) > 1 {
			break
		}
	}
	return ""
}

// splitLines drops line endings. A carriage return that ends no line is data, and stays.
func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// indexes lists the positions of the items that match.
func indexes[T any](items []T, matches func(T) bool) (found []int) {
	for i, item := range items {
		if matches(item) {
			found = append(found, i)
		}
	}
	return found
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

// outdent removes prefix from the lines, if all that are not blank have it.
func outdent(lines []string, prefix string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		var ok bool
		if out[i], ok = strings.CutPrefix(line, prefix); !ok && !blank(line) {
			return lines
		}
	}
	return out
}

func trimBlank(lines []string) []string {
	for len(lines) > 0 && blank(lines[0]) {
		lines = lines[1:]
	}
	for len(lines) > 0 && blank(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func quote(line string) string { return "`" + clip(strings.TrimSpace(line)) + "`" }

func clip(line string) string {
	if runes := []rune(line); len(runes) > 200 {
		return string(runes[:200]) + "…"
	}
	return line
}
