package edit

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"hydranet/internal/text/shell"
)

const (
	gitHeader = "diff --git "
	noFile    = "/dev/null"
)

var (
	patchFile      = regexp.MustCompile(`^\*\*\* (Update|Add|Delete) File: (.+)`)
	extendedHeader = regexp.MustCompile(`^(rename from|rename to|copy from|copy to|new file mode|deleted file mode|old mode|new mode|` +
		`(?:dis)?similarity index|Binary files|GIT binary|\*\*\* Move to:) (.+)`)
	timestamp = regexp.MustCompile(`\t.*| +\d{4}-\d\d-\d\d \d\d:.*`)
)

// fileChange is what the headers of a diff say of one file.
type fileChange struct {
	// path is the file that the hunks apply to: for a rename the old one, and for a copy the new one.
	path, movedTo, copiedFrom string
	creates, deletes, binary  bool
	mode                      string
	// inGitHeader is set from a "diff --git" line to the file's "+++" line or its first hunk.
	inGitHeader     bool
	fromGit, edited bool
}

// gitFileChange reads a "diff --git" line. Its two paths may hold spaces, so it is split where they are the same.
func gitFileChange(line string) fileChange {
	pair := strings.TrimSpace(line[len(gitHeader):])
	for i := range pair {
		if pair[i] != ' ' {
			continue
		}
		if name, same := commonPath(unquotePath(pair[:i]), unquotePath(pair[i+1:])); same {
			return fileChange{path: name, fromGit: true, inGitHeader: true}
		}
	}
	return fileChange{fromGit: true, inGitHeader: true}
}

// commonPath returns the one path behind both sides of a header, whatever their prefixes: a/ and b/, i/ and w/, or none.
func commonPath(from, to string) (string, bool) {
	_, fromRest, _ := strings.Cut(from, "/")
	_, toRest, _ := strings.Cut(to, "/")
	if from == to {
		return to, true
	}
	return toRest, fromRest == toRest && toRest != ""
}

// unquotePath undoes git's quoting, which writes the bytes beyond ASCII in octal.
func unquotePath(name string) string {
	name = strings.TrimSpace(name)
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return strings.Trim(name, `"`)
}

// name reads a file's "---" and "+++" lines.
func (f *fileChange) name(fromLine, toLine string) {
	side := func(line string) string { return unquotePath(timestamp.ReplaceAllString(line[len("--- "):], "")) }
	from, to := side(fromLine), side(toLine)
	f.inGitHeader, f.creates, f.deletes = false, from == noFile, to == noFile
	switch name, same := commonPath(from, to); {
	case f.path != "":
	case f.deletes:
		f.path = strings.TrimPrefix(from, "a/")
	case same:
		f.path = name
	default:
		f.path = strings.TrimPrefix(to, "b/")
	}
}

// readHeader reports whether a line is one of git's extended headers, and takes note of it.
func (f *fileChange) readHeader(line string) bool {
	match := extendedHeader.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	switch value := unquotePath(match[2]); match[1] {
	case "rename from", "copy to":
		f.path = value
	case "rename to", "*** Move to:":
		f.movedTo = value
	case "copy from":
		f.copiedFrom = value
	case "new file mode":
		if f.creates = true; value != "100644" {
			f.mode = value
		}
	case "new mode":
		f.mode = value
	case "deleted file mode":
		f.deletes = true
	case "Binary files", "GIT binary":
		f.binary = true
	}
	return true
}

// commands do what no block can, after the blocks: delete a file, change its mode or rename it.
func (f fileChange) commands() (commands []string, _ *Refusal) {
	if !f.deletes && (f.binary || f.mode != "" && !strings.HasPrefix(f.mode, "100")) {
		return nil, refuse(NotText, f.path, "A diff cannot write a binary file, a link or a submodule, so nothing was applied. Make that change with a command.")
	}
	var refusal *Refusal
	word := func(name string) string {
		clean, err := CleanPath(name)
		if err != nil {
			refusal = cmp.Or(refusal, refuse(BadPath, name, "%s", err))
		}
		return shell.Quote(clean)
	}
	if f.deletes {
		commands = append(commands, "rm -- "+word(f.path))
	} else if f.mode != "" {
		commands = append(commands, map[bool]string{true: "chmod +x -- ", false: "chmod a-x -- "}[strings.HasPrefix(f.mode, "1007")]+word(f.path))
	}
	if f.movedTo != "" {
		move := "mv -- " + word(f.path) + " " + word(f.movedTo)
		if folder := path.Dir(f.movedTo); folder != "." {
			move = "mkdir -p -- " + word(folder) + " && " + move
		}
		commands = append(commands, move)
	}
	return commands, refusal
}
