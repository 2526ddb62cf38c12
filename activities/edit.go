package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"hydranet/internal/code/index"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/edit"
)

// edit goes from tree to tree without a working folder, so its files change all together or not at all.
func (s *changeSteps) edit(ctx context.Context, _ string, in contract.ActInput) (contract.ActResult, error) {
	blocks, err := s.blocks(in.Action)
	if err != nil {
		return contract.ActResult{}, err
	}
	tree, applied, err := s.apply(ctx, in.Tree, blocks)
	if refusal := (*edit.Refusal)(nil); errors.As(err, &refusal) {
		output, err := s.keep(refusal.Error())
		return contract.ActResult{Tree: in.Tree, Summary: conversation.OneLine(s.redact("refused: " + refusal.Error())), Output: output, ExitCode: 1, Refused: true}, err
	} else if err != nil {
		return contract.ActResult{}, err
	}
	edited := "Edited " + strings.Join(slices.Sorted(maps.Keys(applied.Contents)), ", ") + "."
	output, err := s.keep(strings.Join(slices.Insert(applied.Doubts, 0, edited), "\n"))
	return contract.ActResult{Tree: tree, Summary: "applied", Output: output}, err
}

// apply returns the tree with the edits, or an *edit.Refusal.
func (s *changeSteps) apply(ctx context.Context, tree string, blocks []edit.Block) (_ string, applied edit.Applied, err error) {
	exists := func(name string) bool {
		entry, _ := s.repo.Lookup(tree, name)
		return entry.Exists()
	}
	if err = edit.Place(blocks, exists, s.sourceFiles(tree)); err == nil {
		applied, err = edit.Apply(ctx, blocks, func(name string) ([]byte, bool, error) { return s.editable(tree, name) })
	}
	for name := range applied.Contents {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, isFile := applied.Contents[dir]; isFile {
				err = &edit.Refusal{Reason: edit.BadPath, Path: dir, Message: dir + " cannot be both a file and a folder."}
			}
		}
	}
	if err == nil {
		tree, err = s.repo.WithContents(tree, applied.Contents)
	}
	return tree, applied, err
}

func (s *changeSteps) blocks(action contract.Action) ([]edit.Block, error) {
	var blocks []edit.Block
	argument, err := s.run.Text(action.Argument)
	if err == nil {
		argument, err = s.withoutSecrets(argument)
	}
	if err == nil {
		err = json.Unmarshal([]byte(argument), &blocks)
	}
	return blocks, err
}

// sourceFiles yields the code of a tree. A file that cannot be read defines nothing.
func (s *changeSteps) sourceFiles(tree string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		files, _ := s.repo.Files(tree)
		for _, file := range files {
			if index.DialectOf(file.Path) == nil {
				continue
			}
			if content, _ := s.repo.Content(file.Entry); !yield(file.Path, content) {
				return
			}
		}
	}
}

// editable reads a file for an edit, and refuses the paths that a patch cannot hold.
func (s *changeSteps) editable(tree, name string) ([]byte, bool, error) {
	refuse := func(format string, args ...any) ([]byte, bool, error) {
		return nil, false, &edit.Refusal{Reason: edit.BadPath, Path: name, Message: fmt.Sprintf(format, args...)}
	}
	entry, err := s.repo.Lookup(tree, name)
	switch {
	case err != nil:
		return nil, false, err
	case s.manifest.Origin.InSubmodule(name):
		return refuse("%s is in a submodule, which cannot be changed. Fix the bug in this repository's own code.", name)
	case s.manifest.Origin.OutsideSlice(name):
		return refuse("%s is outside %s, which this run is limited to. Put your change there.", name, strings.Join(s.settings.Paths, ", "))
	case s.executor.Rules.InLayer(name), workspace.Within(name, s.manifest.Layer):
		return refuse("%s is an installed dependency, which cannot be changed. Fix the bug in this repository's own code.", name)
	case entry.IsDir():
		return refuse("%s is a folder. Name a file in it.", name)
	case entry.IsLink():
		target, _ := s.repo.Content(entry)
		return refuse("%s is a symbolic link to %s. Edit that file instead.", name, target)
	case slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > 255 }):
		return refuse("That is too long for a file's name.")
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if above, _ := s.repo.Lookup(tree, dir); above.Exists() && !above.IsDir() {
			return refuse("%s is a file or a link, not a folder. Use the file's real path.", dir)
		}
	}
	content, err := s.repo.Content(entry)
	return content, entry.Exists(), err
}
