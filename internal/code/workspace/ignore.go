package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"hydranet/internal/disk"
)

const excludeFile = "info/exclude"

// scratchRules keep caches and reports out of a patch even in a project that forgot to ignore them.
const scratchRules = `__pycache__/
*.py[co]
.pytest_cache/
.mypy_cache/
.ruff_cache/
.hypothesis/
.tox/
.coverage
.coverage.*
*.egg-info/
node_modules/
.nyc_output/
htmlcov/
coverage.xml
coverage.out
lcov.info
junit.xml
`

var caches = gitignore.NewMatcher(ParseRules(scratchRules, nil))

// isCache reports whether a path is one of the usual caches or reports of tools.
func isCache(name string) bool { return caches.Match(strings.Split(name, "/"), false) }

// Excludes are the ignore rules that are not in the tree.
func (r *Repository) Excludes() ([]byte, error) {
	return os.ReadFile(filepath.Join(r.dir, excludeFile))
}

// SetExcludes gives a clone those of its origin.
func (r *Repository) SetExcludes(rules []byte) error {
	return disk.Write(filepath.Join(r.dir, excludeFile), rules)
}

// Rules decide which new files are scratch. They come from the base, so a command cannot change them.
type Rules struct {
	repo    *Repository
	base    string
	layer   []string
	private string
	// matcher is made of patterns.
	patterns []gitignore.Pattern
	matcher  gitignore.Matcher
}

// Rules reads the base's ignore rules. Paths in layer belong to the environment, and never to a tree.
func (r *Repository) Rules(base string, layer []string) (*Rules, error) {
	private, err := r.Excludes()
	if err != nil {
		return nil, err
	}
	rules := &Rules{repo: r, base: base, layer: layer, private: scratchRules + string(private)}
	patterns := ParseRules(rules.private, nil)
	files, err := r.Files(base)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f File) bool { return path.Base(f.Path) != ".gitignore" || f.IsLink() })
	// The last pattern that matches wins, so deeper files come later.
	slices.SortStableFunc(files, func(a, b File) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
	for _, file := range files {
		content, err := r.Content(file.Entry)
		if err != nil {
			return nil, err
		}
		parts := strings.Split(file.Path, "/")
		patterns = append(patterns, ParseRules(string(content), parts[:len(parts)-1])...)
	}
	rules.patterns, rules.matcher = patterns, gitignore.NewMatcher(patterns)
	return rules, nil
}

// ParseRules reads the .gitignore file of the folder whose path has the parts dir.
func ParseRules(content string, dir []string) []gitignore.Pattern {
	var patterns []gitignore.Pattern
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, dir))
		}
	}
	return patterns
}

// InLayer reports whether a path belongs to the environment.
func (r *Rules) InLayer(name string) bool { return Within(name, r.layer) }

// scratch reports whether a path that the folder's tree lacks stays out of it.
func (r *Rules) scratch(name string, isDir bool) bool {
	if !r.InLayer(name) && !r.matcher.Match(strings.Split(name, "/"), isDir) {
		return false
	}
	tracked, _ := r.repo.Lookup(r.base, name)
	return !tracked.Exists()
}
