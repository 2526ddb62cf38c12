package runs

import (
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/secret"
)

// redactFor takes a run's secrets, and this process's keys, out of a text that a person gives to the run.
func (s *Base) redactFor(run store.Run, settings contract.Settings, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	prints, err := run.Fingerprints()
	if err != nil {
		return "", err
	}
	prints = append(prints, secret.Fingerprints(s.Getenv, run.ID, settings.Secrets...)...)
	for _, name := range settings.Secrets {
		if !slices.ContainsFunc(prints, func(p secret.Fingerprint) bool { return p.Name == name }) {
			return "", fault.New("the text cannot be checked for the run's secret %s, since no worker has had its value yet", name).
				Remedy("export %s here, or try again once the run is under way", name)
		}
	}
	return secret.Redactor(s.Getenv)(secret.RedactByFingerprint(text, prints)), nil
}

func (s *Base) noteSecretFiles(names []string, settings contract.Settings, progress func(string)) {
	if len(names) > 0 {
		listed := secret.Redactor(s.Getenv, settings.Secrets...)(strings.Join(names, ", "))
		progress("note: your uncommitted version of these is not copied, since it holds a secret's value: " + sandbox.Clip(listed, 600))
	}
}
