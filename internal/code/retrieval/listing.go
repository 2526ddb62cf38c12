package retrieval

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"hydranet/internal/code/workspace"
	"hydranet/internal/fault"
)

// listing is the paths under a folder, parted by its ignore rules.
type listing struct{ paths, ignored []string }

// add lists root/prefix. It asks git, which alone knows all of a user's ignore rules.
func (l *listing) add(ctx context.Context, root, prefix string) error {
	dir := filepath.Join(root, prefix)
	tracked, err := workspace.ListFiles(ctx, dir, "--stage")
	if err != nil || len(tracked) == 0 { // no repository, or a folder that its repository ignores
		return l.walk(ctx, root, prefix, nil)
	}
	untracked, err := workspace.ListFiles(ctx, dir, "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	ignored, err := workspace.ListFiles(ctx, dir, "--others", "--exclude-standard", "--ignored", "--directory")
	if err != nil {
		return err
	}
	for _, name := range ignored {
		l.ignored = append(l.ignored, prefix+name)
	}
	for i, record := range tracked {
		details, name, _ := strings.Cut(record, "\t")
		if tracked[i] = name; strings.HasPrefix(details, "160000") && name != "./" {
			tracked[i] += "/"
		}
	}
	for _, name := range slices.Concat(tracked, untracked) {
		if !strings.HasSuffix(name, "/") {
			l.paths = append(l.paths, prefix+name)
		} else if _, err := os.Stat(filepath.Join(dir, name, ".git")); err == nil && name != "./" { // a repository inside this one
			if err := l.add(ctx, root, prefix+name); err != nil {
				return err
			}
		}
	}
	return nil
}

// RootOf returns the root of the repository that tracks files in dir, or else dir.
func RootOf(ctx context.Context, dir string) string {
	local, _ := workspace.ListFiles(ctx, dir)
	full, _ := workspace.ListFiles(ctx, dir, "--full-name")
	if len(local) == 0 || len(full) == 0 {
		return dir
	}
	return filepath.Join(dir, strings.Repeat("../", strings.Count(full[0], "/")-strings.Count(local[0], "/")))
}

// walk lists a folder without git, by its .gitignore files.
func (l *listing) walk(ctx context.Context, root, prefix string, rules []gitignore.Pattern) error {
	entries, err := os.ReadDir(filepath.Join(root, prefix))
	if err != nil && prefix == "" {
		return fault.New("cannot list the files: %w", err).Remedy("make the folder readable")
	}
	parts := strings.FieldsFunc(prefix, func(r rune) bool { return r == '/' })
	text, _ := os.ReadFile(filepath.Join(root, prefix, ".gitignore")) // most folders have none
	rules = slices.Concat(rules, workspace.ParseRules(string(text), parts))
	for _, e := range entries {
		name := path.Join(prefix, e.Name())
		ignored := gitignore.NewMatcher(rules).Match(append(slices.Clip(parts), e.Name()), e.IsDir())
		switch {
		case e.Name() == ".git":
		case e.IsDir() && (ignored || dependencyFolders[e.Name()]):
			l.ignored = append(l.ignored, name+"/")
		case ignored:
			l.ignored = append(l.ignored, name)
		case e.IsDir():
			if err := l.walk(ctx, root, name+"/", rules); err != nil {
				return err
			}
		default:
			l.paths = append(l.paths, name)
		}
	}
	return ctx.Err()
}
