package structure

import (
	"path"
	"strings"
)

// Source is a file of a repository, as far as imports are concerned.
type Source struct {
	Path string
	// Test and Product say what it is for. An example is neither.
	Test, Product bool
	// Config is the content of a file that Reading.IsConfig names.
	Config []byte
}

// Sources are a repository's files, in all languages. A file is named by its position in All.
type Sources struct {
	All    []Source
	ByPath map[string]int
}

// First returns the first file of base+suffix that exists.
func (s Sources) First(base string, suffixes ...string) []int {
	for _, suffix := range suffixes {
		if file, ok := s.ByPath[strings.TrimPrefix(base+suffix, "./")]; ok {
			return []int{file}
		}
	}
	return nil
}

// Modules says what one language's imports mean in a repository.
type Modules struct {
	// Resolve returns the files of a module that a file in a folder imports. There are none if it is not in the tree.
	Resolve func(folder, module string) []int
	// Submodule, if set, names the module that a name imported from another may be.
	Submodule func(module, name string) string
	// Scopes lists, by folder, the files that share their top-level names.
	Scopes map[string][]int
	// ImplicitReceiver is set if a method calls the others of its class by their names alone.
	ImplicitReceiver bool
	// Dotted holds each module that can be imported from anywhere by a dotted name.
	Dotted map[string]int
}

// Packages maps the names of a repository's packages to their folders.
type Packages map[string]string

// Folder turns "name/sub" into the folder of the package "name", joined with "sub".
func (p Packages) Folder(module string) (string, bool) {
	for name := module; name != "." && name != "/"; name = path.Dir(name) {
		if folder, ok := p[name]; ok {
			return path.Join(folder, module[len(name):]), true
		}
	}
	return "", false
}
