package environment

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
)

// anyManifest matches the files that a slice takes from the folders above it, whatever its languages.
var anyManifest = regexp.MustCompile(`^(\.git(ignore|attributes)|\.tool-versions|hydra\.config\.json|(GNU)?[Mm]akefile|(README|LICEN[CS]E|VERSION).*)$`)

// Slice returns the files and folders that a run limited to some folders needs: those folders, the packages of the
// same repository that they depend on, and the manifests above all of them. It runs nothing.
func Slice(fsys fs.FS, folders []string) []string {
	s, tree := &slicer{fsys: fsys, kept: map[string]bool{}, inherited: map[[2]string]bool{}}, lang.Scan(fsys, "")
	for _, language := range languages.All {
		s.followers = append(s.followers, language.FollowImports(tree, s.keep))
	}
	for _, folder := range folders {
		s.keep(folder)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.kept)), func(name string) bool { return s.covers(path.Dir(name)) })
}

type slicer struct {
	fsys      fs.FS
	followers []func(file string)
	kept      map[string]bool
	// inherited holds each folder whose manifests have been taken, with the extension of the file that they were for.
	inherited map[[2]string]bool
}

func (s *slicer) covers(name string) bool {
	return name != "." && (s.kept[name] || s.covers(path.Dir(name)))
}

// keep adds a file or a folder, if it exists, and then whatever its files need.
func (s *slicer) keep(name string) {
	if _, err := fs.Lstat(s.fsys, name); err != nil || name == "." || s.covers(name) {
		return
	}
	s.kept[name] = true
	_ = fs.WalkDir(s.fsys, name, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (lang.IsThirdParty(entry.Name()) || entry.Name() == "vendor"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			s.inherit(file)
			for _, follow := range s.followers {
				follow(file)
			}
		}
		return nil
	})
}

// inherit adds what applies to a file from the folders above it.
func (s *slicer) inherit(file string) {
	extension := path.Ext(file)
	for _, dir := range lang.Upwards(path.Dir(file)) {
		if s.covers(dir) || s.inherited[[2]string{dir, extension}] {
			continue
		}
		s.inherited[[2]string{dir, extension}] = true
		entries, _ := fs.ReadDir(s.fsys, dir)
		for _, entry := range entries {
			if anyManifest.MatchString(entry.Name()) || slices.ContainsFunc(languages.All, func(l lang.Language) bool {
				return slices.Contains(l.Traits().Sources, extension) && l.Traits().Inherited.MatchString(entry.Name())
			}) {
				s.keep(path.Join(dir, entry.Name()))
			}
		}
	}
}
