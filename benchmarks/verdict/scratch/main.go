// Command scratch lists what hydra would try to leave out of real patches: of other agents', and of maintainers'.
//
//	go run ./benchmarks/verdict/scratch CLONES SWEBENCH-LITE.jsonl AGENT-PATCHES.jsonl.gz
//
// CLONES holds the tasks' repositories, one or two levels down. No test runs, so these are proposals without their proof.
package main

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hydranet/benchmarks/jsonl"
	"hydranet/internal/lang"
	"hydranet/internal/proof/tidy"
)

// row has the fields of both files.
type row struct {
	Task      string `json:"instance_id"`
	ID        string `json:"id"`
	Repo      string `json:"repo"`
	Base      string `json:"base_commit"`
	Patch     string `json:"patch"`
	TestPatch string `json:"test_patch"`
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: scratch CLONES SWEBENCH-LITE.jsonl AGENT-PATCHES.jsonl.gz")
	}
	for _, name := range os.Args[2:] {
		rows, err := jsonl.Read[row](name)
		if err != nil {
			log.Fatalf("cannot read %s: %v", name, err)
		}
		applied, tidied := 0, 0
		for _, r := range rows {
			id := cmp.Or(r.ID, r.Task)
			base, changes, err := apply(os.Args[1], r)
			if err != nil {
				fmt.Printf("  %s is not counted: %v\n", id, err)
				continue
			}
			scratch, strays := tidy.Files(changes, base, "")
			files := append(scratch, strays...)
			kept := slices.DeleteFunc(changes, func(c lang.Change) bool { return slices.Contains(files, c.Path) })
			prints := slices.Sorted(maps.Keys(tidy.Prints(kept)))
			if applied++; len(files)+len(prints) > 0 {
				tidied++
				fmt.Printf("  %s: files %v, prints in %v\n", id, files, prints)
			}
		}
		fmt.Printf("%s: %d of %d\n", filepath.Base(name), tidied, applied)
	}
}

// binary matches a new file of which a patch has only the name.
var binary = regexp.MustCompile(`(?m)^diff --git .*\nnew file mode .*\nindex .*\nBinary files /dev/null and b/(.*) differ\n`)

// apply returns the files of a row's base, and its changes. It writes nothing to the clone.
func apply(clones string, r row) (base []string, changes []lang.Change, err error) {
	scratch, err := os.MkdirTemp("", "scratch-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	var clone string
	var env []string
	git := func(input string, args ...string) []byte {
		cmd := exec.Command("git", append([]string{"-C", clone}, args...)...)
		cmd.Env, cmd.Stdin = append(os.Environ(), env...), strings.NewReader(input)
		out, failed := cmd.Output()
		if failed != nil && err == nil {
			err = fmt.Errorf("git %s: %w", args[0], failed)
		}
		return append([]byte{}, out...)
	}
	list := func(args ...string) []string {
		return strings.Split(string(bytes.TrimSuffix(git("", args...), []byte{0})), "\x00")
	}
	named := filepath.Join(clones, "*"+filepath.Base(r.Repo))
	direct, _ := filepath.Glob(named)
	nested, _ := filepath.Glob(filepath.Join(named, "*"))
	err = fmt.Errorf("there is no clone at %s", named)
	for _, clone = range append(direct, nested...) {
		if err = nil; len(git("", "rev-parse", "--verify", r.Base+"^{tree}")) > 0 && err == nil {
			break
		}
	}
	if err != nil {
		return nil, nil, err
	}
	objects := bytes.TrimSpace(git("", "rev-parse", "--path-format=absolute", "--git-path", "objects"))
	env = []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), "GIT_OBJECT_DIRECTORY=" + scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + string(objects)}
	git("", "read-tree", r.Base)
	base = list("ls-files", "-z")
	for _, patch := range []string{r.Patch, r.TestPatch} {
		for _, match := range binary.FindAllStringSubmatch(patch, -1) {
			changes = append(changes, lang.Change{Path: match[1], After: []byte{0}})
		}
		git(binary.ReplaceAllString(patch, ""), "apply", "--cached", "--allow-empty")
	}
	for pair := range slices.Chunk(list("diff-index", "--cached", "-z", "--name-status", r.Base), 2) {
		if len(pair) < 2 {
			break
		}
		c := lang.Change{Path: pair[1]}
		if pair[0] != "A" {
			c.Before = git("", "cat-file", "blob", r.Base+":"+c.Path)
		}
		if pair[0] != "D" {
			c.After = git("", "cat-file", "blob", ":"+c.Path)
		}
		changes = append(changes, c)
	}
	return base, changes, err
}
