// Package tidy picks out of a patch what its author only needed on the way: backups, logs, scratch scripts and prints.
// It only proposes. The proof then shows whether the fix does without them.
package tidy

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/code/index"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/verdict"
)

var (
	leftOver = regexp.MustCompile(`(?i)(\.(bak\d*|backup|orig|rej|old|save|sw[op]|tmp|log)|~)$|^(nohup\.out|a\.out)$`)
	// scratchName matches a name that says what its file was for.
	scratchName = regexp.MustCompile(`(?i)^_*(debug|repro(duce|duction)?|scratch|te?mp)([\d_.-])|[_.-](backup|bak|orig(inal)?|old|copy|debug|repro)\.\w+$`)
	dump        = regexp.MustCompile(`(?i)^out(put)?\.txt$|\.(out|diff|patch)$`)
)

// Files returns the new files that look like scratch, and that neither the rest of the patch nor the user names.
// Asked holds the issue and the test commands.
func Files(changes []lang.Change, sorted verdict.Patch, asked string) (scratch []string) {
	kept := slices.Clone(changes)
	for _, c := range changes {
		name := path.Base(c.Path)
		// A new script at the root belongs to no package. Tests and their settings are for the proof to judge.
		isLoose := path.Dir(c.Path) == "." && (languages.Of(name) != nil && !languages.HoldsTests(name) || dump.MatchString(name))
		isOwn := slices.Contains(sorted.Source, c.Path) || slices.Contains(sorted.Data, c.Path)
		if c.Before == nil && (leftOver.MatchString(name) || isOwn && (isLoose || scratchName.MatchString(name))) {
			scratch = append(scratch, c.Path)
			kept = slices.DeleteFunc(kept, func(other lang.Change) bool { return other.Path == c.Path })
		}
	}
	return slices.DeleteFunc(scratch, func(file string) bool {
		name := path.Base(file)
		if languages.Of(name) != nil {
			name = strings.TrimSuffix(name, path.Ext(name)) // as it is imported
		}
		mention := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(name) + `(\W|$)`)
		return strings.Contains(asked, path.Base(file)) || slices.ContainsFunc(kept, func(c lang.Change) bool {
			return len(mention.FindAll(c.After, -1)) > len(mention.FindAll(c.Before, -1))
		})
	})
}

// logs matches a call that is as likely meant for a program's users as for its author.
var logs = regexp.MustCompile(`(?i)\blog\w*\.|console\.(warn|error)|stderr|Fprint`)

// Prints returns the source files that have gained nothing but prints in some place, without those. A patch of nothing
// else is left as it is, and so is a file that printed before: there a print is part of the product.
func Prints(changes []lang.Change, sorted verdict.Patch) map[string][]byte {
	contents, changesMore := map[string][]byte{}, false
	for _, c := range changes {
		if c.Before == nil || c.After == nil || !slices.Contains(sorted.Source, c.Path) {
			continue
		}
		isPrint := func(line string) bool { return index.IsPrint(c.Path, line) && !logs.MatchString(line) }
		printed := slices.ContainsFunc(strings.Split(string(c.Before), "\n"), func(line string) bool { return isPrint(line) && strings.Contains(line, "(") })
		edits := udiff.Lines(string(c.Before), string(c.After))
		for i, edit := range edits {
			if !printed {
				edits[i].New = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(edit.New)), isPrint), "")
			}
			changesMore = changesMore || edits[i].New != "" || edit.End > edit.Start
		}
		if tidied, err := udiff.ApplyBytes(c.Before, edits); err == nil && !bytes.Equal(tidied, c.After) {
			contents[c.Path] = tidied
		}
	}
	if !changesMore {
		return nil
	}
	return contents
}
