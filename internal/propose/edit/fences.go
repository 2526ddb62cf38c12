package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// fence is a Markdown fence line.
type fence struct{ indent, signs, info string }

var fenceLine = regexp.MustCompile("^(\\s*)(`{3,}|~{3,})([^`]*)$")

func parseFence(line string) (fence, bool) {
	match := fenceLine.FindStringSubmatch(line)
	if match == nil || strings.HasPrefix(strings.TrimSpace(match[3]), "^") { // "~~~^^" is a traceback's pointer
		return fence{}, false
	}
	return fence{match[1], match[2], strings.TrimSpace(match[3])}, true
}

func (f fence) closes(opening fence) bool {
	return f.info == "" && strings.HasPrefix(f.signs, opening.signs) && len(f.indent) < len(opening.indent)+4
}

func (f fence) words() []string {
	return strings.FieldsFunc(f.info, func(r rune) bool { return strings.ContainsRune(` :="`, r) })
}

func (f fence) language() string { return strings.ToLower(cmp.Or(f.words()...)) }

// path is the file named on the fence itself, as in ```python:src/a.py.
func (f fence) path() string {
	words := f.words()
	if i := slices.IndexFunc(words, looksLikeFile); i >= 0 {
		return words[i]
	}
	return ""
}

func (f fence) isShell() bool {
	return slices.Contains([]string{"bash", "sh", "shell", "zsh", "console"}, f.language())
}

func (f fence) isDiff() bool { return f.language() == "diff" || f.language() == "patch" }

func (f fence) isOutput() bool {
	return slices.Contains([]string{"text", "txt", "plaintext", "output", "log", "pycon", "traceback"}, f.language())
}

var heredoc = regexp.MustCompile(`(?:^|[^<])<<-?\s*['"]?([A-Za-z_]\w*)`)

// fenceEnd finds the line that closes f, past fences nested in it and in a command's here-documents.
func fenceEnd(f fence, lines []string) int {
	depth := 0
	for i := 0; i < len(lines); i++ {
		if match := heredoc.FindStringSubmatch(lines[i]); match != nil && f.isShell() {
			i += 1 + slices.IndexFunc(lines[i+1:], func(line string) bool { return strings.TrimSpace(line) == match[1] })
			continue
		}
		switch inner, ok := parseFence(lines[i]); {
		case ok && f.isDiff() && inner.indent == f.indent+" ": // an unchanged line of a Markdown file
		case ok && inner.closes(f) && depth == 0:
			return i
		case ok && inner.closes(f):
			depth--
		case ok && inner.info != "" && inner.signs == f.signs && inner.indent == f.indent:
			depth++
		}
	}
	return -1
}

var (
	definition = regexp.MustCompile(`(?m)^\s*(export\s+(default\s+)?)?(async\s+)?(def|class|function|func)\s+[\w(*].*[:{]\s*$`)
	diffLine   = regexp.MustCompile(`^[-+]($|[^-+])`)
)

// readFenced reads a fenced block as a command, a diff, rewritten code or a mere quotation.
func (r *reader) readFenced(f fence) *Refusal {
	rest := r.lines[r.at+1:]
	end := fenceEnd(f, rest)
	if end < 0 && f.info == "" && len(trimBlank(rest)) == 0 {
		r.at++ // a spare fence at the very end
		return nil
	}
	if end < 0 {
		return malformed("", "The code block that starts with "+quote(r.lines[r.at])+" is never closed.")
	}
	whole, body := r.lines[r.at:r.at+end+2], outdent(rest[:end], f.indent)
	isDiff := f.isDiff() || startsDiff(trimBlank(body)) ||
		mailStart.MatchString(cmp.Or(body...)) && slices.ContainsFunc(body, func(line string) bool { return strings.HasPrefix(line, gitHeader) })
	if slices.ContainsFunc(body, searchMarker.MatchString) && !f.isShell() && !isDiff && len(f.signs) == 3 {
		r.wrapper, r.at = &f, r.at+1 // words and blocks share one fence
		return nil
	}
	r.at += end + 2
	if f.isShell() && !r.namesScript(f) {
		command := commandText(body)
		if i := slices.IndexFunc(body, opensEdit); i >= 0 && !slices.ContainsFunc(body[:i], heredoc.MatchString) && !openQuote(body[:i]) {
			return malformed("", "The line "+quote(body[i])+" is no command, and belongs to no complete edit.")
		} else if command != "" {
			r.out.Commands = append(r.out.Commands, command)
		}
		r.act()
		return nil
	}
	path := cmp.Or(f.path(), r.takePath())
	if isDiff {
		_, refusal := r.readDiff(trimBlank(body), cmp.Or(path, r.mentionedPath()), true)
		return refusal
	}
	if first := trimBlank(body); len(first) > 1 && looksLikeFile(pathLine(first[0])) && (path == "" || !isProse(path)) {
		path, body = cmp.Or(path, pathLine(first[0])), first[1:]
	}
	if b, is := labelledHalves(path, body); is {
		r.act(b)
		return nil
	}
	defines := !f.isOutput() && definition.MatchString(joinLines(body))
	if path == "" && defines {
		path = r.mentionedPath()
	}
	if path == "" || f.isOutput() && !isProse(path) {
		if i := slices.IndexFunc(body, brokenMarker.MatchString); i >= 0 {
			return malformed("", "The line "+quote(body[i])+" belongs to no complete edit.")
		}
		if defines {
			r.unplaced = append(r.unplaced, Block{Replace: joinLines(body), Rewrite: true})
		}
		if f.info == "" {
			r.plain = append(r.plain, joinLines(trimBlank(body)))
		} else if !f.isOutput() {
			r.stray = append(r.stray, joinLines(trimBlank(body)))
		}
		r.prose = append(r.prose, whole...)
		return nil
	}
	return r.addRewrite(f, path, body)
}

func opensEdit(line string) bool { return strings.HasPrefix(line, "<<<<<<<") }

// openQuote reports whether what follows these lines of a command may be inside a string.
func openQuote(lines []string) bool {
	text := joinLines(lines)
	return strings.Count(text, "'")%2 == 1 || strings.Count(text, `"`)%2 == 1
}

func (r *reader) addRewrite(f fence, path string, body []string) *Refusal {
	if i := slices.IndexFunc(body, brokenMarker.MatchString); i >= 0 {
		return malformed(path, "The line "+quote(body[i])+" belongs to no complete edit.")
	}
	if len(trimBlank(body)) == 0 {
		return malformed(path, "The code block for "+path+" is empty.")
	}
	// If the next fence is bare, the one taken for the end may have opened a block inside the document.
	if next := slices.IndexFunc(r.lines[r.at:], fenceLine.MatchString); next >= 0 && isProse(path) {
		if after, _ := parseFence(r.lines[r.at+next]); after.closes(f) {
			return malformed(path, "It is unclear which fence ends the text of "+path+". Use a block with an empty SEARCH, which needs no fence.")
		}
	}
	r.act(Block{Path: path, Replace: joinLines(body), Rewrite: true})
	return nil
}

// namesScript reports whether a shell fence is the content of a script, to be written and not run.
func (r *reader) namesScript(f fence) bool {
	path := f.path()
	if above := trimBlank(r.prose[r.fresh:]); path == "" && len(above) > 0 {
		path = pathLine(above[len(above)-1])
	}
	return slices.Contains([]string{"sh", "bash", "zsh"}, extension(path))
}

// commandText keeps only the commands of a transcript, whose output the model made up.
func commandText(body []string) string {
	body = trimBlank(body)
	if len(body) == 0 || !strings.HasPrefix(body[0], "$ ") {
		return strings.Join(body, "\n")
	}
	var commands []string
	var terminator string
	continued := false
	for _, line := range body {
		if terminator != "" {
			if commands = append(commands, line); strings.TrimSpace(line) == terminator {
				terminator = ""
			}
		} else if command, ok := strings.CutPrefix(line, "$ "); ok || continued {
			commands, continued = append(commands, command), strings.HasSuffix(line, `\`)
			if match := heredoc.FindStringSubmatch(line); match != nil {
				terminator = match[1]
			}
		}
	}
	return strings.Join(commands, "\n")
}
