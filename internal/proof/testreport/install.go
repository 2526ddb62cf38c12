package testreport

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/text/shell"
)

// makeLauncher has make take its lint targets for done.
const makeLauncher = `if [ -n "$HYDRA_REPORT" ] && [ -n "$HYDRA_SKIPPED" ]; then
	for target in lint vet flake8 style fmtcheck fmt-check check-fmt check-format check-style; do
		if grep -qs "^$target *:" Makefile makefile GNUmakefile; then : >"$HYDRA_SKIPPED"; set -- -o $target "$@"; fi
	done
fi`

// installScript writes the hooks and the launchers into a sandbox. A linter gets a launcher even if it is not
// installed, since a test script that starts with it would otherwise never reach its tests.
var installScript = sync.OnceValue(func() string {
	dirs := []string{lang.ResultsDir, lang.RanDir, lang.LaunchersDir}
	var files, last strings.Builder
	fmt.Fprintf(&files, "launcher make %s\n", shell.Quote(makeLauncher))
	for _, language := range languages.All {
		runners := language.Runners()
		for program, script := range runners.Launchers {
			fmt.Fprintf(&files, "launcher %s %s\n", program, shell.Quote(script))
		}
		for program, pattern := range runners.Linters {
			fmt.Fprintf(&files, "launcher %s %s always\n", program, shell.Quote(`case "$*" in `+pattern+") "+lang.SkipLinter+" ;; esac"))
		}
		if runners.Prepare != "" {
			fmt.Fprintf(&last, "(%s) || true\n", runners.Prepare)
		}
		if runners.Hooks == nil {
			continue
		}
		_ = fs.WalkDir(runners.Hooks, ".", func(name string, entry fs.DirEntry, _ error) error { // embedded, so it cannot fail
			if target := path.Join(lang.RunDir, name); entry.IsDir() {
				dirs = append(dirs, target)
			} else {
				text, _ := fs.ReadFile(runners.Hooks, name)
				fmt.Fprintf(&files, "printf %%s %s >%s\n", shell.Quote(string(text)), target)
			}
			return nil
		})
	}
	return fmt.Sprintf(`set -e
rm -rf %[1]s
mkdir -p %[2]s
: >%[1]s/started
cd %[3]s
launcher() {
	command -v "$1" >../found || { [ -n "$3" ] && echo "/usr/bin/$1" >../found; } || return 0
	read -r real <../found
	printf '#!/bin/sh\n%%s\nexec "%%s" "$@"\n' "$2" "$real" >"$1"
	made="$made $1"
}
%[4]s
chmod +x $made
%[5]s`, lang.RunDir, strings.Join(dirs, " "), lang.LaunchersDir, files.String(), last.String())
})
