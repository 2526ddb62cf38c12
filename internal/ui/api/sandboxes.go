package api

import (
	"errors"
	"net/http"
	"os"
	"strconv"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
)

// NewSandbox asks for an app sandbox that watches a checkout. All but the repository is detected unless it is given.
type NewSandbox struct {
	Repo  string `json:"repo"`
	Start string `json:"start,omitempty"`
	Port  int    `json:"port,omitempty"`
	// Image is one that the server's engine holds.
	Image string `json:"image,omitempty"`
}

// Readiness says, before anything is asked for, whether a sandbox can be created.
type Readiness struct {
	// Problem says why none can.
	Problem string `json:"problem,omitempty"`
	// MissingImages are the languages whose image, for this version, would have to be built first.
	MissingImages []string `json:"missing_images"`
}

// Removed names what a DELETE has removed.
type Removed struct {
	ID string `json:"id"`
}

func (s *server) sandboxRoutes() []route {
	all := []route{
		get("/api/sandboxes", "listSandboxes", "List the app sandboxes, newest first and without their logs", s.listSandboxes),
		get("/api/sandboxes/readiness", "checkSandboxes", "Say whether Docker answers, and which images it lacks", s.checkSandboxes),
		post("/api/sandboxes", "createSandbox", "Run a repository's app, and watch its checkout", Operator, s.createSandbox).creates(),
		get("/api/sandboxes/{sandbox}", "showSandbox", "Show an app's health and logs, and to an operator the links that open it", s.showSandbox),
		post("/api/sandboxes/{sandbox}", "deleteSandbox", "End an app sandbox, and delete its record", Operator, s.deleteSandbox).by(http.MethodDelete),
	}
	for i := range all {
		all[i].preview, all[i].summary = true, all[i].summary+"; 404 unless enableSandboxes is on"
	}
	return all
}

func (s *server) checkSandboxes(r *request) (Readiness, error) {
	ready := Readiness{MissingImages: []string{}}
	missing, err := environment.MissingDesktops(r.Context(), s.Runs.Getenv("HYDRA_BASE_IMAGE"))
	if err != nil {
		ready.Problem = err.Error()
	}
	for _, language := range missing {
		ready.MissingImages = append(ready.MissingImages, string(language))
	}
	return ready, nil
}

// shown keeps the links from those who may not direct the app: whoever has them can use it and type on its desktop.
func (s *server) shown(r *request, status runs.AppStatus) runs.AppStatus {
	if !r.grant.Role.includes(Operator) || r.mayDirect(s.Runs.Home.Run(status.ID)) != nil {
		status.URL, status.DesktopURL = "", ""
	}
	return status
}

func (s *server) listSandboxes(r *request) ([]runs.AppStatus, error) {
	all, err := s.Runs.Apps.List(r.Context())
	for i := range all {
		all[i] = s.shown(r, all[i])
	}
	return all, err
}

func (s *server) findSandbox(r *request) (store.Run, error) {
	app, err := s.Runs.Home.FindApp(r.PathValue("sandbox"))
	if err != nil {
		err = refusal{http.StatusNotFound, err}
	}
	return app, err
}

func (s *server) showSandbox(r *request) (runs.AppStatus, error) {
	app, err := s.findSandbox(r)
	if err != nil {
		return runs.AppStatus{}, err
	}
	status, err := s.Runs.Apps.Status(r.Context(), app)
	if errors.Is(err, os.ErrNotExist) {
		err = refusal{http.StatusNotFound, fault.New("the sandbox %s has been deleted", app.ID).Remedy("GET /api/sandboxes lists the others")}
	}
	return s.shown(r, status), err
}

func (s *server) createSandbox(r *request, in NewSandbox) (runs.AppStatus, error) {
	if err := s.checkRepo(in.Repo); err != nil {
		return runs.AppStatus{}, err
	}
	given := map[string]string{"app": contract.AppWatch, "sandbox": sandbox.BackendDocker}
	for key, value := range map[string]string{"app_start": in.Start, "image": in.Image} {
		if value != "" {
			given[key] = value
		}
	}
	if in.Port != 0 {
		given["app_port"] = strconv.Itoa(in.Port)
	}
	flags, err := config.Given(given)
	if err != nil {
		return runs.AppStatus{}, refusal{http.StatusBadRequest, err}
	}
	started, err := s.launch(func(note func(string)) (app store.Run, unlock func(), err error) {
		origin, settings, err := s.Runs.Inspect(r.Context(), in.Repo, flags, note)
		if err == nil && in.Image != "" {
			err = holdsImage(r, in.Image)
		}
		if err != nil {
			return app, nil, err
		}
		r.withholdSecrets(&settings, note)
		return s.Runs.Apps.Prepare(r.Context(), origin, settings, note)
	})
	if err != nil {
		return runs.AppStatus{}, err
	}
	return s.Runs.Apps.Status(r.Context(), s.Runs.Home.Run(started.Run))
}

func holdsImage(r *request, name string) error {
	docker, err := sandbox.NewDocker(r.Context())
	if err != nil {
		return err
	}
	defer docker.Close()
	if _, err = docker.Image(r.Context(), name); errors.Is(err, sandbox.ErrNoImage) {
		return fault.New("the server's Docker engine has no image %s", name).Remedy("name one that `docker images` lists there, or leave the field empty")
	}
	return err
}

func (s *server) deleteSandbox(r *request, _ nothing) (Removed, error) {
	app, err := s.findSandbox(r)
	if err == nil {
		err = r.mayDirect(app)
	}
	if err == nil {
		err = s.Runs.Apps.Remove(r.Context(), app)
	}
	return Removed{app.ID}, err
}
