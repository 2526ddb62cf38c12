package environment

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// Cargo, make and Maven build again what is newer than their output, and every file of a fresh folder is. So a file
// whose content set-up has built is dated long ago, in set-up and in each later sandbox. Any other keeps the time at
// which it was written, which is after all of set-up's output.
var longAgo = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// sources maps the paths of a tree to digests: of a file's content, a folder's names, or a link's target.
type sources map[string]string

const linkDigest = "link to "

func readSources(dir string, wanted func(name string) bool) (sources, error) {
	tree, found := os.DirFS(dir), sources{}
	return found, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		sum := sha256.New()
		switch {
		case err != nil || !wanted(name):
			return err
		case name == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			target, err := fs.ReadLink(tree, name)
			found[name] = linkDigest + target
			return err
		case entry.IsDir():
			entries, _ := fs.ReadDir(tree, name)
			for _, inner := range entries {
				fmt.Fprintf(sum, "%q", inner.Name())
			}
		case entry.Type().IsRegular():
			hashFile(sum, tree, name)
		}
		found[name] = fmt.Sprintf("%.12x", sum.Sum(nil))
		return nil
	})
}

func (s sources) backdate(dir string) error {
	for name, digest := range s {
		if isLink(digest) {
			continue
		}
		if err := os.Chtimes(filepath.Join(dir, name), longAgo, longAgo); err != nil {
			return fault.New("cannot set the time of %s: %w", name, err).Remedy("put HYDRA_HOME on a local file system")
		}
	}
	return nil
}

func isLink(digest string) bool { return strings.HasPrefix(digest, linkDigest) }

// backdateAll dates a whole tree long ago, before set-up builds it.
func backdateAll(dir string) (sources, error) {
	found, err := readSources(dir, func(string) bool { return true })
	return found, cmp.Or(err, found.backdate(dir))
}

// save stores the sources without the files that set-up has rewritten, since it may have built either content.
func (s sources) save(dir, file string) error {
	maps.DeleteFunc(s, func(name, _ string) bool {
		info, err := os.Lstat(filepath.Join(dir, name))
		return err != nil || info.Mode().IsRegular() && !info.ModTime().Equal(longAgo)
	})
	text, _ := json.Marshal(s)
	return os.WriteFile(file, text, 0o600)
}

// unchangedSince returns the paths of a fresh folder that are as a saved file lists them. Without the file there are none.
func unchangedSince(file, dir string) (sources, error) {
	var built sources
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &built) != nil {
		return nil, nil // all is then built again
	}
	found, err := readSources(dir, func(name string) bool { return name == ".git" || built[name] != "" })
	for name, digest := range found {
		if digest != built[name] && isLink(digest) {
			return nil, err // a build sees the time of the link's target, which may be any old file
		} else if digest != built[name] {
			delete(found, name)
		}
	}
	return found, err
}
