package api

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"regexp"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// Run is what `hydra show --json` prints, with the issue's whole text.
type Run struct {
	runs.Report
	Issue string `json:"issue"`
	// Merge is the command that takes the fix into the checkout, on the server's machine.
	Merge string `json:"merge_command,omitempty"`
}

// LongText is a command, an output or a reply that was too long for its event.
type LongText struct {
	Text string `json:"text"`
}

var blobName = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (s *server) find(r *request) (store.Run, error) {
	run, err := s.Runs.Home.Find(r.PathValue("run"))
	if err != nil {
		return run, refusal{http.StatusNotFound, err}
	}
	return run, nil
}

func (s *server) listRuns(r *request) ([]runs.Summary, error) {
	filter := runs.Filter{State: contract.State(r.FormValue("state")), Verdict: contract.Verdict(r.FormValue("verdict"))}
	if err := filter.Check(); err != nil {
		return nil, refusal{http.StatusBadRequest, err}
	}
	return s.Runs.History.List(r.Context(), filter, func(run store.Run, err error) {
		s.Runs.Logger.Warn("a run is left out of the list", "run", run.ID, "error", err)
	})
}

func (s *server) showRun(r *request) (Run, error) {
	run, err := s.find(r)
	if err != nil {
		return Run{}, err
	}
	report, err := s.Runs.History.Report(r.Context(), run)
	if err != nil {
		return Run{}, err
	}
	manifest, err := run.Manifest()
	return Run{*report, manifest.Issue, report.MergeCommand()}, err
}

func (s *server) showDiff(r *request) (runs.Diff, error) {
	run, err := s.find(r)
	if err != nil {
		return runs.Diff{}, err
	}
	diff, err := s.Runs.History.Diff(r.Context(), run, r.FormValue("from"), r.FormValue("at"))
	if err != nil {
		return diff, refusal{http.StatusNotFound, err}
	}
	return diff, nil
}

const patchMedia = "text/x-diff"

// exportPatch sends the patch's own bytes. JSON would replace those that are no UTF-8.
func (s *server) exportPatch(w http.ResponseWriter, r *request) error {
	run, err := s.find(r)
	if err != nil {
		return err
	}
	diff, err := s.Runs.History.Diff(r.Context(), run, "", "")
	if err == nil {
		w.Header().Set("Content-Type", patchMedia)
		_, _ = io.WriteString(w, diff.Patch)
	}
	return err
}

func (s *server) showText(r *request) (LongText, error) {
	return stored(s, r, func(run store.Run, ref contract.Ref) (LongText, error) {
		text, err := run.Text(contract.Text{Ref: ref})
		return LongText{text}, err
	})
}

func (s *server) showConversation(r *request) ([]model.Message, error) {
	return stored(s, r, func(run store.Run, ref contract.Ref) ([]model.Message, error) {
		messages, err := (&conversation.Transcripts{Run: run}).Load(ref)
		return append([]model.Message{}, messages...), err
	})
}

// stored reads what a request's ref names in its run's store.
func stored[T any](s *server, r *request, read func(store.Run, contract.Ref) (T, error)) (found T, err error) {
	run, err := s.find(r)
	if err != nil {
		return found, err
	}
	ref := r.PathValue("ref")
	if err = fs.ErrNotExist; blobName.MatchString(ref) {
		found, err = read(run, contract.Ref(ref))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = refusal{http.StatusNotFound, fault.New("run %s holds nothing under %q", run.ID, ref).Remedy("take the reference from one of its events")}
	}
	return found, err
}
