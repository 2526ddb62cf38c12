// Package tidy picks out of a patch what its author only needed on the way: backups, logs, scratch scripts and prints.
// It only proposes. The proof then shows whether the fix does without them.
package tidy

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/verdict"
)

var (
	leftOver = regexp.MustCompile(`(?i)(\.(bak\d*|backup|orig|rej|old|save|sw[op]|tmp)|~)$|^(nohup\.out|a\.out)$`)
	// dump matches what a command writes. Among tests, such a file is as likely to be what one expects.
	dump = regexp.MustCompile(`(?i)^out(put)?\.txt$|\.(out|log|diff|patch)$`)
	// scratchName matches a name that says what its file was for.
	scratchName = regexp.MustCompile(`(?i)^_*(debug|repro(duce|duction)?|scratch|te?mp)([\d_.-])|^(check|verify|validate|try)_(the_)?(fix|bug|issue)\b|[_.-](backup|bak|orig(inal)?|old|copy|debug|repro)\.\w+$`)
	// customary matches the files other than code that a project keeps in its root: its papers, lists and settings.
	customary = regexp.MustCompile(`^\.|^[^.]*$|(?i:^(readme|change(s|log)|history|news|release|upgrad|licen[sc]e|copying|notice|authors|contribut|` +
		`security|dockerfile))|\.(txt|toml|ya?ml|jsonc?|cfg|conf|ini|in|lock|mod|sum|work|xml|gradle|kts|properties|cmake|mk|typed)$`)
	report = regexp.MustCompile(`(?i)(out(put)?|results?|summary|report|notes)\.(txt|json|xml)$`)
	// foundByTools matches the names of code that a tool finds by itself, so that nothing needs to name it.
	foundByTools = regexp.MustCompile(`^(__(init|main)__|setup|conftest|noxfile|main|index|build)\.\w+$|\.config\.\w+$|^\.|\.d\.ts$|\.go$`)
)

// Files returns the new files that look like scratch, and that neither the rest of the patch nor the user names.
// Strays are further ones, all of tests outside the repository's usual places: one of them may be the fix's only test.
// Base lists the files before the patch, and asked holds the issue and the test commands.
func Files(changes []lang.Change, base []string, asked string) (scratch, strays []string) {
	layout := layoutOf(base)
	suspects := slices.DeleteFunc(slices.Clone(changes), func(c lang.Change) bool {
		return c.Before != nil || !layout.isScratch(c) && !layout.isStray(c.Path, changes)
	})
	kept := slices.DeleteFunc(slices.Clone(changes), func(c lang.Change) bool {
		return slices.ContainsFunc(suspects, func(s lang.Change) bool { return s.Path == c.Path })
	})
	// What a kept file names is kept too, and may name more.
	for {
		at := slices.IndexFunc(suspects, func(c lang.Change) bool { return layout.isNamed(c.Path, kept, asked) })
		if at < 0 {
			break
		}
		kept, suspects = append(kept, suspects[at]), slices.Delete(suspects, at, at+1)
	}
	for _, c := range suspects {
		if layout.isScratch(c) {
			scratch = append(scratch, c.Path)
		} else {
			strays = append(strays, c.Path)
		}
	}
	return scratch, strays
}

// layout is where a repository keeps its files.
type layout struct {
	files []string
	// top holds the names in the root.
	top map[string]bool
	// testsApart is set if there are tests, and none is in the root.
	testsApart bool
}

func layoutOf(files []string) layout {
	l := layout{files: files, top: map[string]bool{}, testsApart: slices.ContainsFunc(files, languages.HoldsTests)}
	for _, name := range files {
		top, _, below := strings.Cut(name, "/")
		l.top[top], l.testsApart = true, l.testsApart && (below || !languages.HoldsTests(name))
	}
	return l
}

// newFolder returns the folder of the root that holds a file, unless the base has that folder.
func (l layout) newFolder(name string) string {
	if top, _, below := strings.Cut(name, "/"); below && !l.top[top] {
		return top
	}
	return ""
}

func (l layout) isScratch(c lang.Change) bool {
	name, inRoot := path.Base(c.Path), path.Dir(c.Path) == "."
	switch {
	case leftOver.MatchString(name):
		return true
	case verdict.IsTest(c.Path):
		return false
	case dump.MatchString(name):
		return inRoot || path.Ext(name) == ".log" || slices.Contains(l.files, strings.TrimSuffix(c.Path, path.Ext(name)))
	case languages.Of(name) == nil:
		return inRoot && (!customary.MatchString(name) || report.MatchString(name) || bytes.IndexByte(c.After, 0) >= 0 || scratchName.MatchString(name))
	default:
		return scratchName.MatchString(name) || inRoot && !foundByTools.MatchString(name) // a script there belongs to no package
	}
}

// isStray is true of a test in the root, of a scratch script at the top of the tests, and of code in a new folder of the
// root that holds no test, such as a throwaway app.
func (l layout) isStray(name string, changes []lang.Change) bool {
	folder := l.newFolder(name)
	if strings.Count(name, "/") == 1 && languages.Of(name) != nil && scratchName.MatchString(path.Base(name)) && !languages.HoldsTests(name) {
		return true
	} else if folder == "" {
		return l.testsApart && path.Dir(name) == "." && languages.HoldsTests(name) && !foundByTools.MatchString(name)
	}
	return !verdict.IsTest(name) && !slices.ContainsFunc(changes, func(c lang.Change) bool {
		return lang.Below(c.Path, folder) && (languages.Of(c.Path) == nil || languages.HoldsTests(c.Path))
	})
}

func (l layout) isNamed(file string, kept []lang.Change, asked string) bool {
	name := path.Base(file)
	if folder := l.newFolder(file); folder != "" && !leftOver.MatchString(name) {
		name = folder
	}
	if mentions(name).MatchString(asked) && (name == path.Base(file) || strings.Contains(asked, name+"/")) {
		return true
	}
	if languages.Of(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name)) // as it is imported
	}
	mention := mentions(name)
	return slices.ContainsFunc(kept, func(c lang.Change) bool {
		return len(mention.FindAll(c.After, -1)) > len(mention.FindAll(c.Before, -1))
	})
}

func mentions(name string) *regexp.Regexp {
	return regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(name) + `(\W|$)`)
}
