package api

import (
	"net/http"
	"path/filepath"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
)

// Whoever can direct a command that has a secret can read that secret, in a form that no redaction knows.
// So only an admin directs such commands.

// mayDirect refuses anyone else a run, or an app sandbox, that was given a secret.
func (r *request) mayDirect(run store.Run) error {
	if r.grant.Role.includes(Admin) {
		return nil
	}
	manifest, err := run.Manifest()
	if err == nil && len(manifest.Input.Settings.Secrets) > 0 {
		return refusal{http.StatusForbidden, fault.New("%s was given a secret, so only an admin may act on it", run.ID).Remedy("use a token from `hydra dashboard-token --role admin`, or start a new run")}
	}
	return err
}

// withholdSecrets keeps those that the server's own settings name from what anyone else starts.
func (r *request) withholdSecrets(settings *contract.Settings, note func(string)) {
	if len(settings.Secrets) > 0 && !r.grant.Role.includes(Admin) {
		note("note: only what an admin starts gets the secrets " + strings.Join(settings.Secrets, ", "))
		settings.Secrets = nil
	}
}

// mayRead refuses the working folders in a home as a repository: a command may have left a secret there.
func mayRead(home *store.Home, repo string) error {
	dir, _ := filepath.EvalSymlinks(repo)
	root, _ := filepath.EvalSymlinks(home.Dir)
	if inside, err := filepath.Rel(root, dir); err == nil && workspace.Within(inside, []string{"runs", "apps", "node"}) {
		return refusal{http.StatusForbidden, fault.New("%s belongs to another run", repo).Remedy("name a repository of your own, or fork that run")}
	}
	return nil
}
