package golang

import (
	"go/version"
	"path"
	"regexp"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

const (
	moduleCache = lang.DepsDir + "/modules"
	buildCache  = lang.DepsDir + "/compiled"
	warmCache   = "mkdir -p ~/.cache; [ -d ~/.cache/go-build ] || cp -Rs " + buildCache + " ~/.cache/go-build || true"
	// A toolchain that Go has fetched goes on PATH, since Go would want the network to check it on each use.
	keepToolchain = `root=$(go env GOROOT); case $root in ` + moduleCache + `/*) ln -sf "$root/bin/go" "$root/bin/gofmt" ` + lang.ToolsDir + `;; esac`
)

// PlanInstall implements lang.Toolchain.
func (Language) PlanInstall(s lang.Site) lang.Install {
	install := lang.Install{
		Env:         []string{"GOMODCACHE=" + moduleCache},
		BeforeTests: warmCache,
	}
	for _, p := range s.Projects {
		for _, dir := range projectModules(s.Tree, p) {
			if commands := moduleInstall(s, dir); len(commands) > 0 {
				install.Steps = append(install.Steps, lang.Step{
					Summary: lang.InDir(dir, commands[0]), Script: inModule(s.Tree, dir, strings.Join(commands, "\n")),
				})
			}
		}
		// A fresh sandbox would compile the standard library and every dependency again. Go's cache goes by
		// content, so one from the base tree is right for any patch.
		install.Last = append(install.Last, lang.Step{Offline: true, Warms: true, Script: "mkdir -p " + buildCache +
			"\n(export GOCACHE=" + buildCache + ` GOFLAGS="$GOFLAGS -count=1 -exec=true"; ` + p.Suite + ") >/dev/null || true"})
	}
	return install
}

func inModule(t lang.Tree, dir, script string) string {
	if off := workspaceOff(t, dir); off != "" {
		script = "export " + off + "\n" + script
	}
	return "cd " + shell.Word(dir) + "\n" + script
}

var (
	requireDirective = regexp.MustCompile(`(?m)^require\b`)
	toolDirective    = regexp.MustCompile(`(?m)^tool\b`)
	// Before go.mod could list tools, a file that is never built imported them.
	toolsFile   = regexp.MustCompile(`(^|/)tools\.go$`)
	blankImport = regexp.MustCompile(`(?m)^(?:import)?\s+_\s+"([^"]+)"`)
)

// moduleInstall returns the commands that fetch what one module needs, if it needs anything.
func moduleInstall(s lang.Site, dir string) (commands []string) {
	t := s.Tree.Sub(dir)
	manifest := t.Read("go.mod")
	switch {
	case t.Has("vendor/modules.txt"):
	case t.Has("go.sum"):
		commands = []string{"go mod download"}
	case requireDirective.MatchString(manifest):
		commands = []string{"go mod download all"} // this form writes the missing go.sum
	}
	for _, directive := range []string{`go\s+`, `toolchain\s+go`} {
		if wanted := lang.FirstGroup(`(?m)^`+directive+`(\S+)`, manifest); version.Compare("go"+wanted, "go"+s.Version) > 0 {
			commands = append(commands, "go version", keepToolchain)
			break
		}
	}
	generates := generatesIgnoredCode(s.Tree, dir)
	if !generates && !lang.CallsProgram(s.Called(), "make") {
		return commands
	}
	const installTool = "GOBIN=" + lang.ToolsDir + " go install "
	if toolDirective.MatchString(manifest) {
		commands = append(commands, installTool+"tool")
	}
	for _, name := range t.Matching(toolsFile) {
		for _, match := range blankImport.FindAllStringSubmatch(t.Read(name), -1) {
			commands = append(commands, "("+lang.InDir(path.Dir(name), installTool+shell.Word(match[1]))+") || true")
		}
	}
	if generates {
		// This fetches the generators that directives name with a version. A failure shows when the build runs.
		commands = append(commands, "go generate ./... || true")
	}
	return commands
}
