package main

import (
	"context"
	"fmt"

	"hydranet/internal/runs"
	"hydranet/internal/runs/engine"
)

// diagnoseEngine says how the engine stands, without starting the embedded one.
func (a *app) diagnoseEngine(ctx context.Context, service *runs.Service) (detail string, err error) {
	if cluster := engine.Cluster(a.getenv); cluster != "" {
		_, err := service.Engine(ctx)
		return "Temporal answers at " + cluster, err
	}
	files := engine.FilesIn(service.Home.Dir)
	detail = "embedded and not running; a command that needs it starts it"
	if endpoint, running := files.Running(); running {
		detail = fmt.Sprintf("embedded, process %d at %s; it exits soon after its last client", endpoint.PID, endpoint.Address)
	}
	return detail, files.Check(ctx)
}

func (a *app) repairEngine(ctx context.Context) error {
	service, err := a.service()
	if err != nil {
		return err
	}
	notes, err := service.RepairEngine(ctx)
	for _, note := range notes {
		a.progress(note)
	}
	return err
}
