package java

import (
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

var gradleFiles = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}

// pom is a pom.xml.
type pom struct {
	Artifact string   `xml:"artifactId"`
	Modules  []string `xml:"modules>module"`
	Optional []string `xml:"profiles>profile>modules>module"`
}

// readXML reads a text that is decoded already, whatever its first line says. Maven will name any mistake in it.
func readXML(text string, into any) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict, decoder.CharsetReader = false, func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	_ = decoder.Decode(into)
}

func readPOM(t lang.Tree, dir string) (p pom) {
	readXML(strings.ToValidUTF8(t.Read(path.Join(dir, "pom.xml")), "?"), &p)
	return p
}

// usesMaven is true of a project that has both builds too, since Maven needs no wrapper.
func usesMaven(t lang.Tree, dir string) bool { return t.Has(path.Join(dir, "pom.xml")) }

// modules returns the folders of a Maven project's modules, its own first.
func modules(t lang.Tree, root string) []string {
	dirs := []string{root}
	for i := 0; i < len(dirs); i++ {
		p := readPOM(t, dirs[i])
		for _, module := range append(p.Modules, p.Optional...) {
			if dir := path.Join(dirs[i], strings.TrimSuffix(strings.TrimSpace(module), "pom.xml")); usesMaven(t, dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

var gradleName = regexp.MustCompile(`rootProject\.name\s*=\s*["']([^"']+)`)

// FindProjects implements lang.Toolchain. A build with all its modules is one project.
func (l Language) FindProjects(t lang.Tree) (projects []lang.Project) {
	for _, dir := range t.DirsWith(toolchainTraits.Manifests...) {
		own := t.Sub(dir)
		// A module is built from the top, where its siblings are known.
		if strings.Contains("/"+dir+"/", "/src/") || path.Base(dir) == "buildSrc" || slices.ContainsFunc(projects, func(p lang.Project) bool {
			if usesMaven(t, p.Dir) {
				return slices.Contains(modules(t, p.Dir), dir)
			}
			return lang.Below(dir, p.Dir) && !own.Has(gradleFiles[:2]...)
		}) {
			continue
		}
		project, command := lang.Project{Language: l.Name(), Dir: dir}, "gradle test"
		if usesMaven(t, dir) {
			command = "mvn test"
			for _, module := range modules(t, dir) {
				project.Names = append(project.Names, readPOM(t, module).Artifact)
			}
		} else if name := gradleName.FindStringSubmatch(own.Read(gradleFiles[0]) + own.Read(gradleFiles[1])); name != nil {
			project.Names = name[1:]
		}
		if dir == "." || dir == t.Main || slices.ContainsFunc(own.Files, l.HoldsTests) {
			project.Suite = lang.InDir(dir, command)
		}
		projects = append(projects, project)
	}
	return projects
}

// FollowImports implements lang.Toolchain. A build reads all its modules' settings, and a file needs its module's
// whole source, with that of each module which those settings name.
func (l Language) FollowImports(t lang.Tree, keep func(string)) func(string) {
	dirs, seen := t.DirsWith(toolchainTraits.Manifests...), map[string]bool{}
	return func(file string) {
		if !slices.Contains(toolchainTraits.Sources, path.Ext(file)) {
			return
		}
		for _, dir := range lang.Upwards(path.Dir(file)) {
			if seen[dir] || !slices.Contains(dirs, dir) {
				continue
			}
			seen[dir] = true
			keep(path.Join(dir, "src"))
			settings := buildText(t, dir)
			for _, other := range dirs {
				for _, name := range toolchainTraits.Manifests {
					keep(path.Join(other, name))
				}
				if artifact := readPOM(t, other).Artifact; artifact != "" && strings.Contains(settings, "<artifactId>"+artifact+"<") ||
					regexp.MustCompile(`project\(.*:`+regexp.QuoteMeta(path.Base(other))+`["']`).MatchString(settings) {
					keep(path.Join(other, "src", "main"))
				}
			}
		}
	}
}

// buildText returns the settings of one module.
func buildText(t lang.Tree, dir string) string {
	if usesMaven(t, dir) {
		return t.Read(path.Join(dir, "pom.xml"))
	}
	return t.Read(path.Join(dir, "build.gradle")) + t.Read(path.Join(dir, "build.gradle.kts"))
}
