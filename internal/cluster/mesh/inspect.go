package mesh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/sandbox/inspection"
)

// inspections say of each back end that has been inspected here whether it passed. One inspection runs at a time.
type inspections struct {
	sync.Mutex
	passed sync.Map
}

func (i *inspections) outcome(backend string) (passed, inspected bool) {
	value, inspected := i.passed.Load(backend)
	return value == true, inspected
}

// Site is this machine, for an executor. A run that names no back end must not get one that has failed.
func (n *Node) Site() executor.Site {
	site := n.Home.Site(n.Getenv)
	site.Node, site.Backend, site.Image = true, n.Backend, n.Image
	if passed, inspected := n.inspected.outcome(sandbox.BackendDocker); inspected && !passed && site.Backend == "" && site.Image == "" {
		site.Backend = sandbox.BackendBubblewrap
	}
	return site
}

func (n *Node) inspect(ctx context.Context, backend, image string) inspection.Report {
	dir, remove := n.work.lend()
	defer remove()
	report := inspection.Run(ctx, inspection.Options{Dir: dir, Home: n.Home.ID, Backend: backend, Image: image, Build: func(ctx context.Context) (string, error) {
		built, err := environment.BuildImage(ctx, environment.Languages[0], environment.Options{
			BaseImage: n.Getenv("HYDRA_BASE_IMAGE"), Dir: dir, Owner: sandbox.Owner{Home: n.Home.ID, Run: "image"}, Progress: func(line string) { n.Logger.Info(line) },
		})
		return built.Name, err
	}})
	report.Node = n.identity.Name
	return report
}

// Trust returns nil once a back end has passed its inspection on this node. No step may use it before.
func (n *Node) Trust(ctx context.Context, backend, image string) error {
	if passed, _ := n.inspected.outcome(backend); passed {
		return nil
	}
	n.inspected.Lock()
	defer n.inspected.Unlock()
	if passed, _ := n.inspected.outcome(backend); passed {
		return nil
	}
	report := n.inspect(ctx, backend, image)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if n.inspected.passed.Store(backend, report.Passed); !report.Passed {
		return fault.New("%s fails its inspection: %s", backend, report.Problem()).Remedy("`hydra sandbox inspect --node %s` shows the whole report", n.identity.Name)
	}
	return nil
}

// checkSandbox wants one back end that works, of those that a run which names none could get.
func (n *Node) checkSandbox(ctx context.Context) error {
	backends := slices.DeleteFunc([]string{sandbox.BackendDocker, sandbox.BackendBubblewrap}, func(backend string) bool {
		return cmp.Or(n.Backend, backend) != backend || n.Image != "" && backend != sandbox.BackendDocker
	})
	for _, backend := range backends {
		if passed, _ := n.inspected.outcome(backend); passed && available(ctx, backend) == nil {
			return nil
		}
	}
	var problems []error
	for _, backend := range backends {
		err := available(ctx, backend)
		if err == nil {
			err = n.Trust(ctx, backend, n.Image)
		}
		if err == nil {
			return nil
		}
		problems = append(problems, err)
	}
	return cmp.Or(errors.Join(problems...), fault.New("bubblewrap cannot run an image").Remedy("drop --image, or use --sandbox docker"))
}

func available(ctx context.Context, backend string) error {
	if backend == sandbox.BackendBubblewrap {
		_, err := sandbox.NewBubblewrap()
		return err
	}
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return err
	}
	return docker.Close()
}

func (s sandboxService) Inspect(ctx context.Context, request *meshv1.InspectRequest) (*meshv1.InspectResponse, error) {
	n := s.node
	n.inspected.Lock()
	defer n.inspected.Unlock()
	image := cmp.Or(request.GetImage(), n.Image)
	report := n.inspect(ctx, cmp.Or(request.GetBackend(), n.Backend), image)
	if image == n.Image && ctx.Err() == nil {
		n.inspected.passed.Store(report.Backend, report.Passed)
	}
	encoded, err := json.Marshal(report)
	return &meshv1.InspectResponse{Report: encoded}, err
}

// Inspect runs the checklist on the node. An empty backend or image means the node's own.
func (s *SandboxNode) Inspect(ctx context.Context, backend, image string) (report inspection.Report, err error) {
	response, err := s.client.Inspect(ctx, &meshv1.InspectRequest{Backend: backend, Image: image})
	if err != nil {
		return report, s.failure(err)
	}
	err = json.Unmarshal(response.GetReport(), &report)
	return report, err
}
