package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	hunkStart = regexp.MustCompile(`^@@ -\d+(,\d+)? \+(\d+)`)
	diffNoise = regexp.MustCompile(`^(diff |index [0-9a-f]|Index: |={60,}$|Only in .+: |\*\*\* (Begin Patch|End Patch|End of File))`)
	mailStart = regexp.MustCompile(`^(From|commit) [0-9a-f]{7,64}\b`)
	// gitVersion follows the "-- " that ends a mail from git format-patch.
	gitVersion = regexp.MustCompile(`^\d+\.\d+\.\d`)
)

func startsDiff(lines []string) bool {
	return len(lines) > 1 && (strings.HasPrefix(lines[0], gitHeader) || lines[0] == "*** Begin Patch" || isFileHeader(lines))
}

func isFileHeader(lines []string) bool {
	return len(lines) > 1 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ")
}

// diffReader turns hunks into blocks. The counts in a hunk's header are ignored: models get them wrong.
type diffReader struct {
	out  Parsed
	file fileChange
	// movedFrom has the present path of each file that a command will rename once the blocks are applied.
	movedFrom map[string]string
	hunk      hunk
}

type hunk struct {
	lines []string
	// line is where the header places the hunk, and inserts whether git says that there are no old lines.
	line    int
	inserts bool
}

// readDiff reads a unified diff in any of git's forms, or OpenAI's patch envelope, and says how many lines it took.
// In a fence all lines are the diff's; outside one, it ends where prose begins.
func readDiff(lines []string, path string, fenced bool) (_ Parsed, used int, _ *Refusal) {
	d := &diffReader{file: fileChange{path: path}, movedFrom: map[string]string{}}
	var refusal *Refusal
	for ; used < len(lines) && refusal == nil; used++ {
		line, rest := lines[used], lines[used:]
		switch match := patchFile.FindStringSubmatch(line); {
		case strings.HasPrefix(line, gitHeader):
			refusal, d.file = d.endFile(), gitFileChange(line)
		case isFileHeader(rest):
			if !d.file.inGitHeader {
				refusal, d.file = d.endFile(), fileChange{}
			}
			d.file.name(line, rest[1])
			used++
		case match != nil:
			refusal, d.file = d.endFile(), fileChange{path: strings.TrimSpace(match[2]), creates: match[1] == "Add", deletes: match[1] == "Delete"}
		case d.file.readHeader(line):
		case strings.HasPrefix(line, "@@"):
			refusal = d.startHunk(line)
		case diffNoise.MatchString(line):
		case mailStart.MatchString(line) || strings.TrimSpace(line) == "--" && len(rest) > 1 && gitVersion.MatchString(rest[1]):
			used += untilDiff(rest, fenced) - 1
		case used == 0 && !slices.ContainsFunc(lines[:untilDiff(lines, true)], diffLine.MatchString):
			used += untilDiff(lines, true) - 1
		case line == "" || strings.ContainsRune(` +-\`, rune(line[0])):
			d.hunk.lines = append(d.hunk.lines, line)
		case fenced || lostItsSign(rest):
			d.hunk.lines = append(d.hunk.lines, " "+line)
		default:
			lines = lines[:used]
			used--
		}
	}
	if refusal = cmp.Or(refusal, d.endFile()); refusal == nil && len(d.out.Blocks)+len(d.out.Commands) == 0 {
		refusal = malformed(d.file.path, "The diff changes no line.")
	}
	return d.out, used, refusal
}

// untilDiff counts the lines of a mail's signature, headers and message. After the last mail of a reply that has no
// fence, prose follows the signature.
func untilDiff(lines []string, fenced bool) int {
	for i := 1; i < len(lines); i++ {
		if startsDiff(lines[i:]) || strings.HasPrefix(lines[i], "@@") {
			return i
		}
		if !fenced && i > 1 && !blank(lines[i]) && !slices.ContainsFunc(lines[:i+1], mailStart.MatchString) {
			return i
		}
	}
	return len(lines)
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

func (d *diffReader) startHunk(header string) *Refusal {
	if d.file.inGitHeader = false; d.file.creates { // a new file is one block, however it is split
		return nil
	}
	refusal := d.endHunk()
	if start := hunkStart.FindStringSubmatch(header); start != nil {
		d.hunk.line, _ = strconv.Atoi(start[2])
		d.hunk.inserts = start[1] == ",0" && d.file.fromGit
	}
	// Git means by this an insertion at the top, and a model the whole of a file.
	d.file.creates = strings.HasPrefix(header, "@@ -0,0 ") && !d.file.fromGit
	return refusal
}

func (d *diffReader) endFile() *Refusal {
	refusal := d.endHunk()
	if f := d.file; f.copiedFrom != "" && !f.edited {
		d.out.Blocks = append(d.out.Blocks, Block{Path: f.path, CopyOf: f.copiedFrom})
	}
	commands, unfit := d.file.commands()
	if d.out.Commands = append(d.out.Commands, commands...); d.file.movedTo != "" {
		d.movedFrom[d.file.movedTo] = cmp.Or(d.movedFrom[d.file.path], d.file.path)
	}
	return cmp.Or(unfit, refusal)
}

func (d *diffReader) endHunk() *Refusal {
	h := d.hunk
	d.hunk = hunk{}
	before, after, ending := h.sides(d.file.creates)
	b := Block{Path: cmp.Or(d.movedFrom[d.file.path], d.file.path), CopyOf: d.file.copiedFrom, Search: joinLines(before), Replace: joinLines(after), Line: h.line, Ending: ending}
	switch {
	case d.file.deletes || slices.Equal(before, after) && ending == "" && !d.file.creates:
		return nil
	case b.Path == "":
		return malformed("", "The diff does not name its file.")
	case d.file.creates:
	case h.inserts && len(before) == 0:
		b.Insert = true
	case len(trimBlank(before)) == 0:
		return malformed(b.Path, "A hunk for "+b.Path+" has no unchanged line to place it by.")
	}
	d.out.Blocks, d.file.edited = append(d.out.Blocks, b), true
	return nil
}

// sides returns a hunk's old and new lines, and what its "\ No newline" marks do to the end of the file.
func (h hunk) sides(creates bool) (before, after []string, ending Ending) {
	lines := h.lines
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	unterminated := map[byte]bool{}
	sign := byte(' ')
	for _, line := range lines {
		if line = cmp.Or(line, " "); strings.HasPrefix(line, `\ `) {
			unterminated[sign] = true
			continue
		} else if line[0] == '\\' {
			line = " " + line
		}
		if sign = line[0]; sign != '+' && !creates {
			before = append(before, line[1:])
		}
		if sign != '-' {
			after = append(after, line[1:])
		}
	}
	if unterminated['+'] && !unterminated['-'] {
		ending = NoFinalNewline
	} else if unterminated['-'] && !unterminated['+'] {
		ending = FinalNewline
	}
	return before, after, ending
}
