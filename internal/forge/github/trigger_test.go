package github

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAJobThatFixesIgnoresForksAndWhatItHasCaused(t *testing.T) {
	events := map[string]string{
		"workflow_run": `{"workflow_run": {"name": "test", "event": "push", "conclusion": "failure", "head_branch": "main", "head_repository": {"full_name": "acme/stats"}}}`,
		"pull_request": `{"pull_request": {"head": {"ref": "topic", "repo": {"full_name": "acme/stats"}}}}`,
		"issues":       `{"action": "labeled", "label": {"name": "Hydra"}, "issue": {"state": "open"}}`,
		"pull_request_review": `{"action": "submitted", "review": {"state": "changes_requested", "user": {"type": "User"}},
			"pull_request": {"head": {"ref": "hydra/fix-1", "repo": {"full_name": "acme/stats"}}}}`,
	}
	read := func(name, event string) (Trigger, error) {
		variables := map[string]string{"GITHUB_SERVER_URL": "https://github.invalid", "GITHUB_REPOSITORY": "Acme/stats", "GITHUB_WORKFLOW": "hydra", "GITHUB_EVENT_NAME": name, "GITHUB_REF": "refs/tags/v1"}
		return Workflow{func(name string) string { return variables[name] }, []byte(event)}.ToFix("hydra")
	}
	for _, c := range [][4]string{
		{"workflow_run", "acme/", "me/", "fork"}, {"workflow_run", `{"full_name": "acme/stats"}`, "null", "fork"}, {"workflow_run", "failure", "cancelled", "has not failed"},
		{"workflow_run", `"test"`, `"hydra"`, "no build"}, {"workflow_run", "push", "workflow_run", "no build"}, {"workflow_run", "push", "pull_request_review", "no build"},
		{"workflow_run", "main", "hydra/fix-1", "hydra's own"}, {"workflow_run", "main", "dependabot/pip/six", "vetted"},
		{"pull_request", "acme/", "me/", "fork"}, {"pull_request", "topic", "hydra/fix-1", "hydra's own"},
		{"issues", "Hydra", "bug", "label"}, {"issues", "labeled", "unlabeled", "label"}, {"issues", "open", "closed", "closed"},
		{"pull_request_review", "acme/", "me/", "fork"}, {"pull_request_review", "hydra/fix-1", "topic", "not this action's"},
		{"pull_request_review", "User", "Bot", "no change"}, {"pull_request_review", "changes_requested", "approved", "no change"},
	} {
		wanted, err := read(c[0], events[c[0]])
		require.NoError(t, err)
		require.NotZero(t, wanted.Occasion, c)
		ignored, err := read(c[0], strings.Replace(events[c[0]], c[1], c[2], 1))
		require.NoError(t, err)
		require.Zero(t, ignored.Occasion, c)
		require.Contains(t, ignored.Ignored, c[3], c)
	}
	tag, err := read("push", "{}")
	require.NoError(t, err)
	require.Zero(t, tag.Occasion)
	_, err = read("pull_request_target", events["pull_request"])
	require.ErrorContains(t, err, "does not run on the event")
}

func TestAModelsTextCannotStandForTheNote(t *testing.T) {
	own := Note{Cause: "issue 5", Issue: "it shows --> and <!-- /hydra -->"}
	found, is := readNote("Closes #5\n\n" + own.around(Note{Test: "true"}.around("")))
	require.True(t, is)
	require.Equal(t, own, found)
}
