package workers

import (
	"context"
	"errors"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// teardownPatience bounds the wait for an orderly end after Ctrl-C. The sandbox dies with this process anyway.
const teardownPatience = time.Minute

// AttendApp is an app's worker until its workflow ends. The end of ctx cancels the workflow, which then tears down.
func AttendApp(ctx context.Context, service *runs.Service, app store.Run, visit func(contract.Event) error) error {
	_, stop := service.KeepLog(app.LogPath())
	defer stop()
	worker, err := Start(ctx, service, app, Full)
	if err != nil {
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(teardownPatience, end)
		_ = service.Control.Cancel(life, app)
	})()
	if err = service.History.Events(life, app, true, visit); err != nil {
		_ = service.Control.Cancel(life, app)
	}
	worker.Stop()
	return errors.Join(err, disk.RemoveAll(app.RepoDir()))
}
