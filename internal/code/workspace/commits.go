package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Result is a fix on its way to the user's repository.
type Result struct {
	Tree    string
	Message string
	// Time dates the commits, so that a repeated delivery makes the same ones.
	Time time.Time
	// LeftOut are untracked files of the checkout that no commit may hold.
	LeftOut []string
	// MayRestore allows a commit that puts the starting files back, where the starting commit is gone.
	MayRestore bool
}

// Commits are what a result branch holds.
type Commits struct {
	// Commit is the last of them, the fix, and Message its message.
	Commit, Message string
	// Start is the user's own commit that the branch begins at.
	Start string
	// Restored says that the starting commit is gone, and that a commit of the branch puts its files back.
	Restored bool
	// Uncommitted says that a commit of the branch has work from the checkout, and Untracked which untracked files.
	Uncommitted bool
	Untracked   []string
}

const uncommittedMessage = `Uncommitted work from the checkout

These changes were in the working tree when the run began, and the fix
was tested on top of them. They are not part of the fix.
`

// Commit writes a result's commits into the user's repository, and makes no branch: on the starting HEAD, any
// uncommitted work as a labelled commit, then the fix. It uses an index of its own, and touches neither theirs nor their files.
func (r *Repository) Commit(ctx context.Context, origin Origin, result Result) (made Commits, err error) {
	scratch, err := os.MkdirTemp(filepath.Join(r.dir, "tmp"), "deliver-*")
	if err != nil {
		return made, err
	}
	defer os.RemoveAll(scratch)
	g := git{dir: origin.Root, env: append(identity(result.Time), "GIT_INDEX_FILE="+filepath.Join(scratch, "index"))}.signingLikeUser(ctx, origin)
	start, restore, err := r.findStart(ctx, origin)
	if err != nil {
		return made, err
	} else if len(restore) > 0 && !result.MayRestore {
		return made, fmt.Errorf("%s no longer has %.12s: %w", origin.Root, origin.Head, ErrStartGone)
	}
	if _, err := g.run(ctx, "read-tree", start); err != nil {
		return made, err
	}
	base, err := r.commitChanges(ctx, g, start, restore, restoredMessage)
	if err != nil {
		return made, err
	}
	made.Start, made.Restored = start, base != start
	leftOut, untracked := setOf(result.LeftOut), setOf(origin.Untracked)
	var uncommitted []Change
	for _, name := range origin.Uncommitted {
		entry, err := r.Lookup(origin.Base.Tree, name)
		if err != nil {
			return made, err
		}
		if entry.IsDir() || leftOut[name] {
			entry = Entry{}
		}
		if uncommitted = append(uncommitted, Change{Path: name, After: entry}); untracked[name] && !leftOut[name] {
			made.Untracked = append(made.Untracked, name)
		}
	}
	tip, err := r.commitChanges(ctx, g, base, uncommitted, uncommittedMessage)
	if err != nil {
		return made, err
	}
	made.Uncommitted = tip != base
	fix, err := r.Changes(origin.Base.Tree, result.Tree)
	if err != nil {
		return made, err
	}
	made.Message = result.Message
	made.Commit, err = r.commitChanges(ctx, g, tip, slices.DeleteFunc(fix, func(c Change) bool { return leftOut[c.Path] }), result.Message)
	return made, err
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// commitChanges passes only the changed paths through the user's filters. With no net change it returns parent.
func (r *Repository) commitChanges(ctx context.Context, g git, parent string, changes []Change, message string) (string, error) {
	if len(changes) == 0 {
		return parent, nil
	}
	modes, err := recordedModes(ctx, g)
	if err != nil {
		return "", err
	}
	// Where git does not trust the executable bit, neither is the copy's to be believed.
	trusted, _ := g.line(ctx, "config", "--type=bool", "core.fileMode")
	var removed, written strings.Builder
	for _, change := range changes {
		if !change.After.Exists() {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", strings.Repeat("0", len(parent)), change.Path)
			continue
		}
		content, err := r.Content(change.After)
		if err != nil {
			return "", err
		}
		filters, mode := "--path="+change.Path, change.After.Mode
		if recorded, has := modes[change.Path]; change.After.IsLink() {
			filters = "--no-filters"
		} else if has && (change.Before.Mode == mode || trusted == "false" && !change.Before.Exists()) {
			mode = recorded
		}
		// git leaves CRLF alone in a file that was committed with it, which hash-object does not know.
		hashArgs := []string{"hash-object", "-w", "--stdin", filters}
		if endings, _ := g.line(ctx, "--literal-pathspecs", "ls-files", "--eol", "--", change.Path); keepsCRLF(endings) {
			hashArgs[3] = "--no-filters"
		}
		blob, err := g.with(content).line(ctx, hashArgs...)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&written, "%o %s\t%s\x00", uint32(mode), blob, change.Path)
	}
	if _, err := g.with([]byte(removed.String()+written.String())).run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := g.line(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	if before, _ := g.line(ctx, "rev-parse", parent+"^{tree}"); before == tree {
		return parent, nil
	}
	return g.commitTree(ctx, parent, tree, message)
}

// keepsCRLF reads a line of `git ls-files --eol`: only an explicit text attribute converts a committed CRLF.
func keepsCRLF(endings string) bool {
	info, _, _ := strings.Cut(endings, "\t")
	committed := strings.HasPrefix(info, "i/crlf") || strings.HasPrefix(info, "i/mixed")
	return committed && (!strings.Contains(info, "attr/text") || strings.Contains(info, "attr/text=auto"))
}

// recordedModes maps the regular files of the index to their modes.
func recordedModes(ctx context.Context, g git) (map[string]filemode.FileMode, error) {
	lines, err := g.list(ctx, "ls-files", "--stage", "-z")
	modes := map[string]filemode.FileMode{}
	for _, line := range lines {
		_, name, _ := strings.Cut(line, "\t")
		if mode, _ := filemode.New(line[:len("100644")]); mode == filemode.Regular || mode == filemode.Executable {
			modes[name] = mode
		}
	}
	return modes, err
}
