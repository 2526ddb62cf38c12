package runs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
)

// Demo is the request to fix a bundled example. Unless flags name a model, it has the user's if that answers, and
// otherwise the scripted one.
func (s Intake) Demo(ctx context.Context, example string, flags *config.Flags, progress func(string)) (r Request, err error) {
	if err := os.MkdirAll(s.Home.Demos(), 0o700); err != nil {
		return r, err
	}
	dir, err := os.MkdirTemp(s.Home.Demos(), example+"-")
	if err == nil {
		err = demo.Create(ctx, example, dir)
	}
	if err == nil {
		r.Origin, r.Settings, err = s.Inspect(ctx, dir, flags, progress)
	}
	if err == nil {
		r.Issue, err = s.ReadIssue(ctx, filepath.Join(dir, "ISSUE.md"), nil)
	}
	if err != nil {
		return r, err
	}
	if r.Local, r.Progress = true, progress; !flags.Has("model") {
		r.Settings.Model = s.demoModel(ctx, r.Settings.Model, progress)
	}
	if r.Settings.Model == demo.Model {
		if example != demo.Example {
			return r, fault.New("the scripted model knows only the %s example", demo.Example).Remedy("leave out --example, or give {model} a real model")
		}
		progress("This demo uses a SCRIPTED model. The engine, the sandbox, the tests and the Reaper are real.")
	}
	// Bubblewrap needs no image, which spares a first demo the build.
	if r.Settings.Sandbox == "" && r.Settings.Image == "" && environment.Diagnose(ctx, sandbox.BackendBubblewrap)[0].OK {
		r.Settings.Sandbox = sandbox.BackendBubblewrap
	}
	progress(fmt.Sprintf("example: %s\n\n%s\n", dir, r.Issue))
	return r, nil
}

func (s Intake) demoModel(ctx context.Context, name string, progress func(string)) string {
	var err error
	if name == "" {
		if name, err = model.Default(ctx, s.Getenv); err != nil {
			progress("No model is reachable; `hydra doctor` says how to get one.")
			return demo.Model
		}
	}
	if _, err = conversation.Check(ctx, name, s.Getenv); err != nil {
		progress(err.Error())
		return demo.Model
	}
	return name
}
