package environment

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// reads is what a set-up was seen to open in the workspace.
type reads struct {
	Files   []string `json:"files,omitempty"`
	Folders []string `json:"folders,omitempty"`
	// All is set where it could not be watched, or read git's objects, which hold every file.
	All bool `json:"all,omitempty"`
}

// maxScript is the size above which a file is taken for data, such as a lock file, whose words lead to nothing.
const maxScript = 64 << 10

var (
	word = regexp.MustCompile(`[\pL\pN_+@][\pL\pN_.+@-]*|\.[\pL\pN_.+@-]+`)
	// These match the fixed parts of a path that a script puts together: its folder, and its extension.
	folderOfPath    = regexp.MustCompile(`([\pL\pN_.+@-]+)(?:/["']?\s*[$%{+*]|["']\)?\s*[,/+]\s*[\pL_])`)
	extensionOfPath = regexp.MustCompile(`(?:\$\w+|\}|%s|\+\s*["'])"?(\.\w+)`)
	// listsVariables matches a command that reads all variables, and not one by its name.
	listsVariables = regexp.MustCompile(`(?m)\b(?:env|printenv|set|export -p)\s*(?:[|>]|$)|\b(?:environ|process\.env)(?:\.(?:items|keys|copy)\b|\s*[):])`)
)

// mentions are what a set-up may have asked about without opening it: whether a path exists, or a variable's value.
type mentions struct {
	words, folders, extensions map[string]bool
	allVariables               bool
}

func (m *mentions) add(text string) {
	for _, w := range word.FindAllString(text, -1) {
		m.words[w] = true
	}
	for _, match := range folderOfPath.FindAllStringSubmatch(text, -1) {
		m.folders[match[1]] = true
	}
	for _, match := range extensionOfPath.FindAllStringSubmatch(text, -1) {
		m.extensions[match[1]] = true
	}
	m.allVariables = m.allVariables || listsVariables.MatchString(text)
}

func (m *mentions) hasPath(name string) bool {
	dir := path.Dir(name)
	return m.words[path.Base(name)] || m.folders[path.Base(dir)] || m.extensions[path.Ext(name)] && (dir == "." || m.words[path.Base(dir)])
}

// fingerprint changes when a set-up that read r would see something else in the tree. What its scripts, or the files
// that it read, mention counts too.
func (r reads) fingerprint(tree fs.FS, scripts string, variables []string) string {
	opened, listed := setOf(r.Files), setOf(r.Folders)
	mentioned := &mentions{setOf(nil), setOf(nil), setOf(nil), r.All}
	mentioned.add(scripts)
	sum := sha256.New()
	var entries []string
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == "." || name == ".git/index": // the index holds the times of this copy
		case name == ".git/objects":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink: // only a link's target is ever opened
			target, _ := fs.ReadLink(tree, name)
			fmt.Fprintf(sum, "link %q %q\n", name, target)
		case entry.Type().IsRegular() && (r.All || opened[name]):
			if text := hashFile(sum, tree, name); !r.All {
				mentioned.add(text)
			}
		default:
			entries = append(entries, name)
		}
		return nil
	})
	usedGit := slices.ContainsFunc(r.Files, func(name string) bool { return strings.HasPrefix(name, ".git/") })
	for _, name := range entries {
		counts := listed[path.Dir(name)] || mentioned.hasPath(name) || opened[".git/index"]
		if strings.HasPrefix(name, ".git/") {
			counts = usedGit
		}
		if !counts {
			continue
		}
		if info, err := fs.Stat(tree, name); err == nil {
			fmt.Fprintf(sum, "entry %q %t %t\n", name, info.IsDir(), info.Mode()&0o100 != 0)
		}
	}
	for _, pair := range variables {
		if name, _, _ := strings.Cut(pair, "="); mentioned.allVariables || mentioned.words[name] {
			fmt.Fprintf(sum, "variable %q\n", pair)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))[:24]
}

// hashFile adds a file to a sum, and returns its text if that is no longer than maxScript.
func hashFile(sum io.Writer, tree fs.FS, name string) string {
	file, err := tree.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	fmt.Fprintf(sum, "file %q %d %t\n", name, info.Size(), info.Mode()&0o100 != 0)
	var text strings.Builder
	if info.Size() <= maxScript {
		sum = io.MultiWriter(sum, &text)
	}
	_, _ = io.Copy(sum, file)
	return text.String()
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// proofFile is opened by every set-up. An engine in a virtual machine reports no opening, and this shows that.
const proofFile = ".hydra-watched"

// concludeReads turns the paths that were seen to be opened into reads. Complete is false if some may be missing.
func concludeReads(files, folders map[string]bool, complete bool) reads {
	complete = complete && files[proofFile]
	delete(files, proofFile)
	r := reads{Files: slices.Sorted(maps.Keys(files)), Folders: slices.Sorted(maps.Keys(folders))}
	if !complete || slices.ContainsFunc(r.Files, func(name string) bool { return strings.HasPrefix(name, ".git/objects/") }) {
		return reads{All: true}
	}
	return r
}
