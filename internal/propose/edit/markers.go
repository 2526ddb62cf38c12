package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/text"
)

const usualMarker = len("<<<<<<<")

var (
	searchMarker  = regexp.MustCompile(`^\s*(?:(<{3,}|-{7})\s*(?i:search|original)\b>?:?\s*(\S*)|(<{7}))\s*$`)
	dividerMarker = regexp.MustCompile(`^\s*(={3,})\s*(?i:replace)?\s*$`)
	replaceMarker = regexp.MustCompile(`^\s*(?:(>{3,}|\+{7})\s*(?i:replace|updated|end)\b.*|(>{7,})\s*)$`)
)

// markerSize is the number of signs in the marker that line is, or 0.
func markerSize(marker *regexp.Regexp, line string) int {
	match := marker.FindStringSubmatch(line)
	if match == nil {
		return 0
	}
	return len(cmp.Or(match[1:]...))
}

// readBlock reads one SEARCH/REPLACE block. Fences inside it are content, so they cannot end it early.
func (r *reader) readBlock() *Refusal {
	head, rest := r.lines[r.at], r.lines[r.at+1:]
	path := r.blockPath(head)
	if path == "" && len(rest) > 0 && looksLikeFile(pathLine(rest[0])) { // the path slipped below the marker
		path, rest = pathLine(rest[0]), rest[1:]
		r.at++
	}
	if path == "" {
		return malformed("", "A SEARCH block has no file path on the line above it.")
	}
	size := markerSize(searchMarker, head)
	end := r.blockEnd(rest, size, path)
	if end < 0 {
		return malformed(path, "The block for "+path+" does not end with a >>>>>>> REPLACE line.")
	}
	body := outdent(rest[:end], text.Indent(head))
	dividers := findDividers(body, size)
	if len(dividers) == 2 && dividers[1] == len(body)-1 && !isProse(path) { // one repeated before the end
		body, dividers = body[:len(body)-1], dividers[:1]
	}
	if len(dividers) == 0 {
		return malformed(path, "The block for "+path+" has no ======= line between the old and the new lines.")
	}
	if len(dividers) > 1 {
		return malformed(path, "The block for "+path+" has more than one ======= line. If the file itself holds such a line, make all three markers 12 signs long.")
	}
	r.at += end + 2
	b := Block{Path: path, Search: section(path, body[:dividers[0]]), Replace: section(path, body[dividers[0]+1:])}
	// A small model may write the corrected function in both halves.
	if first, _, _ := strings.Cut(b.Replace, "\n"); b.Search == b.Replace && definition.MatchString(first) {
		b.Search, b.Rewrite = "", true
	}
	r.act(b)
	return nil
}

func (r *reader) blockPath(head string) string {
	path := cmp.Or(pathLine(searchMarker.FindStringSubmatch(head)[2]), r.takePath())
	if r.wrapper != nil {
		path = cmp.Or(path, r.wrapper.path())
	}
	if path = cmp.Or(path, r.mentionedPath()); path == "" && len(r.out.Blocks) > 0 {
		return r.out.Blocks[len(r.out.Blocks)-1].Path
	}
	return path
}

// blockEnd finds the line that closes a block, or returns -1.
func (r *reader) blockEnd(lines []string, size int, path string) int {
	// Longer markers than usual are how a block holds markers as content.
	if size > usualMarker {
		for i, line := range lines {
			if markerSize(replaceMarker, line) == size {
				return i
			}
			if markerSize(searchMarker, line) == size {
				break
			}
		}
	}
	var fences []int
	for i, line := range lines {
		if replaceMarker.MatchString(line) {
			return i
		}
		if searchMarker.MatchString(line) {
			break
		}
		if _, ok := parseFence(line); ok {
			fences = append(fences, i)
		}
	}
	// With the last marker forgotten, the wrapping fence will do, if no other could be meant.
	if r.wrapper != nil && len(fences) == 1 && !isProse(path) {
		r.wrapper = nil
		return fences[0]
	}
	return -1
}

// findDividers prefers those that match the opening marker, since a heading's underline looks the same.
func findDividers(body []string, size int) []int {
	if exact := indexes(body, func(line string) bool { return markerSize(dividerMarker, line) == size && text.Indent(line) == "" }); exact != nil {
		return exact
	}
	return indexes(body, dividerMarker.MatchString)
}

// section joins one half of a block, without a fence that the model put round that half alone.
func section(path string, lines []string) string {
	if inner := trimBlank(lines); len(inner) >= 2 && !isProse(path) {
		opening, ok := parseFence(inner[0])
		closing, closed := parseFence(inner[len(inner)-1])
		if ok && closed && closing.closes(opening) && opening.indent == "" {
			lines = inner[1 : len(inner)-1]
		}
	}
	return joinLines(lines)
}

// isProse reports whether a file may well hold fences and underlines of its own.
func isProse(path string) bool {
	return slices.Contains([]string{"", "md", "mdx", "markdown", "rst", "txt", "adoc"}, strings.ToLower(extension(path)))
}
