package activities

import (
	"encoding/json"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/runs/store"
	"hydranet/internal/secret"
)

// runInfo is what every step knows of its run.
type runInfo struct {
	home     *store.Home
	run      store.Run
	manifest store.Manifest
	settings contract.Settings
	getenv   func(string) string
	redact   func(string) string
}

// adopt takes a run's settings. The values that this process has for its secrets are redacted from now on, here and
// by whoever steers the run.
func (s *runInfo) adopt(manifest store.Manifest) error {
	s.manifest, s.settings = manifest, manifest.Input.Settings
	s.redact = secret.Redactor(s.getenv, s.settings.Secrets...)
	return s.run.AddFingerprints(secret.Fingerprints(s.getenv, s.run.ID, s.settings.Secrets...))
}

// keep stores text that came from a model, a command or a repository.
func (s *runInfo) keep(text string) (contract.Text, error) { return s.run.Keep(s.redact(text)) }

// withoutSecrets also knows the values that only a node has. It is slow, so it is for what a model writes into a file.
func (s *runInfo) withoutSecrets(text string) (string, error) {
	if len(s.settings.Secrets) == 0 {
		return text, nil
	}
	prints, err := s.run.Fingerprints()
	return secret.RedactByFingerprint(text, prints), err
}

func (s *runInfo) base() string { return s.manifest.Origin.Base.Tree }

// room is the space for a prompt to this model.
func (s *runInfo) room(model string) conversation.Room {
	facts := s.manifest.Models[model]
	return conversation.Room(facts.Window - facts.MaxOutput)
}

func (s *runInfo) putRedacted(value any) (contract.Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return s.run.Put([]byte(s.redact(string(data))))
}
