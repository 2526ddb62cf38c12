package edit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// target is a file under edit. Later blocks see what earlier ones did.
type target struct {
	path     string
	original []byte
	existed  bool
	doc      *document
}

// Applied is what a reply's blocks come to.
type Applied struct {
	// Contents has the new content of each file that changed, by cleaned path.
	Contents map[string][]byte
	// Doubts tell the model of syntax that may be wrong.
	Doubts []string
}

// Apply works out the files that the blocks change. If any block
// fails, it changes none: the error is a *Refusal, unless it came from read or ctx.
func Apply(ctx context.Context, blocks []Block, read func(path string) (content []byte, exists bool, err error)) (_ Applied, err error) {
	defer func() {
		if refusal, ok := errors.AsType[*Refusal](err); ok && len(blocks) > 1 && refusal.Reason != NoChange {
			refusal.Message += fmt.Sprintf("\nNone of the %d edits was applied. Correct that one, and send them all.", len(blocks))
		}
	}()
	targets, err := editAll(ctx, blocks, read)
	if err != nil {
		return Applied{}, err
	}
	applied := Applied{Contents: map[string][]byte{}}
	for _, t := range targets {
		content := t.doc.bytes()
		if t.existed && bytes.Equal(content, t.original) {
			continue
		}
		// Only the end state must parse: one block may open what the next one closes.
		if doubt, err := checkSyntax(ctx, t.path, t.original, content); err != nil {
			return Applied{}, err
		} else if doubt != "" {
			applied.Doubts = append(applied.Doubts, doubt)
		}
		applied.Contents[t.path] = content
	}
	if len(targets) > 0 && len(applied.Contents) == 0 {
		return Applied{}, refuse(NoChange, targets[0].path, "The edit changes nothing: %s reads that way already. Only if the tests have passed are you done: then reply without code. Otherwise the cause is in another line: find it and change it.", targets[0].path)
	}
	return applied, nil
}

func editAll(ctx context.Context, blocks []Block, read func(string) ([]byte, bool, error)) ([]*target, error) {
	byPath := map[string]*target{}
	var targets []*target
	for _, b := range blocks {
		var err error
		if b.Path, err = CleanPath(b.Path); err != nil {
			return nil, err
		}
		t := byPath[b.Path]
		if t == nil {
			if t, err = openTarget(b, targets, read); err != nil {
				return nil, err
			}
			byPath[b.Path], targets = t, append(targets, t)
		}
		if err := t.edit(ctx, b); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func openTarget(b Block, others []*target, read func(string) ([]byte, bool, error)) (*target, error) {
	for _, other := range others {
		if strings.HasPrefix(b.Path, other.path+"/") || strings.HasPrefix(other.path, b.Path+"/") {
			return nil, refuse(BadPath, b.Path, "%s and %s cannot both be files. Correct one of the paths.", b.Path, other.path)
		}
	}
	source, err := CleanPath(cmp.Or(b.CopyOf, b.Path))
	if err != nil {
		return nil, err
	}
	if source != b.Path {
		if _, taken, err := read(b.Path); err != nil {
			return nil, err
		} else if taken {
			return nil, refuse(Exists, b.Path, "%s exists already, so it cannot be made as a copy. Edit it instead.", b.Path)
		}
	}
	content, exists, err := read(source)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", source, err)
	case !exists && (!blank(b.Search) || b.CopyOf != "" || b.Insert && b.Line > 1):
		return nil, refuse(NoFile, b.Path, "There is no file %s. Check the path from the root of the repository or, to create the file, leave SEARCH empty.", source)
	case bytes.Count(content, []byte{0})*100 > len(content): // one NUL in a string is still source code
		return nil, refuse(NotText, b.Path, "%s is binary or UTF-16, so it cannot be edited as text. Change it with a command.", b.Path)
	}
	return &target{path: b.Path, original: content, existed: exists && source == b.Path, doc: newDocument(content)}, nil
}

func (t *target) edit(ctx context.Context, b Block) error {
	b.Search, b.Replace = strings.TrimPrefix(b.Search, byteOrderMark), strings.TrimPrefix(b.Replace, byteOrderMark)
	if !utf8.Valid(t.original) && strings.ContainsFunc(b.Replace, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return refuse(NotText, t.path, "%s is not UTF-8, so only ASCII can be written to it. Leave lines with other characters out of the edit, or use escapes.", t.path)
	}
	file := t.doc.texts()
	changes, err := plan(ctx, file, b)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if refusal := checkElision(t.path, file[c.start:c.end], c.lines); refusal != nil {
			return refusal
		}
		t.doc.splice(c)
	}
	if b.Ending != "" {
		t.doc.unterminated = b.Ending == NoFinalNewline
	}
	return nil
}

// plan returns the changes that a block asks for, last line first, so that none moves the next.
func plan(ctx context.Context, file []string, b Block) ([]change, error) {
	switch {
	case !blank(b.Search):
		c, refusal := locate(file, b)
		if refusal != nil {
			return nil, refusal
		}
		return []change{c}, nil
	case b.CopyOf != "" && b.Replace == "":
		return nil, nil
	case b.Insert && b.Line > len(file)+1:
		return nil, refuse(NoMatch, b.Path, "%s has no line %d. Give the hunk some unchanged lines to place it by.", b.Path, b.Line-1)
	case b.Insert && b.Line > 0:
		return []change{{b.Line - 1, b.Line - 1, splitLines(b.Replace)}}, nil
	case len(trimBlank(file)) == 0:
		return []change{{0, len(file), splitLines(b.Replace)}}, nil
	}
	return planRewrite(ctx, b, file)
}
