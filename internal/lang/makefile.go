package lang

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var fileName = regexp.MustCompile(`[\w@./-]+`)

var makeTestTarget = regexp.MustCompile(`(?m)^test\s*:([^=]|$)`)

// MakeSuite returns "make test" if a folder's Makefile has that target, and otherwise "".
func (t Tree) MakeSuite(dir string) string {
	if makeTestTarget.MatchString(t.makefile(dir)) {
		return "make test"
	}
	return ""
}

func (t Tree) makefile(dir string) string {
	return t.Read(path.Join(dir, "GNUmakefile")) + t.Read(path.Join(dir, "Makefile")) + t.Read(path.Join(dir, "makefile"))
}

var makeRule = regexp.MustCompile(`(?m)^([^\s:=#][^:=\n]*):([^=\n].*)?((?:\n\t.*)*)`)

// Called returns the text of all that the test commands run, as far as reading shows it: the user's commands and
// the suites, with the shell scripts and the rules of a Makefile that they name.
func (s Site) Called() string {
	commands := slices.Clone(s.Commands)
	dirs := []string{".", s.Tree.Main}
	for _, p := range s.Projects {
		commands, dirs = append(commands, p.Suite), append(dirs, p.Dir)
	}
	given := strings.Join(commands, "\n")
	text, words := given, fileName.FindAllString(given, -1)
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, word := range words {
			if name := path.Join(dir, word); s.Tree.Has(name) && (path.Ext(name) == ".sh" || path.Ext(name) == "") {
				text += "\n" + s.Tree.Read(name)
			}
		}
		if slices.Contains(words, "make") {
			text += recipes(s.Tree.makefile(dir), words)
		}
	}
	return text
}

// recipes returns the commands of some targets of a Makefile and of their prerequisites, with the variables they use.
func recipes(makefile string, targets []string) (text string) {
	rules := makeRule.FindAllStringSubmatch(makefile, -1)
	targets = slices.Clone(targets)
	for i := 0; i < len(targets); i++ {
		for j, rule := range rules {
			if rule != nil && slices.Contains(strings.Fields(rule[1]), targets[i]) {
				text, targets, rules[j] = text+rule[3], append(targets, strings.Fields(rule[2])...), nil
			}
		}
	}
	for _, use := range regexp.MustCompile(`\$[({](\w+)[)}]`).FindAllStringSubmatch(text, -1) {
		text += "\n" + FirstGroup(`(?m)^`+use[1]+`\s*[:?]*=(.*)`, makefile)
	}
	return text
}

// CallsProgram reports whether a script holds a program's name as a word of its own.
func CallsProgram(script, program string) bool {
	return regexp.MustCompile(`(^|[\s;&|(@"'/])` + regexp.QuoteMeta(program) + `($|[\s;&|)"'])`).MatchString(script)
}
