package workflows

import (
	"encoding/json"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// App is one app sandbox. It validates the app once, or watches the checkout until it is cancelled.
func App(ctx workflow.Context, in contract.FixInput) (contract.AppResult, error) {
	r, err := newRun(ctx, in)
	if err != nil {
		return contract.AppResult{}, err
	}
	if r.Preview == nil {
		r.Preview = &preview{Tree: in.Start.Tree}
		r.dispatch(ctx)
		err = r.showApp(ctx, true)
	} else {
		r.reportApp(ctx, 0, r.Preview.Last) // so that the newest segment alone tells the app's state
	}
	if keep := in.Settings.App.Keep; err == nil && keep > 0 {
		err = workflow.Sleep(ctx, keep)
	}
	for err == nil && in.Settings.App.Mode == contract.AppWatch {
		if err = r.followCheckout(ctx); err == nil && r.segmentFull(ctx) {
			if in.Carried, err = json.Marshal(r.state); err == nil {
				return r.Preview.Last, workflow.NewContinueAsNewError(ctx, contract.AppWorkflow, in)
			}
		}
	}
	if err != nil && ctx.Err() == nil {
		r.Preview.Last = contract.AppResult{Stage: contract.AppContainer, Error: err.Error()}
		r.reportApp(ctx, 0, r.Preview.Last)
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	r.suspended = ""
	_, err = step[contract.Nothing](ctx, r, request{activity: contract.Cleanup, summary: "remove the sandbox", chore: true}, contract.Nothing{})
	r.emit(ctx, contract.Event{Type: contract.RunComplete, Summary: "the sandbox is removed"})
	return r.Preview.Last, err
}

// preview is the position of an App workflow.
type preview struct {
	Tree string             `json:"tree"`
	Last contract.AppResult `json:"last"`
}

// followCheckout waits for a change, or for the interval, and checks the app.
func (r *run) followCheckout(ctx workflow.Context) error {
	seen, err := step[contract.AppAwaitResult](ctx, r, request{activity: contract.AppAwait, summary: "wait for a change", chore: true}, r.Preview.Tree)
	if err != nil {
		return err
	}
	changed, uninstalled := seen.Tree != r.Preview.Tree, r.Preview.Last.Stage == contract.AppDependencies
	if r.Preview.Tree = seen.Tree; changed {
		r.emit(ctx, contract.Event{Type: contract.ToolResult, Tool: contract.AppAwait, Summary: seen.Summary})
	} else if uninstalled {
		return nil
	}
	return r.showApp(ctx, seen.Reinstall || uninstalled)
}

func (r *run) showApp(ctx workflow.Context, install bool) (err error) {
	var result contract.AppResult
	if install {
		r.emit(ctx, contract.Event{Type: contract.ToolCalled, Tool: contract.AppInstall, Summary: "install; the first time, building the image takes a few minutes"})
		if result, err = step[contract.AppResult](ctx, r, request{activity: contract.AppInstall, summary: "the image and the dependencies", chore: true}, r.Preview.Tree); err != nil {
			return err
		}
	}
	if result.Stage == "" {
		if install {
			r.emit(ctx, contract.Event{Type: contract.ToolCalled, Tool: contract.AppCheck, Summary: "start the app"})
		}
		in := contract.AppCheckInput{Tree: r.Preview.Tree, Stage: 1, Validate: r.in.Settings.App.Mode == contract.AppValidate}
		if result, err = step[contract.AppResult](ctx, r, request{activity: contract.AppCheck, summary: "the app's health", chore: true}, in); err != nil {
			return err
		}
	}
	r.reportApp(ctx, 0, result)
	r.Preview.Last, r.Preview.Last.Action = result, ""
	return nil
}

func (r *run) reportApp(ctx workflow.Context, attempt int, result contract.AppResult) {
	event := contract.Event{Type: contract.SandboxTestPassed, Attempt: attempt, Tool: contract.AppCheck, App: &result, Summary: "the app is healthy"}
	if result.Action != "" {
		event.Summary = "the app has " + result.Action + ", and is healthy"
	}
	if !result.Healthy {
		event.Type, event.Summary, event.Detail = contract.SandboxTestFailed, result.Failure(), result.Logs
	}
	r.emit(ctx, event)
}
