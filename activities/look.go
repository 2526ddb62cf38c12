package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
)

// look serves the read and search tools.
func (s *searchSteps) look(ctx context.Context, _ string, in contract.ActInput) (contract.ActResult, error) {
	result := contract.ActResult{Tree: in.Tree}
	var look conversation.Look
	argument, err := s.run.Text(in.Action.Argument)
	if err == nil {
		err = json.Unmarshal([]byte(argument), &look)
	}
	if err != nil {
		return result, err
	}
	var text string
	if in.Action.Kind == contract.ActionRead {
		var found bool
		if text, found = look.Read(s.repo.FS(in.Tree), s.room(in.Model).Output()); !found {
			result.ExitCode = 1
		}
	} else if text, err = s.find(ctx, in.Tree, look); err != nil {
		return result, err
	}
	first, _, _ := strings.Cut(text, "\n")
	result.Summary = conversation.OneLine(s.redact(first))
	result.Output, err = s.keep(text)
	return result, err
}

func (s *searchSteps) find(ctx context.Context, tree string, look conversation.Look) (string, error) {
	text, err := look.Search(ctx, s.repo.FS(tree))
	if text != "" || err != nil {
		return text, err
	}
	related, err := s.rank(ctx, tree, retrieval.Query{Issue: look.Query})
	text = "No line matches.\n"
	for _, hit := range related.Files {
		text += fmt.Sprintf("Related: %s (%s)\n", hit.Path, hit.Why)
	}
	return text, err
}
