package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	hunkStart  = regexp.MustCompile(`^@@ -\d+(?:,\d+)? \+(\d+)`)
	diffNoise  = regexp.MustCompile(`^(diff |index [0-9a-f]|new file mode |\\ No newline|\*\*\* (Begin Patch|End Patch|End of File))`)
	patchFile  = regexp.MustCompile(`^\*\*\* (Update|Add) File: (.+)`)
	fileChange = regexp.MustCompile(`^(rename from |copy from |deleted file mode |old mode |\+\+\+ /dev/null|\*\*\* (Delete File|Move to):)`)
)

func startsDiff(lines []string) bool {
	return len(lines) > 1 && (strings.HasPrefix(lines[0], "diff --git ") || lines[0] == "*** Begin Patch" || isFileHeader(lines))
}

func isFileHeader(lines []string) bool {
	return len(lines) > 1 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ")
}

// diffReader turns hunks into blocks. The counts in a hunk's header are ignored: models get them wrong.
type diffReader struct {
	blocks  []Block
	path    string
	creates bool
	line    int
	hunk    []string
}

// readDiff reads a unified diff, or OpenAI's patch envelope, and says how many lines it took.
// In a fence all lines are the diff's; outside one, it ends where prose begins.
func readDiff(lines []string, path string, fenced bool) (_ []Block, used int, _ *Refusal) {
	d := &diffReader{path: path}
	var refusal *Refusal
	for ; used < len(lines) && refusal == nil; used++ {
		line := lines[used]
		if fileChange.MatchString(line) || isFileHeader(lines[used:]) && fileChange.MatchString(lines[used+1]) {
			return nil, 0, refuse(Malformed, d.path, "A diff cannot delete or rename a file or change its mode, so nothing was applied. Run rm, mv or chmod as a command.")
		}
		switch match := patchFile.FindStringSubmatch(line); {
		case isFileHeader(lines[used:]):
			refusal = d.flush()
			used++
			d.path, d.creates = headerPath(line, lines[used]), strings.HasPrefix(line, "--- /dev/null")
		case match != nil:
			refusal = d.flush()
			d.path, d.creates = strings.TrimSpace(match[2]), match[1] == "Add"
		case strings.HasPrefix(line, "@@") && d.creates: // a new file is one block, however it is split
		case strings.HasPrefix(line, "@@"):
			refusal = d.flush()
			if start := hunkStart.FindStringSubmatch(line); start != nil {
				d.line, _ = strconv.Atoi(start[1])
			}
			d.creates = strings.HasPrefix(line, "@@ -0,0 ")
		case diffNoise.MatchString(line):
		case line == "" || strings.ContainsRune(" +-", rune(line[0])):
			d.hunk = append(d.hunk, line)
		case fenced || lostItsSign(lines[used:]):
			d.hunk = append(d.hunk, " "+line)
		default:
			lines = lines[:used]
			used--
		}
	}
	if refusal = cmp.Or(refusal, d.flush()); refusal == nil && len(d.blocks) == 0 {
		refusal = malformed(d.path, "The diff changes no line.")
	}
	return d.blocks, used, refusal
}

// lostItsSign reports whether more changes follow a line that has no sign, before any break.
func lostItsSign(lines []string) bool {
	end := slices.IndexFunc(lines, func(line string) bool { return blank(line) || fenceLine.MatchString(line) })
	if end < 0 {
		end = len(lines)
	}
	return slices.ContainsFunc(lines[:end], func(line string) bool {
		return diffLine.MatchString(line) && !strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "-  ") // not a bullet
	})
}

func headerPath(from, to string) string {
	path, _, _ := strings.Cut(to[len("+++ "):], "\t")
	path = strings.Trim(path, `" `)
	if strings.HasPrefix(from, "--- b/") { // a folder that is really named b
		return path
	}
	return strings.TrimPrefix(path, "b/")
}

func (d *diffReader) flush() *Refusal {
	hunk, line := d.hunk, d.line
	d.hunk, d.line = nil, 0
	for len(hunk) > 0 && hunk[len(hunk)-1] == "" {
		hunk = hunk[:len(hunk)-1]
	}
	var before, after []string
	for _, l := range hunk {
		l = cmp.Or(l, " ")
		if l[0] != '+' && !d.creates {
			before = append(before, l[1:])
		}
		if l[0] != '-' {
			after = append(after, l[1:])
		}
	}
	switch {
	case slices.Equal(before, after):
		return nil
	case d.path == "":
		return malformed("", "The diff does not name its file.")
	case len(trimBlank(before)) == 0 && !d.creates:
		return malformed(d.path, "A hunk for "+d.path+" has no unchanged line to place it by.")
	}
	d.blocks = append(d.blocks, Block{Path: d.path, Search: joinLines(before), Replace: joinLines(after), Line: line})
	return nil
}
