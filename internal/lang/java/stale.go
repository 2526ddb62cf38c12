package java

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

// Maven keeps the classes of a source that is gone, and those into which a changed constant was compiled. So before a
// test run, a module loses its output if any of its files is newer than its stamp, or if a module that it needs did.
const stamp = "target/.hydra-built"

// markBuilt returns the commands that stamp each module of a project, and drop the reports of the run that built them.
func markBuilt(t lang.Tree, root string) (script string) {
	for _, dir := range modules(t, root) {
		at := shell.Word(path.Join(contract.Workspace, dir))
		script += fmt.Sprintf("mkdir -p %[1]s/target && rm -rf %[1]s/target/surefire-reports && : >%[1]s/%s\n", at, stamp)
	}
	return script
}

// dropStaleClasses returns the script that removes the output of a project's changed modules.
func dropStaleClasses(t lang.Tree, root string) string {
	dirs, needers := modules(t, root), map[string][]string{}
	for _, dir := range dirs {
		names := "<artifactId>" + readPOM(t, dir).Artifact + "<"
		needers[dir] = slices.DeleteFunc(slices.Clone(dirs), func(other string) bool { return other == dir || !strings.Contains(buildText(t, other), names) })
	}
	script := "stale=\n"
	for _, dir := range dirs {
		affected, prune := []string{dir}, ""
		for i := 0; i < len(affected); i++ {
			affected = append(affected, slices.DeleteFunc(slices.Clone(needers[affected[i]]), func(other string) bool { return slices.Contains(affected, other) })...)
		}
		for _, other := range dirs {
			if other != dir && lang.Below(other, dir) {
				prune += " -o -path " + shell.Quote("./"+other)
			}
		}
		var outputs []string
		for _, other := range affected {
			outputs = append(outputs, path.Join(other, "target"))
		}
		// A folder's time changes when a file in it is removed.
		script += fmt.Sprintf("if [ ! -e %[1]s ] || [ -n \"$(find %[2]s -mindepth 1 \\( -name .git -o -path %[3]s%[4]s \\) -prune -o -newer %[1]s -print -quit)\" ]; "+
			"then stale=\"$stale\"%[5]s; fi\n",
			shell.Word("./"+path.Join(dir, stamp)), shell.Word(strings.TrimSuffix("./"+dir, "/.")), shell.Quote("./"+outputs[0]), prune, shell.Quote(shell.Paths(outputs)))
	}
	return script + `eval "rm -rf -- $stale"` + "\n" + markBuilt(t, root)
}
