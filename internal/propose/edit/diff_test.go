package edit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/edit"
)

// checkout is a git repository whose last commit makes every kind of change that a diff can hold.
type checkout struct {
	*testing.T
	dir string
}

func (c checkout) sh(script string) string {
	cmd := exec.CommandContext(c.Context(), "sh", "-ec", script)
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(c, err, "%s\n%s", script, out)
	return string(out)
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	c.sh(`git init -q; git config user.name a; git config user.email a@example.com; mkdir b
		seq 1 30 >b/edited; seq 101 130 >moved; seq 201 230 >"it's moved"; seq 301 330 >original; echo gone >gone; echo run >run.sh
		echo one >'é "q".txt'; echo one >'with space.txt'; printf 'one\r\ntwo\r\n' >crlf; printf end >gains; echo end >loses
		printf 'a\n\140\140\140\nb\n\140\140\140\n' >fenced.md
		git add -A; git commit -qm base; git tag base
		mkdir -p new/folder; mv moved new/folder/; mv "it's moved" renamed; git add -A; git commit -qm 'Move two files' -m '- a bullet' -m '+ another'
		{ seq 1 3; echo inserted; seq 4 24; seq 26 30; } >b/edited; echo 131 >>new/folder/moved; { cat original; echo more; } >copy
		rm gone; chmod +x run.sh; echo new >b/new.sh; chmod +x b/new.sh; : >empty
		echo two >'é "q".txt'; echo two >'with space.txt'; printf 'one\r\nthree\r\n' >crlf; echo end >gains; printf end >loses
		printf 'a\n\140\140\140\nc\n\140\140\140\n' >fenced.md
		git add -A; git commit -qm 'Change the rest'; git tag fixed`)
	return c
}

// treeAfter acts on a reply in a checkout of the base.
func (c checkout) treeAfter(reply string) string {
	c.sh("git reset -q --hard base")
	parsed, err := edit.ParseReply(reply)
	require.NoError(c, err, reply)
	applied, err := edit.Apply(c.Context(), parsed.Blocks, func(name string) ([]byte, bool, error) {
		content, err := os.ReadFile(filepath.Join(c.dir, name))
		return content, err == nil, nil
	})
	require.NoError(c, err, reply)
	for name, content := range applied.Contents {
		require.NoError(c, os.MkdirAll(filepath.Join(c.dir, filepath.Dir(name)), 0o755))
		require.NoError(c, os.WriteFile(filepath.Join(c.dir, name), content, 0o644))
	}
	return c.sh(strings.Join(append(parsed.Commands, "git add -A", "git diff --cached fixed"), "\n"))
}

func TestADiffInAnyOfGitsFormsGivesItsTree(t *testing.T) {
	c := newCheckout(t)
	for _, command := range []string{
		"git diff base fixed",
		"git diff --no-prefix base fixed",
		"git diff --no-renames -U0 base fixed",
		"git diff -C --find-copies-harder base fixed",
		"git -c core.quotePath=false diff --src-prefix=old/ --dst-prefix=new/ base fixed",
		"git reset -q --hard fixed; git -c diff.mnemonicPrefix=true diff base",
		"git format-patch --stdout base..fixed",
		"git log -p --reverse --stat base..fixed",
	} {
		diff := c.sh(command)
		for _, form := range []string{"Here:\n\n%s\nThat is all.", "```diff\n%s```\nThat is all."} {
			reply := fmt.Sprintf(form, diff)
			require.Empty(t, c.treeAfter(reply), command)
			if !strings.Contains(command, "--") {
				require.Empty(t, c.treeAfter(strings.ReplaceAll(strings.ReplaceAll(reply, "\r\n", "\n"), "\n", "\r\n")), command)
			}
		}
	}
}

func TestAPatchEnvelopeDeletesAndMoves(t *testing.T) {
	parsed, err := edit.ParseReply("*** Begin Patch\n*** Delete File: a\n*** Update File: b\n*** Move to: c\n@@\n-x\n+y\n*** End Patch")
	require.NoError(t, err)
	require.Equal(t, edit.Parsed{Blocks: []edit.Block{{Path: "b", Search: "x\n", Replace: "y\n"}}, Commands: []string{"rm -- 'a'", "mv -- 'b' 'c'"}}, parsed)
}
