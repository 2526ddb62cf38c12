package edit

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
)

func nowhere() *Refusal {
	return malformed("", "Your reply shows code but does not say where it goes. "+
		"Write the file's path and then the whole corrected function. If the change is made already, say so without any code.")
}

const definesName = `(?m)^[ \t]*(?:export\s+(?:default\s+)?)?(?:async\s+)?(?:def|class|function\*?|func(?: \([^)]*\))?)\s+`

var firstName = regexp.MustCompile(definesName + `(\w+)`)

// beforeAndAfter reads "change this" and "to that": two pieces of code that differ, and have most words in common.
func beforeAndAfter(code []string) []Block {
	if len(code) != 2 || code[0] == code[1] {
		return nil
	}
	before, after := words(code[0]), words(code[1])
	kept := slices.DeleteFunc(slices.Clone(before), func(word string) bool { return !slices.Contains(after, word) })
	if 2*len(kept) <= len(before) {
		return nil
	}
	return []Block{{Search: code[0], Replace: code[1]}}
}

// Place gives each block without a path the one file that holds its old lines, or else the namesake of its first
// definition. Small models often send corrected code and nothing else. files yields paths and contents.
func Place(blocks []Block, files iter.Seq2[string, []byte]) error {
	for i := range blocks {
		b := &blocks[i]
		if b.Path != "" {
			continue
		}
		clue, holds := sought(*b)
		if clue == "" {
			return nowhere()
		}
		for path, content := range files {
			if !bytes.Contains(content, []byte(clue)) || !holds(content) {
				continue
			}
			if b.Path != "" {
				return malformed("", "Both "+b.Path+" and "+path+" have "+quote(clue)+". Name the file that you mean.")
			}
			b.Path = path
		}
		if b.Path == "" {
			return nowhere()
		}
	}
	return nil
}

// sought returns a text that the block's file must contain, and the slower test that settles it.
func sought(b Block) (clue string, holds func(content []byte) bool) {
	if search := trimBlank(splitLines(b.Search)); len(search) > 0 {
		return strings.TrimSpace(search[0]), func(content []byte) bool {
			return len(occurrences(splitLines(string(content)), search, strings.TrimSpace)) > 0
		}
	}
	name := firstName.FindStringSubmatch(b.Replace)
	if name == nil {
		return "", nil
	}
	return name[1], regexp.MustCompile(definesName + name[1] + `\b`).Match
}
