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

// exitIf is the exit code for a result that has been shown, unless showing it failed.
func exitIf(bad bool, code int, shown error) error {
	if shown == nil && bad {
		return exit(code)
	}
	return shown
}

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
	t := &terminal{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	var code exit
	switch cmd, err := root(t).ExecuteContextC(ctx); {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		return exitInterrupted
	case !cmd.HasParent() && !cmd.Flags().Parsed():
		t.progress("hydra: " + strings.TrimSpace(err.Error()) + "\n  `hydra --help` lists the commands")
	default:
		t.progress("hydra: " + disk.Explain(err).Error())
	}
	return exitUsage
}
