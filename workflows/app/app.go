// Package app holds the workflow of an app's sandbox.
package app

import (
	"embed"
	"encoding/json"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/workflows/durable"
)

// Source is this package's code, which is part of what tells one release's loop from another's.
//
//go:embed *.go
var Source embed.FS

// state is what an app's sandbox carries from one segment of its history to the next.
type state struct {
	durable.Progress
	// Tree is the checkout as it was last seen. It is empty until the app has been installed and checked once.
	Tree string             `json:"tree,omitempty"`
	Last contract.AppResult `json:"last"`
}

type preview struct {
	state
	run *durable.Run
}

// App is one app sandbox. It validates the app once, or watches the checkout until it is cancelled.
func App(ctx workflow.Context, in contract.FixInput) (_ contract.AppResult, err error) {
	p := &preview{}
	if p.run, err = durable.Begin(ctx, in, &p.state, &p.Progress); err != nil {
		return contract.AppResult{}, err
	}
	if p.run.Log.Dispatch(ctx); p.Tree == "" {
		p.Tree = in.Start.Tree
		err = p.show(ctx, true)
	} else {
		p.run.Log.Emit(ctx, event.AppChecked(0, p.Last)) // so that the newest segment alone tells the app's state
	}
	if keep := in.Settings.App.Keep; err == nil && keep > 0 {
		err = workflow.Sleep(ctx, keep)
	}
	for err == nil && in.Settings.App.Mode == contract.AppWatch {
		if err = p.followCheckout(ctx); err == nil && p.run.SegmentFull(ctx) {
			return p.Last, p.run.ContinueAsNew(ctx, p.state)
		}
	}
	if err != nil && ctx.Err() == nil {
		p.Last = contract.AppResult{Stage: contract.AppContainer, Error: err.Error()}
		p.run.Log.Emit(ctx, event.AppChecked(0, p.Last))
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	p.run.Control.End()
	_, err = durable.Do(ctx, p.run, step.Cleanup, contract.Nothing{}, bookkeeping("remove the sandbox"))
	p.run.Log.Emit(ctx, event.Completed(nil))
	return p.Last, err
}

// Migrate returns the state in which this loop takes up an app that another began. Its sandbox died with the old
// worker, so it is installed and started again.
func Migrate(past contract.Past) (json.RawMessage, error) {
	var s state
	for _, e := range past.Events {
		s.Seq, s.Spent = e.Seq, e.Spent
	}
	s.Counter = len(past.Steps)
	return json.Marshal(s)
}

func bookkeeping(summary string) durable.Options {
	return durable.Options{Summary: summary, Bookkeeping: true}
}

// followCheckout waits for a change, or for the interval, and checks the app.
func (p *preview) followCheckout(ctx workflow.Context) error {
	seen, err := durable.Do(ctx, p.run, step.AppAwait, p.Tree, bookkeeping("wait for a change"))
	if err != nil {
		return err
	}
	changed, uninstalled := seen.Tree != p.Tree, p.Last.Stage == contract.AppDependencies
	if p.Tree = seen.Tree; changed {
		p.run.Log.Emit(ctx, event.Returned(0, contract.AppAwait, seen.Summary, contract.Text{}))
	} else if uninstalled {
		return nil
	}
	return p.show(ctx, seen.Reinstall || uninstalled)
}

func (p *preview) show(ctx workflow.Context, install bool) (err error) {
	var result contract.AppResult
	if install {
		p.run.Log.Emit(ctx, event.Called(0, contract.AppInstall, "install; the first time, building the image takes a few minutes", contract.Text{}))
		if result, err = durable.Do(ctx, p.run, step.AppInstall, p.Tree, bookkeeping("the image and the dependencies")); err != nil {
			return err
		}
	}
	if result.Stage == "" {
		if install {
			p.run.Log.Emit(ctx, event.Called(0, contract.AppCheck, "start the app", contract.Text{}))
		}
		in := contract.AppCheckInput{Tree: p.Tree, Stage: 1, Validate: p.run.Input.Settings.App.Mode == contract.AppValidate}
		if result, err = durable.Do(ctx, p.run, step.AppCheck, in, bookkeeping("the app's health")); err != nil {
			return err
		}
	}
	p.run.Log.Emit(ctx, event.AppChecked(0, result))
	p.Last, p.Last.Action = result, ""
	return nil
}
