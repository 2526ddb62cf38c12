package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

// app is what every command shares. Results go to stdout, and progress to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
	json           bool

	opened      *runs.Service
	diagnostics diagnostics
}

// diagnostics takes Temporal's warnings. They go to a run's worker.log once there is one, never to the terminal.
type diagnostics struct{ file atomic.Pointer[os.File] }

func (d *diagnostics) Write(p []byte) (int, error) {
	if f := d.file.Load(); f != nil {
		return f.Write(p)
	}
	return len(p), nil
}

// maxDiagnostics is the size from which a long-lived process starts its log afresh.
const maxDiagnostics = 16 << 20

// keepIn sends them to a file. Diagnostics that cannot be kept are no reason to stop.
func (d *diagnostics) keepIn(path string) (stop func()) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxDiagnostics {
		_ = os.Rename(path, path+".1")
	}
	f, _ := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	d.file.Store(f)
	return func() { _ = f.Close() }
}

func (a *app) service() (*runs.Service, error) {
	var err error
	if a.opened == nil {
		a.opened, err = runs.Open(a.getenv, workers.Loop(), slog.New(slog.NewTextHandler(&a.diagnostics, &slog.HandlerOptions{Level: slog.LevelWarn})))
	}
	return a.opened, err
}

func (a *app) close() {
	if a.opened != nil {
		a.opened.Close()
	}
}

// find opens the run that a command's first argument names.
func (a *app) find(args []string) (*runs.Service, store.Run, error) {
	service, err := a.service()
	if err != nil {
		return nil, store.Run{}, err
	}
	run, err := service.Home.Find(args[0])
	return service, run, err
}

// settings loads the settings for a repository and its package, or for none if origin is empty.
func (a *app) settings(origin workspace.Origin, flags *config.Flags) (contract.Settings, error) {
	home, err := store.Locate(a.getenv)
	if err != nil {
		return contract.Settings{}, err
	}
	return config.Load(config.Sources{Home: home, Repo: origin.Root, Package: origin.Package, Getenv: a.getenv, Flags: flags, Warn: a.progress})
}

func (a *app) say(format string, args ...any) { fmt.Fprintf(a.stderr, format+"\n", args...) }

func (a *app) progress(line string) { a.say("%s", view.Safe(line)) }

// emit prints a value as one line of JSON.
func (a *app) emit(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
