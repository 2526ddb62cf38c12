package mesh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"hydranet/internal/environment"
	"hydranet/internal/inspection"
	"hydranet/internal/mesh/meshv1"
	"hydranet/internal/sandbox"
)

// inspections are the back ends that have passed on this node. One inspection runs at a time.
type inspections struct {
	sync.Mutex
	passed map[string]bool
}

func (n *Node) inspect(ctx context.Context, backend, image string) inspection.Report {
	dir, remove := n.work.lend()
	defer remove()
	report := inspection.Run(ctx, inspection.Options{Dir: dir, Home: n.Home.ID, Backend: backend, Image: image, Build: func(ctx context.Context) (string, error) {
		built, err := environment.BuildImage(ctx, environment.Python, environment.Options{
			BaseImage: n.Getenv("HYDRA_BASE_IMAGE"), Dir: dir, Owner: sandbox.Owner{Home: n.Home.ID, Run: "image"}, Progress: func(line string) { n.Logger.Info(line) },
		})
		return built.Name, err
	}})
	report.Node = n.identity.Name
	return report
}

// Trust returns nil once a back end has passed its inspection on this node. No step may use it before.
func (n *Node) Trust(ctx context.Context, backend, image string) error {
	n.inspected.Lock()
	defer n.inspected.Unlock()
	if n.inspected.passed[backend] {
		return nil
	}
	if report := n.inspect(ctx, backend, image); !report.Passed {
		return fmt.Errorf("%s fails its inspection: %s\n  `hydra sandbox inspect --node %s` shows the whole report", backend, report.Problem(), n.identity.Name)
	}
	n.inspected.passed[backend] = true
	return nil
}

// checkSandbox wants one back end that works, of those that a run which names none could get.
func (n *Node) checkSandbox(ctx context.Context) error {
	var problems []error
	for _, backend := range []string{sandbox.BackendDocker, sandbox.BackendBubblewrap} {
		if cmp.Or(n.Backend, backend) != backend || n.Image != "" && backend != sandbox.BackendDocker {
			continue
		}
		err := available(ctx, backend)
		if err == nil {
			err = n.Trust(ctx, backend, n.Image)
		}
		if err == nil {
			return nil
		}
		problems = append(problems, err)
	}
	return cmp.Or(errors.Join(problems...), errors.New("bubblewrap cannot run an image\n  drop --image, or use --sandbox docker"))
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
	report, err := json.Marshal(n.inspect(ctx, cmp.Or(request.GetBackend(), n.Backend), cmp.Or(request.GetImage(), n.Image)))
	return &meshv1.InspectResponse{Report: report}, err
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
