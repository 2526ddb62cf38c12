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
		"Write the file's path and then the whole corrected function. Only if the tests have passed are you done: then reply without code.")
}

// definesName matches what precedes a definition's name: a keyword, or else a modifier and a type.
const definesName = `(?m)^[ \t]*(?:(?:export\s+(?:default\s+)?|pub(?:\(\w+\))?\s+|public\s+(?:final\s+)?)?(?:async\s+)?(?:def|class|fn|function\*?|func(?: \([^)]*\))?)\s+|` +
	`(?:(?:public|private|protected|static|inline|final)\s+)+[\w:<>\[\]*&]+\s+)`

var firstName = regexp.MustCompile(definesName + `(\w+)`)

// beforeAndAfter reads "change this" and "to that": two pieces of code that differ, and begin alike or have most words in common.
func beforeAndAfter(code []string) []Block {
	if len(code) != 2 || code[0] == code[1] {
		return nil
	}
	before, after := words(code[0]), words(code[1])
	kept := slices.DeleteFunc(slices.Clone(before), func(word string) bool { return !slices.Contains(after, word) })
	if len(kept) == 0 || before[0] != after[0] && 2*len(kept) <= len(before) {
		return nil
	}
	return []Block{{Search: code[0], Replace: code[1]}}
}

var (
	oldLabel = regexp.MustCompile(`(?i)^\s*(#|//)\s*(original|old|before|buggy|wrong|incorrect)( lines?| code| version| function)?:?\s*$`)
	newLabel = regexp.MustCompile(`(?i)^\s*(#|//)\s*(correct(ed)?|fixed|new|after)( lines?| code| version| function)?:?\s*$`)
)

// labelledHalves reads one piece of code that comments divide into the old lines and the new.
func labelledHalves(path string, body []string) (Block, bool) {
	body = trimBlank(body)
	i := slices.IndexFunc(body, newLabel.MatchString)
	if i < 0 || !oldLabel.MatchString(body[0]) || path != "" && isProse(path) {
		return Block{}, false
	}
	b := Block{Path: path, Search: joinLines(trimBlank(body[1:i])), Replace: joinLines(trimBlank(body[i+1:]))}
	return b, !blank(b.Search) && !blank(b.Replace)
}

// Place gives each block without a path the one file that holds its old lines, or else the namesake of its first
// definition: small models often send corrected code and nothing else. A path with too few or too many folders is
// mended in the same way. files yields paths and contents.
func Place(blocks []Block, exists func(path string) bool, files iter.Seq2[string, []byte]) error {
	for i := range blocks {
		b := &blocks[i]
		if creates := !b.Rewrite && blank(b.Search); b.Path != "" && (creates || b.CopyOf != "" || exists(b.Path)) {
			continue
		}
		switch clue, paths := holders(*b, files); {
		case len(paths) == 1:
			b.Path = paths[0]
		case len(paths) > 1:
			return malformed("", "Both "+paths[0]+" and "+paths[1]+" have "+quote(clue)+". Name the file that you mean.")
		case b.Path == "":
			return nowhere()
		}
	}
	return nil
}

// mayMean reports whether a block's path could stand for path. Without old lines, a longer path is a new file.
func (b Block) mayMean(path string) bool {
	return b.Path == "" || strings.HasSuffix(path, "/"+b.Path) ||
		!blank(b.Search) && (b.Path == examplePath || strings.HasSuffix(b.Path, "/"+path))
}

// holders returns up to two files that a block fits, and that its path may mean.
func holders(b Block, files iter.Seq2[string, []byte]) (clue string, paths []string) {
	// A file must contain the clue, and then pass the slower test that settles it.
	var holds func(content []byte) bool
	if search := trimBlank(splitLines(b.Search)); len(search) > 0 {
		clue = strings.TrimSpace(search[0])
		holds = func(content []byte) bool {
			return len(occurrences(splitLines(string(content)), search, strings.TrimSpace)) > 0
		}
	} else if name := firstName.FindStringSubmatch(b.Replace); name != nil {
		clue, holds = name[1], regexp.MustCompile(definesName+name[1]+`\b`).Match
	} else {
		return "", nil
	}
	for path, content := range files {
		if b.mayMean(path) && bytes.Contains(content, []byte(clue)) && holds(content) {
			if paths = append(paths, path); len(paths) == 2 {
				break
			}
		}
	}
	return clue, paths
}
