package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCheckoutItsIndexAndItsStashAreUntouched(t *testing.T) {
	dir := checkout(t, "echo '*.env' > .gitignore; for f in bug staged dirty gone; do echo 1 > $f; done")
	sh(t, dir, `echo stashed > bug; git stash -q; echo 2 > staged; git add staged; echo 2 > dirty; rm gone; echo new > untracked; echo key > my.env
		git init -q nested; echo 1 > nested/file; printf '#!/bin/sh\ntouch hooked\n' > .git/hooks/reference-transaction; chmod +x .git/hooks/*`)
	const state = "cksum .git/index .git/HEAD; ls -d nested/.git; git stash list --format=%H; git rev-parse main"
	files, before := picture(t, dir), sh(t, dir, state)

	c := copyOf(t, dir)
	require.Equal(t, "bug dirty nested staged untracked", sh(t, c.folder(t, c.origin.Base.Tree).Dir(), "echo *"))
	fix := c.after(t, "echo fixed > bug")
	c.deliver(t, fix)
	c.deliver(t, fix)

	require.Equal(t, files, picture(t, dir))
	require.Equal(t, before, sh(t, dir, state))
	require.Equal(t, "Fix\n\nbug\nUncommitted work from the checkout\n\ndirty\ngone\nstaged\nuntracked",
		sh(t, dir, "git fsck --no-dangling && git log --format=%s --name-only main..hydra/fix-1"))
}

func TestARepeatedDeliveryOfARevertFindsTheFixAndNoAncestorWithItsFiles(t *testing.T) {
	dir := checkout(t, "echo right > a")
	sh(t, dir, "echo wrong > a; git commit -qam break")
	c := copyOf(t, dir)
	fix := c.commit(t, c.after(t, "echo right > a")).Commit
	for range 2 {
		delivered, err := c.origin.CreateBranch(t.Context(), "hydra/fix-1", fix)
		require.NoError(t, err)
		require.Equal(t, fix, delivered)
	}
}

func TestAShallowCloneAndALinkedWorktreeWork(t *testing.T) {
	upstream := checkout(t, "echo 1 > a")
	sh(t, upstream, "echo 2 > a; git commit -qam second")
	parent := t.TempDir()
	sh(t, parent, "git clone -q --depth 1 file://"+upstream+" shallow; git -C shallow worktree add -q --detach ../linked")
	for _, name := range []string{"shallow", "linked"} {
		c := copyOf(t, filepath.Join(parent, name))
		c.deliver(t, c.after(t, "echo 3 > a"))
		require.Equal(t, "true\n2\n3", sh(t, c.origin.Root, "git rev-parse --is-shallow-repository; git rev-list --count hydra/fix-1; git show hydra/fix-1:a; git branch -qD hydra/fix-1"))
	}
}

func TestASubmoduleIsCopiedWithoutItsPointerAndKeepsItsCommit(t *testing.T) {
	library := checkout(t, "echo lib > lib.py")
	dir := checkout(t, "echo 1 > a; git -c protocol.file.allow=always submodule -q add "+library+" vendor/lib")
	c := copyOf(t, dir)
	require.True(t, c.origin.InSubmodule("vendor/lib/lib.py"))
	require.Equal(t, "lib.py", sh(t, c.folder(t, c.origin.Base.Tree).Dir(), "ls -A vendor/lib"))
	c.deliver(t, c.after(t, "echo 2 > a"))
	require.Equal(t, "a", sh(t, dir, "git diff --name-only main hydra/fix-1"))
}

func TestDirtinessIsJudgedByTheUsersOwnSettings(t *testing.T) {
	dir := checkout(t, `printf 'a\nb\n' > lf.txt; printf 'a\r\nb\r\n' > crlf.txt`)
	settings := t.TempDir()
	require.NoError(t, os.WriteFile(settings+"/config", []byte("[core]\nautocrlf = true\nexcludesFile = "+settings+"/ignore\n"), 0o600))
	require.NoError(t, os.WriteFile(settings+"/ignore", []byte("*.swp\n"), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", settings+"/config")
	sh(t, dir, "rm lf.txt; git checkout -q lf.txt; touch notes.swp")

	c := copyOf(t, dir)
	require.Empty(t, c.origin.Uncommitted)
	fix := c.after(t, `grep -q $'\r' lf.txt; printf 'a\r\nc\r\n' | tee lf.txt > crlf.txt; touch more.swp`)
	c.deliver(t, fix)
	require.Equal(t, "1\t1\tcrlf.txt\n1\t1\tlf.txt", sh(t, dir, "git diff --numstat main hydra/fix-1"))
}

func TestApplyRefusesAFileThatChangedAndThenWritesNothing(t *testing.T) {
	dir := checkout(t, "echo 1 > a; echo 1 > b; chmod 750 a; mkdir old; echo 1 > old/c")
	c := copyOf(t, dir)
	fix := c.after(t, "echo 2 > a; echo 2 > b; rm -r old; mkdir new; echo 2 > new/d")
	sh(t, dir, "echo mine > b")
	before := picture(t, dir)
	require.ErrorContains(t, c.Apply(c.origin, fix), "b changed after the run began")
	require.Equal(t, before, picture(t, dir))

	sh(t, dir, "echo 1 > b")
	require.NoError(t, c.Apply(c.origin, fix))
	require.NoError(t, c.Apply(c.origin, fix))
	require.Equal(t, picture(t, c.folder(t, fix).Dir()), picture(t, dir))
	require.Equal(t, "-rwxr-x---", sh(t, dir, "ls -l a | cut -c1-10"))
}

func TestWhatCannotBeFixedIsRefusedWithItsRemedy(t *testing.T) {
	for script, want := range map[string]string{
		"true":               "git init",
		"git init -q":        "no commits yet",
		"git init -q --bare": "give --repo a checkout",
		"git init -q -b hydra; git commit -q --allow-empty -m first": "git branch -m hydra",
	} {
		dir := t.TempDir()
		sh(t, dir, script)
		origin, err := Inspect(t.Context(), dir)
		if err == nil {
			err = origin.CanDeliver(t.Context())
		}
		require.ErrorContains(t, err, want)
	}
}
