package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// candidateOf stores a comparison as a run would, and returns the content of each path that it changes.
func candidateOf(t *testing.T, c Comparison, pkg string) (map[string]string, error) {
	home := t.TempDir()
	base, err := c.ExportBase(t.Context(), filepath.Join(home, "base"))
	require.NoError(t, err)
	base.Package = pkg
	origin, err := base.Copy(t.Context(), filepath.Join(home, "repo.git"))
	require.NoError(t, err)
	repo, err := Open(filepath.Join(home, "repo.git"))
	require.NoError(t, err)
	defer repo.Close()
	tree, err := repo.Candidate(t.Context(), origin, c)
	if err != nil {
		return nil, err
	}
	changes, err := repo.Changes(origin.Base.Tree, tree)
	require.NoError(t, err)
	contents := map[string]string{}
	for _, change := range changes {
		content, err := repo.Content(change.After)
		require.NoError(t, err)
		contents[change.Path] = string(content)
	}
	return contents, nil
}

func TestTheChangeStartsAtTheMergeBaseWithTheDefaultBranch(t *testing.T) {
	const (
		helpers = `add() { printf $1 > $1; git add $1; git commit -qm $1; }; clone() { git clone -q "$@" file://$PWD ../clone; cd ../clone; };`
		feature = "git checkout -qb feature; add mine; git checkout -q main; add theirs; git checkout -q feature;"
	)
	for name, c := range map[string]struct{ script, base, head, want, refused string }{
		"a branch, and its working tree":     {script: feature + "printf new > new", want: "mine new"},
		"a named head leaves out the tree":   {script: feature + "printf new > new", head: "feature", want: "mine"},
		"a base that has moved on":           {script: feature, base: "main", want: "mine"},
		"a detached head":                    {script: feature + "git checkout -q --detach", want: "mine"},
		"the default branch, with no remote": {script: "add old; printf new > new", want: "new"},
		"the default branch, ahead":          {script: "clone; add unpushed; printf new > new", want: "new unpushed"},
		"a branch of unpushed work":          {script: "clone; add unpushed;" + feature, want: "mine"},
		"the remote's own default branch":    {script: "git checkout -qb next; add old; clone; git branch -q main origin/main; git checkout -qb feature; add mine", want: "mine"},
		"no default branch":                  {script: "git branch -m release; add old; printf new > new", want: "new"},
		"a shallow clone, with both commits": {script: "git checkout -qb feature; add mine; clone --depth 1 --no-single-branch", base: "origin/main", want: "mine"},
		"a shallow clone, with no base":      {script: feature + "clone --depth 1 --no-single-branch; git remote set-head origin main", refused: "git fetch --unshallow"},
		"a shallow clone, with no parent":    {script: feature + "clone --depth 1", base: "HEAD~1", refused: "git fetch --unshallow"},
	} {
		t.Run(name, func(t *testing.T) {
			origin, err := Inspect(t.Context(), sh(t, checkout(t, "echo 1 > first"), helpers+c.script+"\npwd"))
			require.NoError(t, err)
			comparison, err := origin.Compare(t.Context(), c.base, c.head)
			if c.refused != "" {
				require.ErrorContains(t, err, c.refused)
				return
			}
			require.NoError(t, err)
			want := map[string]string{}
			for name := range strings.FieldsSeq(c.want) {
				want[name] = name
			}
			changed, err := candidateOf(t, comparison, "")
			require.NoError(t, err)
			require.Equal(t, want, changed)
		})
	}
}

func TestACandidateHasDeletionsLinksAndSubmodulesOfItsCommits(t *testing.T) {
	library := checkout(t, "echo 1 > old.py")
	dir := checkout(t, "mkdir was; echo 1 > was/folder; echo 1 > gone; echo 1 > file; git -c protocol.file.allow=always submodule -q add "+library+" lib")
	sh(t, dir, `git checkout -qb feature; git rm -rq was gone file; ln -s file was; mkdir file; echo 2 > file/inner
		(cd lib; git mv old.py new.py; git commit -qm moved); git add -A; git commit -qm second`)
	origin, err := Inspect(t.Context(), dir)
	require.NoError(t, err)
	comparison, err := origin.Compare(t.Context(), "", "feature")
	require.NoError(t, err)
	changed, err := candidateOf(t, comparison, "")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"was": "file", "was/folder": "", "gone": "", "file": "", "file/inner": "2\n", "lib/old.py": "", "lib/new.py": "1\n"}, changed)
}

func TestPatchesAreReadAsPeopleSaveThem(t *testing.T) {
	dir := checkout(t, `mkdir pkg; printf 'one\n\ntwo\n' > pkg/a.txt; printf 'caf\xe9\r\n1\r\n' > pkg/dos.txt`)
	origin, err := Inspect(t.Context(), dir)
	require.NoError(t, err)
	sh(t, dir, `git checkout -qb feature; sed -i s/two/2/ pkg/a.txt; git commit -qam half; sed -i s/2/three/ pkg/a.txt; git commit -qam rest`)
	made := func(script string) string {
		sh(t, dir, "("+script+") > ../patch || true")
		patch, err := os.ReadFile(filepath.Join(dir, "..", "patch"))
		require.NoError(t, err)
		return string(patch)
	}
	apply := func(t *testing.T, text string) map[string]string {
		patch, err := ReadPatchFile("fix.patch", []byte(text))
		require.NoError(t, err)
		comparison, err := origin.ComparePatch(t.Context(), "main", patch)
		require.NoError(t, err)
		changed, err := candidateOf(t, comparison, "pkg")
		require.NoError(t, err)
		return changed
	}
	plain := made("git diff main")
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{
		"git diff":                plain,
		"in colour":               made("git diff --color main"),
		"without prefixes":        made("git diff --no-prefix main"),
		"from the package":        made("cd pkg; git diff --relative main"),
		"a series of mails":       made("git format-patch --stdout main"),
		"diff -u with a backup":   made("git show main:pkg/a.txt > pkg/a.txt.orig; diff -u pkg/a.txt.orig pkg/a.txt"),
		"diff -ru of two folders": made("mkdir ../old ../new; git archive main | tar xC ../old; git archive HEAD | tar xC ../new; cd ..; diff -ru old new"),
		"CRLF":                    windows,
		"a byte order mark":       "\ufeff" + windows,
		"UTF-16":                  utf16,
		"trimmed by an editor":    strings.TrimSpace(strings.ReplaceAll(plain, "\n \n", "\n\n")),
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, map[string]string{"pkg/a.txt": "one\n\nthree\n"}, apply(t, text))
		})
	}
	require.Equal(t, map[string]string{"pkg/dos.txt": "caf\xe9\r\n2\r\n"}, apply(t, made("sed -i s/1/2/ pkg/dos.txt; git diff")))
}
