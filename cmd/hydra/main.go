// Command hydra fixes bugs in a git repository, unattended.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"hydranet/internal/disk"
	"hydranet/internal/ui/view"
)

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnverified  = 3
	exitSuspended   = 75
	exitInterrupted = 130
)

// exit is an error that has been shown already, and only sets the exit code.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func main() { os.Exit(run()) }

func run() int {
	stoppers := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // under nohup, a run outlives its terminal
		stoppers = append(stoppers, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stoppers...)
	defer stop()
	// A second Ctrl-C kills the process, which a run survives too.
	context.AfterFunc(ctx, stop)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv}
	defer a.close()
	var code exit
	switch err := a.root().ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		return exitInterrupted
	case disk.IsFull(err) && !strings.Contains(err.Error(), disk.Remedy):
		a.say("hydra: the disk is full: %s\n  %s", view.Safe(err.Error()), disk.Remedy)
	default:
		a.say("hydra: %s", view.Safe(err.Error()))
	}
	return exitUsage
}
