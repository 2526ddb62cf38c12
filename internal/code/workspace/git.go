package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"hydranet/internal/fault"
)

// git runs the user's own git, which alone judges their filters, LFS and worktrees correctly.
type git struct {
	dir   string
	env   []string
	input []byte
	// signs says that commits get the user's signature.
	signs bool
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	quiet := []string{"-C", g.dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "index.sparse=false"}
	cmd := exec.CommandContext(ctx, "git", append(quiet, args...)...)
	// Inside a git hook these variables point at the hook's repository instead of g.dir.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}, name)
	})
	cmd.Env = append(append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C"), g.env...)
	// Out of the terminal's group, Ctrl-C cannot stop git while it holds a lock in the user's repository.
	// A signer gets no terminal at all: if it asked for a passphrase from the background, it would be stopped for good.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !g.signs, Setsid: g.signs}
	if g.signs {
		cmd.WaitDelay = 5 * time.Second // a signer may outlive git, and keep its pipes open
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stdin = bytes.NewReader(g.input)
	return cmd
}

func (g git) run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := g.command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return out, nil
}

// stream gives read a command's output, and ends the command when read returns.
func (g git) stream(ctx context.Context, read func(io.Reader) error, args ...string) error {
	cmd := g.command(ctx, args...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	err = read(out)
	if _, more := out.Read(make([]byte, 1)); more == nil {
		_, _ = out.Close(), cmd.Wait() // git dies of the closed pipe
		return err
	}
	return errors.Join(err, cmd.Wait())
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

func (g git) with(input []byte) git {
	g.input = input
	return g
}

func (g git) withEnv(variables ...string) git {
	g.env = slices.Concat(g.env, variables)
	return g
}

// commit returns the full id of the commit that a revision names.
func (g git) commit(ctx context.Context, revision string) (string, error) {
	return g.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
}

// ListFiles is `git ls-files` in dir.
func ListFiles(ctx context.Context, dir string, options ...string) ([]string, error) {
	names, err := git{dir: dir}.list(ctx, append([]string{"ls-files", "-z"}, options...)...)
	if err != nil {
		return nil, fault.New("cannot list the files of %s: %w", dir, err).Remedy("check that `git status` works there")
	}
	return names, nil
}

// Init makes a repository of the files in dir, with one commit.
func Init(ctx context.Context, dir, message string) error {
	g := git{dir: dir, env: identity(time.Now())}
	for _, args := range [][]string{{"init", "--quiet", "--template="}, {"add", "--all", "--force"}, {"commit", "--quiet", "--no-gpg-sign", "--message", message}} {
		if _, err := g.run(ctx, args...); err != nil {
			return fault.With(err, "check that git is installed and works")
		}
	}
	return nil
}

// identity spares the user's git from needing a name of its own.
func identity(when time.Time) []string {
	var env []string
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		env = append(env, role+"NAME="+authorName, role+"EMAIL="+authorEmail, fmt.Sprintf("%sDATE=@%d +0000", role, when.Unix()))
	}
	return env
}
