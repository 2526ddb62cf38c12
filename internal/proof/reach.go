package proof

import (
	"path"
	"slices"

	"hydranet/internal/code/workspace"
	"hydranet/internal/lang"
)

// reachable returns the projects whose tests a change could break. It leaves out only one that holds none of the
// changed files, while they all lie in other projects' folders that it never names, even by way of a third.
func (p *Prover) reachable(projects []lang.Project, changed []string) []lang.Project {
	owner := func(name string) (dir string) {
		for _, project := range projects {
			if workspace.Within(name, []string{project.Dir}) && len(project.Dir) > len(dir) {
				dir = project.Dir
			}
		}
		return dir
	}
	var reached, rest []lang.Project
	for i, project := range projects {
		holdsChange := slices.ContainsFunc(changed, func(name string) bool { return owner(name) == "" || workspace.Within(name, []string{project.Dir}) })
		if i == 0 || project.Dir == "." || holdsChange {
			reached = append(reached, project)
		} else {
			rest = append(rest, project)
		}
	}
	finders := map[string]func(string) string{}
	for _, project := range rest {
		finders[project.Dir] = p.finder(p.base(), func(name string) bool { return workspace.Within(name, []string{project.Dir}) })
	}
	for i := 0; i < len(reached); i++ {
		names := append([]string{path.Base(reached[i].Dir)}, reached[i].Names...)
		if reached[i].Dir == "." {
			names = reached[i].Names
		}
		rest = slices.DeleteFunc(rest, func(project lang.Project) bool {
			depends := slices.ContainsFunc(names, func(name string) bool { return finders[project.Dir](name) != "" })
			if depends {
				reached = append(reached, project)
			}
			return depends
		})
	}
	return reached
}
