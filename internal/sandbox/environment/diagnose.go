package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
)

// Finding is one line of `hydra doctor`.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Diagnose checks the named back end. With none named it checks both, and one that works is enough: the other's
// finding is then OK too, and says why it is not used.
func Diagnose(ctx context.Context, backend string) []Finding {
	if err := (Options{Backend: backend}).validate(); err != nil {
		return []Finding{NewFinding("sandbox", "", err)}
	}
	var findings []Finding
	if backend != sandbox.BackendBubblewrap {
		findings = append(findings, diagnoseDocker(ctx))
	}
	if backend != sandbox.BackendDocker {
		findings = append(findings, diagnoseBubblewrap(ctx))
	}
	if len(findings) == 2 && findings[0].OK != findings[1].OK {
		unused := &findings[slices.IndexFunc(findings, func(f Finding) bool { return !f.OK })]
		unused.OK, unused.Detail = true, "not used: "+unused.Detail
	}
	return findings
}

// NewFinding is OK, with its detail and what is not enforced, unless there is an error.
func NewFinding(name, detail string, err error, unenforced ...string) Finding {
	if err != nil {
		cause, remedy := fault.Split(err)
		return Finding{Name: name, Detail: cause, Remedy: strings.ReplaceAll(remedy.String(), "\n  ", "\n")}
	}
	return Finding{Name: name, OK: true, Detail: strings.Join(append([]string{detail}, unenforced...), "; ")}
}

func diagnoseDocker(ctx context.Context) Finding {
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return NewFinding(sandbox.BackendDocker, "", err)
	}
	defer docker.Close()
	engine, err := docker.Engine(ctx)
	detail := fmt.Sprintf("engine %s at %s", engine.Version, docker.Host())
	if engine.Rootless {
		detail = "rootless " + detail
	}
	return NewFinding(sandbox.BackendDocker, detail, err, engine.Unenforced()...)
}

func diagnoseBubblewrap(ctx context.Context) Finding {
	bubblewrap, err := sandbox.NewBubblewrap()
	if err != nil {
		return NewFinding(sandbox.BackendBubblewrap, "", err)
	}
	return NewFinding(sandbox.BackendBubblewrap, "a sandbox starts", tryStart(ctx, bubblewrap), bubblewrap.Unenforced()...)
}

func tryStart(ctx context.Context, backend sandbox.Backend) (err error) {
	dir, err := os.MkdirTemp("", "hydra-doctor-")
	if err != nil {
		return fault.New("cannot make a folder to try a sandbox in: %w", err).Remedy("free some space, or set TMPDIR")
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := sandbox.Adopt(dir); err != nil {
		return err
	}
	box, err := backend.Start(ctx, sandbox.Spec{Dir: dir})
	if err != nil {
		return err
	}
	return box.Close()
}
