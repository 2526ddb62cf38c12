package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/fault"
)

// Folder returns the path inside the repository of a folder that the user named, from the root or in full.
// It refuses whatever would show a sandbox something other than the repository's own files.
func (o Origin) Folder(name string) (string, error) {
	refuse := func(why string) (string, error) {
		return "", fault.New("the path %s is refused: %s", name, why).Remedy("give {path} a folder inside %s", o.Root)
	}
	full := name
	if !filepath.IsAbs(name) {
		full = filepath.Join(o.Root, name)
	}
	resolved, err := filepath.EvalSymlinks(full)
	if err != nil {
		return refuse("there is no such folder")
	}
	inside, _ := filepath.Rel(o.Root, resolved) // both are absolute
	written, _ := filepath.Rel(o.Root, full)
	switch info, err := os.Stat(resolved); {
	case !filepath.IsLocal(inside) && filepath.IsLocal(written):
		return refuse("it is a symbolic link that leads out of the repository")
	case !filepath.IsLocal(inside):
		return refuse("it lies outside the repository")
	case err != nil || !info.IsDir():
		return refuse("it is not a folder")
	case slices.ContainsFunc(strings.Split(inside, "/"), isGitDir):
		return refuse("it belongs to git")
	}
	return inside, nil
}

// OutsideSlice reports whether a run that is limited to a slice has no business with a path.
func (o Origin) OutsideSlice(path string) bool { return o.Slice != nil && !Within(path, o.Slice) }

// leadsToSlice reports whether a path, such as a submodule's, has a part of the slice below it.
func (o Origin) leadsToSlice(path string) bool {
	return slices.ContainsFunc(o.Slice, func(part string) bool { return strings.HasPrefix(part, path+"/") })
}
