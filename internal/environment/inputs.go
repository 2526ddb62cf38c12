package environment

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
)

var (
	lockFile = regexp.MustCompile(`(^|/)(pyproject\.toml|setup\.(py|cfg)|[^/]*\.lock|package(-lock)?\.json|npm-shrinkwrap\.json|` +
		`pnpm-[^/]*\.yaml|\.npmrc|\.yarnrc[^/]*|go\.(mod|sum|work))$|(requirements|constraints).*\.(txt|in)$`)
	// Installing compiles these, so a change to one makes the result stale.
	nativeSource = regexp.MustCompile(`\.(c|cc|cpp|h|hpp|pyx|pxd|rs|f90)$`)
)

// DeclaresDependencies reports whether a file has a say in what set-up installs.
func DeclaresDependencies(name string) bool { return lockFile.MatchString(name) }

var fileName = regexp.MustCompile(`[\w@./-]+`)

// inputs lists the files that a set-up may read: manifests and native sources, those that the command,
// a requirements file or an install script names, and those that they name in turn.
func (t tree) inputs(command string) []string {
	named := map[string]bool{}
	var follow func(dir, text string, depth int)
	follow = func(dir, text string, depth int) {
		for _, word := range fileName.FindAllString(text, -1) {
			for _, name := range []string{path.Join(dir, word), path.Clean(word)} {
				if t.has(name) && !named[name] {
					if named[name] = true; depth > 0 {
						follow(path.Dir(name), t.read(name), depth-1)
					}
				}
			}
		}
	}
	const depth = 2
	follow(".", command, depth)
	for _, file := range slices.Concat(t.requirementFiles(), t.nestedRequirements()) {
		follow(".", file, depth+1)
	}
	for _, dir := range t.dirsWith("package.json") {
		scripts := t.packageJSON(dir).Scripts
		for _, hook := range []string{"preinstall", "install", "postinstall", "prepare"} {
			follow(dir, scripts[hook], depth)
		}
	}
	for _, name := range t.files {
		if lockFile.MatchString(name) || nativeSource.MatchString(name) {
			named[name] = true
		}
	}
	return slices.Sorted(maps.Keys(named))
}

// lockDigest changes when a set-up would install something else.
func (t tree) lockDigest(command string) string {
	sum := sha256.New()
	for _, name := range t.inputs(command) {
		if file, err := t.fsys.Open(name); err == nil {
			size, _ := io.Copy(sum, file)
			fmt.Fprintln(sum, name, size)
			_ = file.Close()
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
