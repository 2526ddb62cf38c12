package api

import (
	"net/http"

	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
)

// ServerSettings are what an admin may change while the server runs.
type ServerSettings struct {
	EnableSandboxes bool `json:"enableSandboxes"`
	// OverriddenBy names the variable that decides instead of the stored setting.
	OverriddenBy string `json:"overriddenBy,omitempty"`
}

// NewSettings changes the stored settings.
type NewSettings struct {
	EnableSandboxes *bool `json:"enableSandboxes"`
}

func (s *server) showSettings(*request) (ServerSettings, error) {
	enabled, overridden, err := s.Runs.Home.Sandboxes(s.Runs.Getenv)
	settings := ServerSettings{EnableSandboxes: enabled}
	if overridden {
		settings.OverriddenBy = store.SandboxesVariable
	}
	return settings, err
}

func (s *server) changeSettings(r *request, in NewSettings) (ServerSettings, error) {
	if in.EnableSandboxes == nil {
		return ServerSettings{}, refusal{http.StatusBadRequest, fault.New("the body changes nothing").Remedy("give enableSandboxes as true or false")}
	}
	if err := s.Runs.Home.EnableSandboxes(*in.EnableSandboxes); err != nil {
		return ServerSettings{}, err
	}
	return s.showSettings(r)
}

// offersSandboxes is read on every request. A setting that cannot be read is off, and Settings shows why.
func (s *server) offersSandboxes() bool {
	enabled, _, _ := s.Runs.Home.Sandboxes(s.Runs.Getenv)
	return enabled
}

func (s *server) listPreviews(*request) ([]string, error) {
	if s.offersSandboxes() {
		return []string{"sandboxes"}, nil
	}
	return []string{}, nil
}
