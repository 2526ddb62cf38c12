package environment

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
)

// Projects lists a repository's projects, and at least one. The main one is first: that in the folder main, or around
// it, which may be empty for the root. Those without tests are last. It runs nothing.
func Projects(fsys fs.FS, main string) []lang.Project { return findProjects(lang.Scan(fsys, main)) }

// foreignManifests mark a project in a language that hydra does not know, whatever helper scripts it keeps.
var foreignManifests = []string{"Gemfile", "CMakeLists.txt", "composer.json", "mix.exs", "build.sbt", "Package.swift"}

func findProjects(t lang.Tree) []lang.Project {
	var others []lang.Project
	main, best := lang.Project{Dir: "."}, 0
	for _, language := range languages.All {
		found := language.FindProjects(t)
		if len(found) == 0 {
			continue
		}
		candidate := nearest(t, found)
		if claim := claimToBeMain(t, language.Traits(), candidate); claim > best && !candidate.Embedded {
			main, best = candidate, claim
		}
		others = append(others, slices.DeleteFunc(found, func(p lang.Project) bool { return p.Suite == "" && !hasManifest(t, language.Traits(), p.Dir) })...)
	}
	others = slices.DeleteFunc(others, func(p lang.Project) bool { return p.Language == main.Language && p.Dir == main.Dir })
	if main.Suite == "" && !slices.ContainsFunc(others, func(p lang.Project) bool { return p.Suite != "" && p.Language == main.Language }) {
		main.Suite = lang.InDir(main.Dir, t.MakeSuite(main.Dir))
	}
	others = slices.DeleteFunc(others, func(p lang.Project) bool { return p.Suite != "" && p.Suite == main.Suite })
	slices.SortStableFunc(others, func(a, b lang.Project) int { return cmp.Compare(min(len(b.Suite), 1), min(len(a.Suite), 1)) })
	return append([]lang.Project{main}, others...)
}

// nearest picks among one language's projects the innermost around the folder that the user named. If that has no
// tests, one within the folder that has some is better.
func nearest(t lang.Tree, projects []lang.Project) lang.Project {
	around := -1
	for i, p := range projects {
		if lang.Below(t.Main, p.Dir) {
			around = i
		}
	}
	within := slices.IndexFunc(projects, func(p lang.Project) bool { return lang.Below(p.Dir, t.Main) && p.Suite != "" })
	if within >= 0 && (around < 0 || projects[around].Suite == "") {
		return projects[within]
	}
	return projects[max(around, 0)]
}

func hasManifest(t lang.Tree, traits lang.Traits, dir string) bool {
	return slices.ContainsFunc(traits.Manifests, func(name string) bool { return t.Has(path.Join(dir, name)) })
}

// claimToBeMain favours a language with a manifest in the folder that the user named. Among several, the amount of
// source decides: many Python projects keep a package.json for their front end's tools.
func claimToBeMain(t lang.Tree, traits lang.Traits, p lang.Project) int {
	named := t.Sub(t.Main)
	claim := 2 * named.Count(traits.Sources...)
	switch {
	case !named.Has(traits.Manifests...) && named.Has(foreignManifests...):
		return 0
	case named.Has(traits.Manifests...) && (claim > 0 || p.Suite != ""):
		return claim + 2*len(t.Files) + 2
	case hasManifest(t, traits, p.Dir):
		return claim + 1
	default:
		return claim
	}
}

// part is all that a repository has in one language.
type part struct {
	lang.Language
	// projects are those that must work, the most important first. There may be none.
	projects []lang.Project
	machine  lang.Machine
}

// divide returns a part for every language, the main project's first. Projects without tests are left out unless
// all are wanted, since nothing would use what is installed for them.
func divide(t lang.Tree, projects []lang.Project, checkout string, all bool) (parts []part) {
	for _, language := range languages.All {
		p := part{Language: language}
		for i, project := range projects {
			isRoot := project.Dir == "." && project.Language == projects[0].Language
			if project.Language == language.Name() && (all || i == 0 || isRoot || project.Suite != "" || project.Embedded) {
				p.projects = append(p.projects, project)
			}
		}
		if p.machine = language.SurveyMachine(checkout, t, p.projects); language.Name() == projects[0].Language {
			parts = slices.Insert(parts, 0, p)
		} else {
			parts = append(parts, p)
		}
	}
	return parts
}

// inUse returns the parts that have a project.
func (p preparation) inUse() []part {
	return slices.DeleteFunc(slices.Clone(p.parts), func(each part) bool { return len(each.projects) == 0 })
}

func describe(projects []lang.Project) string {
	const shown = 4
	var texts []string
	for i, p := range projects {
		if i > 0 && p.Suite == "" {
			break
		}
		text := "a " + strings.TrimSpace(p.Language+" project")
		if p.Suite != "" {
			text += ", tested with `" + p.Suite + "`"
		}
		texts = append(texts, text)
	}
	if len(texts) > shown {
		texts = append(texts[:shown-1], fmt.Sprintf("%d more", len(texts)-shown+1))
	}
	return strings.Join(texts, "; and ")
}
