package golang

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

// FindProjects implements lang.Toolchain. A workspace is one project, and so is each module outside of one.
func (l Language) FindProjects(t lang.Tree) []lang.Project {
	var projects []lang.Project
	var covered []string
	for _, dir := range t.DirsWith("go.mod", "go.work") {
		project := lang.Project{Language: l.Name(), Dir: dir}
		members := workspaceModules(t, dir)
		var patterns []string
		for _, member := range members {
			project.Names = append(project.Names, modulePaths(t, path.Join(dir, member))...)
			covered = append(covered, path.Join(dir, member))
			// ./... stops at a module's edge.
			patterns = append(patterns, shell.Word("./"+path.Join(member, "...")))
		}
		command := "go test " + cmp.Or(strings.Join(patterns, " "), "./...")
		switch {
		case len(members) > 0:
		case slices.Contains(covered, dir) && dir != t.Main, strings.Contains("/"+dir, "/_") && dir != t.Main:
			continue
		default:
			project.Names, command = modulePaths(t, dir), workspaceOff(t, dir)+command
		}
		if len(projects) == 0 || dir == t.Main || slices.ContainsFunc(t.Under(dir), func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			project.Suite = lang.InDir(dir, command)
		}
		projects = append(projects, project)
	}
	return projects
}

// workspaceModules returns the folders that a go.work uses, as they are seen from its own.
func workspaceModules(t lang.Tree, dir string) (members []string) {
	work, err := modfile.ParseWork("go.work", []byte(t.Read(path.Join(dir, "go.work"))), nil)
	if err != nil {
		return nil // go will name the mistake
	}
	for _, use := range work.Use {
		members = append(members, path.Clean(use.Path))
	}
	return members
}

// workspaceOff returns what must stand before the go command in a module that lies within a workspace and is no
// member of it. Go refuses to work there otherwise.
func workspaceOff(t lang.Tree, module string) string {
	for _, dir := range lang.Upwards(module) {
		if t.Has(path.Join(dir, "go.work")) {
			if dir == module || slices.Contains(workspaceModules(t, dir), lang.Relative(module, dir)) {
				break
			}
			return "GOWORK=off "
		}
	}
	return ""
}

func modulePaths(t lang.Tree, dir string) []string {
	if name := modfile.ModulePath([]byte(t.Read(path.Join(dir, "go.mod")))); name != "" {
		return []string{name}
	}
	return nil
}

// projectModules returns the folders of a project's modules.
func projectModules(t lang.Tree, p lang.Project) []string {
	members := workspaceModules(t, p.Dir)
	if len(members) == 0 {
		return []string{p.Dir}
	}
	for i, member := range members {
		members[i] = path.Join(p.Dir, member)
	}
	return members
}

var (
	importLine  = regexp.MustCompile(`(?m)^(?:import)?\s+(?:[\w.]+\s+)?"([^"]+)"`)
	localModule = regexp.MustCompile(`(?m)(?:^|\s)(\.\.?(?:/\S*)?)\s*$`)
)

// FollowImports implements lang.Toolchain.
func (Language) FollowImports(t lang.Tree, keep func(string)) func(string) {
	modules, seen := map[string]string{}, map[string]bool{}
	for _, name := range t.Files {
		if path.Base(name) == "go.mod" {
			modules[modfile.ModulePath([]byte(t.Read(name)))] = path.Dir(name)
		}
	}
	keepModule := func(dir string) {
		keep(path.Join(dir, "go.mod"))
		keep(path.Join(dir, "go.sum"))
	}
	keepPackage := func(dir string) {
		if keep(dir); dir == "." {
			keep("testdata")
			for _, name := range t.Matching(regexp.MustCompile(`^[^/]*\.go$`)) {
				keep(name)
			}
		}
	}
	return func(file string) {
		if base := path.Base(file); base == "go.mod" || base == "go.work" {
			// Go reads the go.mod of each module that is used or replaced, whether or not anything imports it.
			for _, match := range localModule.FindAllStringSubmatch(t.Read(file), -1) {
				keepModule(path.Join(path.Dir(file), match[1]))
			}
		}
		if path.Ext(file) != ".go" {
			return
		}
		above := lang.Upwards(path.Dir(file))
		if at := slices.IndexFunc(above, func(dir string) bool { return t.Has(path.Join(dir, "go.mod")) }); at >= 0 {
			keepModule(above[at])
		}
		for _, match := range importLine.FindAllStringSubmatch(t.Read(file), -1) {
			if seen[match[1]] {
				continue
			}
			seen[match[1]] = true
			for module, dir := range modules {
				if inside, ok := strings.CutPrefix(match[1]+"/", module+"/"); ok {
					keepPackage(path.Join(dir, inside))
				}
			}
		}
	}
}
