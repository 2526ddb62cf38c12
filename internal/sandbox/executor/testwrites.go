package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/sandbox"
)

// What tests write is told from a command's own edits by when it was written. Just before and just after each test
// run, the command creates a file and waits. The host takes a snapshot, and removes the file to let it go on.
const (
	beginFile = ".git/hydra-tests-begin"
	endFile   = ".git/hydra-tests-end"

	// BeginTests and EndTests are the shell commands that a script puts around a test run. They keep the exit status.
	BeginTests = "__hydra_pause " + beginFile
	EndTests   = "__hydra_pause " + endFile

	// pauseFunction runs in the workspace's root, before the script. A script that has removed .git does not wait.
	pauseFunction = `__hydra_root=$PWD; __hydra_pause() { set -- "$__hydra_root/$1" $?; ` +
		`if (: > "$1"); then while [ -e "$1" ]; do PATH=$PATH:/usr/bin:/bin sleep 0.002; done; fi; return "$2"; } 2>/dev/null; `
)

// span is the trees around a test run. after is empty if the command ended inside it.
type span struct{ before, after string }

// exec runs a command, and returns the spans of the test runs that it marks.
func (p *place) exec(ctx context.Context, command sandbox.Command) (sandbox.Result, []span, error) {
	if !strings.Contains(command.Script, BeginTests) {
		result, err := p.box.Exec(ctx, command)
		return result, nil, sandboxError(ctx, err)
	}
	stop, err := watchTests(ctx, p.folder)
	if err != nil {
		return sandbox.Result{}, nil, err
	}
	command.Script = pauseFunction + command.Script
	result, err := p.box.Exec(ctx, command)
	spans, unread := stop()
	return result, spans, cmp.Or(sandboxError(ctx, err), unread)
}

// watchTests answers a command's pauses until stop is called, which returns the spans of its test runs.
func watchTests(ctx context.Context, folder *workspace.Folder) (stop func() ([]span, error), err error) {
	root, err := os.OpenRoot(folder.Dir())
	if err != nil {
		return nil, err
	}
	// An earlier command may have been killed while it waited.
	_, _ = root.Remove(beginFile), root.Remove(endFile)
	var spans []span
	var failure error
	answer := func(name string) {
		if _, err := root.Lstat(name); err != nil {
			return
		}
		tree, _, err := folder.Snapshot()
		failure = errors.Join(failure, err)
		if open := len(spans) > 0 && spans[len(spans)-1].after == ""; name == beginFile && !open {
			spans = append(spans, span{before: tree})
		} else if name == endFile && open {
			spans[len(spans)-1].after = tree
		}
		_ = root.Remove(name)
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for ctx.Err() == nil {
			answer(beginFile)
			answer(endFile)
			time.Sleep(5 * time.Millisecond)
		}
	})
	return func() ([]span, error) {
		cancel()
		watching.Wait()
		if failure != nil {
			failure = fmt.Errorf("cannot read the working folder around a test run: %w", failure)
		}
		return spans, errors.Join(failure, root.Close())
	}, nil
}

// undoTestWrites takes back what was written during each span, except in a file that the command changed again later.
func (e *Executor) undoTestWrites(tree string, spans []span) (string, []string, error) {
	var undone []string
	final := tree
	for _, s := range slices.Backward(spans) {
		without, paths, err := e.undo(tree, s.before, cmp.Or(s.after, final), func(c workspace.Change) bool {
			now, _ := e.Repo.Lookup(tree, c.Path)
			if now.IsDir() {
				now = workspace.Entry{}
			}
			return now == c.Before
		})
		if err != nil {
			return "", nil, err
		}
		tree, undone = without, append(undone, paths...)
	}
	slices.Sort(undone)
	return tree, slices.Compact(undone), nil
}
