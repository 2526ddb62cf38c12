package environment

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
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

var word = regexp.MustCompile(`[\pL\pN_+@][\pL\pN_.+@-]*|\.[\pL\pN_.+@-]+`)

// fingerprint changes when a set-up that read r would see something else in the tree.
//
// Asking whether a file exists, or for a variable's value, opens nothing. So a path or one of the user's variables
// counts too if its name is a word of the scripts or of a file that was read.
func (r reads) fingerprint(tree fs.FS, scripts string, variables []string) string {
	opened, listed, words := setOf(r.Files), setOf(r.Folders), setOf(word.FindAllString(scripts, -1))
	sum := sha256.New()
	var entries []string
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".git/index": // it holds the times of this copy
		case name == ".git/objects":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink: // only a link's target is ever opened
			target, _ := fs.ReadLink(tree, name)
			fmt.Fprintf(sum, "link %q %q\n", name, target)
		case entry.Type().IsRegular() && (r.All || opened[name]):
			if text := hashFile(sum, tree, name); !r.All {
				for _, w := range word.FindAllString(text, -1) {
					words[w] = true
				}
			}
		default:
			entries = append(entries, name)
		}
		return nil
	})
	usedGit := slices.ContainsFunc(r.Files, func(name string) bool { return strings.HasPrefix(name, ".git/") })
	for _, name := range entries {
		counts := listed[path.Dir(name)] || words[path.Base(name)] || opened[".git/index"]
		if strings.HasPrefix(name, ".git/") {
			counts = usedGit
		}
		if counts {
			fmt.Fprintf(sum, "entry %q\n", name)
		}
	}
	for _, pair := range variables {
		if name, _, _ := strings.Cut(pair, "="); r.All || words[name] {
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
	var r reads
	r.All = !complete || !files[proofFile]
	delete(files, proofFile)
	for name := range files {
		r.All, r.Files = r.All || strings.HasPrefix(name, ".git/objects/"), append(r.Files, name)
	}
	for name := range folders {
		r.Folders = append(r.Folders, name)
	}
	if r.All {
		return reads{All: true}
	}
	slices.Sort(r.Files)
	slices.Sort(r.Folders)
	return r
}
