package api

import (
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"sync"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/propose/external"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// NewRun asks for a run. Its settings have the keys of hydra.config.json, and the values of the flags.
type NewRun struct {
	Repo string `json:"repo"`
	// Issue is the report's text, or the link to a GitHub issue. It never names a file of the server's.
	// It may be left out if the settings name a test.
	Issue    string            `json:"issue,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
}

// NewFork asks for a run that starts at a checkpoint of another.
type NewFork struct {
	At          string            `json:"at"`
	Instruction string            `json:"instruction,omitempty"`
	Settings    map[string]string `json:"settings,omitempty"`
}

// Started names a new run. Notes are what `hydra fix` would have printed first.
type Started struct {
	Run   string   `json:"run"`
	Notes []string `json:"notes"`
}

// operatorSettings reach nothing outside a sandbox without a network, and install nothing but a known agent.
// Every other setting needs an admin.
var operatorSettings = []string{
	"model", "agent", "escalate", "protocol", "search", "good", "context_window", "test", "suite", "allow_test_change", "trust_exit_code", "path",
	"max_attempts", "max_steps", "max_tokens", "max_cost", "timeout", "heads", "approve",
	"app", "app_start", "app_port", "app_health", "app_e2e", "app_ignore_log",
	"reaper.enabled", "reaper.alpha", "reaper.beta", "reaper.gamma", "reaper.threshold", "reaper.window",
}

func (r *request) settings(given map[string]string) (*config.Flags, error) {
	flags, err := config.Given(given)
	if err != nil {
		return nil, refusal{http.StatusBadRequest, err}
	}
	for key := range maps.Keys(given) {
		if !r.grant.Role.includes(Admin) && !slices.Contains(operatorSettings, key) {
			return nil, refusal{http.StatusForbidden, fault.New("only an admin may set %s", key).Remedy("leave it out, or use a token from `hydra dashboard-token --role admin`")}
		}
	}
	return flags, nil
}

func listAgents(*request) ([]string, error) {
	return append([]string{contract.OwnSearch}, external.Names()...), nil
}

func (s *server) startRun(r *request, in NewRun) (Started, error) {
	if err := s.checkRepo(in.Repo); err != nil {
		return Started{}, err
	}
	flags, err := r.settings(in.Settings)
	if err != nil {
		return Started{}, err
	}
	return s.launch(func(note func(string)) (run store.Run, unlock func(), err error) {
		request := runs.Request{Progress: note}
		if request.Issue, err = s.Runs.Intake.IssueText(r.Context(), in.Issue); err != nil {
			return run, nil, err
		}
		if request.Origin, request.Settings, err = s.Runs.Inspect(r.Context(), in.Repo, flags, note); err != nil {
			return run, nil, err
		}
		r.withholdSecrets(&request.Settings, note)
		return s.Runs.Intake.Prepare(r.Context(), request)
	})
}

func (s *server) checkRepo(repo string) error {
	if !filepath.IsAbs(repo) {
		return refusal{http.StatusBadRequest, fault.New("the repository %q is no absolute path", repo).Remedy("give {repo} its whole path on the machine that runs `hydra serve`")}
	}
	return mayRead(s.Runs.Home, repo)
}

func (s *server) forkRun(r *request, in NewFork) (Started, error) {
	parent, err := s.find(r)
	if err != nil {
		return Started{}, err
	}
	flags, err := r.settings(in.Settings)
	if err != nil {
		return Started{}, err
	}
	for key := range maps.Keys(in.Settings) {
		if !slices.Contains(runs.ForkSettings, key) {
			return Started{}, refusal{http.StatusBadRequest, fault.New("a fork keeps its parent's %s", key).Remedy("leave it out, or start a new run")}
		}
	}
	if err := r.mayDirect(parent); err != nil {
		return Started{}, err
	}
	return s.launch(func(note func(string)) (store.Run, func(), error) {
		return s.Runs.Intake.Fork(r.Context(), parent, in.At, in.Instruction, flags, note)
	})
}

// launch leaves the run that prepare records with this server.
func (s *server) launch(prepare func(note func(string)) (store.Run, func(), error)) (Started, error) {
	var mu sync.Mutex
	notes := []string{}
	run, unlock, err := prepare(func(line string) {
		mu.Lock()
		defer mu.Unlock()
		notes = append(notes, line)
	})
	if err != nil {
		return Started{}, refusal{http.StatusUnprocessableEntity, err}
	}
	defer unlock()
	mu.Lock()
	defer mu.Unlock()
	return Started{run.ID, notes}, s.Runs.Home.AssignToServer(run)
}
