package edit

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// CleanPath makes a path from a model relative to the repository, or returns a *Refusal.
func CleanPath(name string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"))
	clean = strings.TrimPrefix(clean, "/workspace/")
	switch {
	case clean == "." || clean == "/workspace" || strings.ContainsFunc(clean, unicode.IsControl):
		return "", refuse(BadPath, name, "%q is not the path of a file. Give a path from the root of the repository, such as src/app.py.", name)
	case path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../"):
		return "", refuse(BadPath, name, "%s is outside the repository. Give a path from its root, such as src/app.py.", name)
	}
	for part := range strings.SplitSeq(clean, "/") {
		// Case, trailing dots and the short name all reach .git on some file system.
		if part = strings.ToLower(strings.TrimRight(part, ". ")); part == ".git" || part == "git~1" {
			return "", refuse(BadPath, name, "%s belongs to git and cannot be edited. Change the project's own files.", name)
		}
	}
	return clean, nil
}

func extension(name string) string { return strings.TrimPrefix(path.Ext(name), ".") }

var (
	pathPrefix = regexp.MustCompile(`^(?:[#>*\x60"'\s-]|// |/\* |<!--|\d+[.)] |<(?:file|path)>|(?i:file ?name|file ?path|file|path|in|edit|update[d]?|create|new file)[*]*[: ])+`)
	pathSuffix = regexp.MustCompile(`(?:[#*\x60"':\s]|\*/|-->|</(?:file|path)>|:\d+(?:-\d+)?|\s\([^)]*\)|,? lines? \d+(?:-\d+)?)+$`)
	pathShape  = regexp.MustCompile(`^[\pL\pN_./\\@+~$\[\]()-]+$`)
	spacedPath = regexp.MustCompile(`^[\pL\pN_.-]+/[\pL\pN_./ -]+\.\w+$`)
	pathWord   = regexp.MustCompile(`[\pL\pN_./-]+\.\w+`)
	bareName   = regexp.MustCompile(`^(\.[a-z][\w.-]+|[A-Z][a-z]+file|README|LICENSE|CHANGELOG|CHANGES|AUTHORS|VERSION)$`)
	fileEnding = regexp.MustCompile(`\.[A-Za-z]\w*$`)
)

// pathLine returns the path that a line holds alone, under whatever decoration, or "".
func pathLine(line string) string {
	name := pathSuffix.ReplaceAllString(pathPrefix.ReplaceAllString(line, ""), "")
	if rest, copied := strings.CutPrefix(name, "path/to/"); copied && name != examplePath {
		name = rest
	}
	shaped := pathShape.MatchString(name) && !strings.HasSuffix(name, ")") && !strings.HasSuffix(name, ".") || spacedPath.MatchString(name)
	if shaped && (fileEnding.MatchString(name) || strings.Contains(strings.Trim(name, "/"), "/") || bareName.MatchString(name)) {
		return name
	}
	return ""
}

var commonExtensions = strings.Fields("py pyi js jsx mjs cjs ts tsx mts cts go rs java kt rb php c h cc cpp hpp cs swift sql sh bash html css scss vue svelte json yaml yml toml ini cfg xml md rst txt")

// looksLikeFile is strict enough for running text, where "cart.total" is no path.
func looksLikeFile(word string) bool { return slices.Contains(commonExtensions, extension(word)) }

func pathsIn(line string) []string {
	var paths []string
	for _, word := range pathWord.FindAllString(line, -1) {
		if looksLikeFile(word) && !slices.Contains(paths, word) {
			paths = append(paths, word)
		}
	}
	return paths
}
