package api

import (
	"cmp"
	"net/http"
	"slices"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// NewVerification asks for the verdict on a change. Head, Patch or PullRequest names it; with none, it is the working tree.
type NewVerification struct {
	Repo        string `json:"repo"`
	Base        string `json:"base,omitempty"`
	Head        string `json:"head,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
	// Patch is a file's bytes, and PatchName what to call it.
	Patch     *[]byte           `json:"patch,omitempty"`
	PatchName string            `json:"patch_name,omitempty"`
	Issue     string            `json:"issue,omitempty"`
	Settings  map[string]string `json:"settings,omitempty"`
}

func (s *server) verifyChange(r *request, in NewVerification) (Started, error) {
	if err := s.checkRepo(in.Repo); err != nil {
		return Started{}, err
	}
	if in.Head != "" && in.PullRequest != "" || in.Patch != nil && in.Head+in.PullRequest != "" {
		return Started{}, refusal{http.StatusBadRequest, fault.New("the change is named more than once").Remedy("give only one of {head}, {pull_request} and {patch}")}
	}
	flags, err := r.settings(in.Settings)
	if err != nil {
		return Started{}, err
	}
	for key := range in.Settings {
		if !slices.Contains(runs.VerifySettings, key) {
			return Started{}, refusal{http.StatusBadRequest, fault.New("%s has no effect on a verification", key).Remedy("leave it out")}
		}
	}
	return s.launch(func(note func(string)) (run store.Run, unlock func(), err error) {
		v := runs.Verification{
			Base: in.Base, Head: in.Head, PullRequest: in.PullRequest, Flags: flags, Progress: note,
			Restrict: func(settings *contract.Settings) { r.withholdSecrets(settings, note) },
		}
		if in.Patch != nil {
			v.Patch = &workspace.PatchFile{}
			if *v.Patch, err = workspace.ReadPatchFile(cmp.Or(in.PatchName, "the patch"), *in.Patch); err != nil {
				return run, nil, err
			}
		}
		if v.Issue, err = s.Runs.Intake.IssueText(r.Context(), in.Issue); err != nil {
			return run, nil, err
		}
		if v.Origin, err = workspace.Inspect(r.Context(), in.Repo); err != nil {
			return run, nil, err
		}
		return s.Runs.Intake.PrepareVerification(r.Context(), v)
	})
}
