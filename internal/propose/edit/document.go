package edit

import (
	"slices"
	"strings"
)

const byteOrderMark = "\xef\xbb\xbf"

// line keeps its own ending, so that matching can ignore what writing must preserve.
type line struct{ text, ending string }

// document is a file as lines. bytes gives back exactly what newDocument took.
type document struct {
	mark  string
	lines []line
	// unterminated is set if the file lacks a final line ending. Its last line has one all the same.
	unterminated bool
}

func newDocument(content []byte) *document {
	text, marked := strings.CutPrefix(string(content), byteOrderMark)
	d := &document{}
	if marked {
		d.mark = byteOrderMark
	}
	ending := "\n"
	for raw := range strings.Lines(text) {
		switch {
		case strings.HasSuffix(raw, "\r\n"):
			ending = "\r\n"
		case strings.HasSuffix(raw, "\n"):
			ending = "\n"
		default:
			d.unterminated = true
		}
		d.lines = append(d.lines, line{strings.TrimSuffix(raw, ending), ending})
	}
	return d
}

func (d *document) bytes() []byte {
	out := []byte(d.mark)
	for i, l := range d.lines {
		if out = append(out, l.text...); !d.unterminated || i < len(d.lines)-1 {
			out = append(out, l.ending...)
		}
	}
	return out
}

func (d *document) texts() []string {
	texts := make([]string, len(d.lines))
	for i, l := range d.lines {
		texts[i] = l.text
	}
	return texts
}

// change replaces the lines from start up to end, counted from 0.
type change struct {
	start, end int
	lines      []string
}

// splice makes a change. Lines that it repeats keep their endings; new ones take their neighbour's.
func (d *document) splice(c change) {
	for c.start < c.end && len(c.lines) > 0 && d.lines[c.start].text == c.lines[0] {
		c.start, c.lines = c.start+1, c.lines[1:]
	}
	for c.start < c.end && len(c.lines) > 0 && d.lines[c.end-1].text == c.lines[len(c.lines)-1] {
		c.end, c.lines = c.end-1, c.lines[:len(c.lines)-1]
	}
	endings := map[string][]string{}
	for _, l := range d.lines[c.start:c.end] {
		endings[l.text] = append(endings[l.text], l.ending)
	}
	fresh := make([]line, len(c.lines))
	for i, text := range c.lines {
		fresh[i] = line{text, "\n"}
		if kept := endings[text]; len(kept) > 0 {
			fresh[i].ending, endings[text] = kept[0], kept[1:]
		} else if len(d.lines) > 0 {
			fresh[i].ending = d.lines[max(min(c.start+i, c.end-1), 0)].ending
		}
	}
	d.lines = slices.Replace(d.lines, c.start, c.end, fresh...)
}
