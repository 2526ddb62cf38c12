package github

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"

	api "github.com/google/go-github/v84/github"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// Occasion is why a workflow asks for hydra.
type Occasion int

// The occasions.
const (
	Proposed Occasion = iota + 1
	BuildFailed
	Labelled
	Reviewed
)

// Trigger is what the event of a workflow asks for.
type Trigger struct {
	Repo
	Occasion Occasion
	// Ignored says why the event asks for nothing. It is empty if there is an Occasion.
	Ignored string
	// Branch is where the work begins, and Commit the one that failed, or the head of a proposed change.
	Branch, Commit string
	// Number is that of the issue or the pull request, and Build that of another workflow's run.
	Number int
	Build  int64
	// Labeller has labelled the issue At a time when it said Text.
	Labeller, Text string
	At             time.Time
}

// payload has the parts of every event that hydra reads.
type payload struct {
	Action      string
	Repository  *api.Repository
	Sender      *api.User
	Label       *api.Label
	Issue       *api.Issue
	Review      *api.PullRequestReview
	PullRequest *api.PullRequest `json:"pull_request"`
	WorkflowRun *api.WorkflowRun `json:"workflow_run"`
}

// Workflow is one job of GitHub Actions: its variables, and the JSON of its event.
type Workflow struct {
	Getenv func(string) string
	Event  []byte
}

func (w Workflow) read() (t Trigger, p payload, err error) {
	server, _ := url.Parse(w.Getenv("GITHUB_SERVER_URL"))
	owner, name, _ := strings.Cut(w.Getenv("GITHUB_REPOSITORY"), "/")
	if server == nil || server.Host == "" || name == "" {
		return t, p, fault.New("GITHUB_SERVER_URL or GITHUB_REPOSITORY is not set").Remedy("run this in a workflow of GitHub Actions")
	}
	if err := json.Unmarshal(w.Event, &p); err != nil {
		return t, p, fault.New("the workflow's event cannot be read: %w", err).Remedy("leave GITHUB_EVENT_PATH as the runner sets it")
	}
	return Trigger{Repo: Repo{server.Host, owner, name}}, p, nil
}

// Address is where git finds the repository.
func (w Workflow) Address() string {
	return strings.TrimSuffix(w.Getenv("GITHUB_SERVER_URL"), "/") + "/" + w.Getenv("GITHUB_REPOSITORY")
}

// ToVerify reads the event of a job that verifies.
func (w Workflow) ToVerify() (Trigger, error) {
	t, p, err := w.read()
	if event := w.Getenv("GITHUB_EVENT_NAME"); err == nil && (event != "pull_request" || p.PullRequest == nil) {
		err = fault.New("verify does not run on the event %s", event).Remedy("use `on: pull_request`, under which a fork gets no secret and no right to write")
	}
	t.Occasion, t.Number, t.Branch, t.Commit = Proposed, p.PullRequest.GetNumber(), p.PullRequest.GetBase().GetRef(), p.PullRequest.GetHead().GetSHA()
	return t, err
}

// ToFix reads the event of a job that fixes. That job holds keys and may write, so it ignores all that comes from a
// fork, and all that hydra itself has caused.
func (w Workflow) ToFix(label string) (Trigger, error) {
	t, p, err := w.read()
	if err != nil {
		return t, err
	}
	head, run := p.PullRequest.GetHead(), p.WorkflowRun
	switch event := w.Getenv("GITHUB_EVENT_NAME"); event {
	case "issues":
		t.Occasion, t.Number, t.Branch = Labelled, p.Issue.GetNumber(), p.Repository.GetDefaultBranch()
		t.Labeller, t.Text, t.At = p.Sender.GetLogin(), p.Issue.GetTitle()+"\n\n"+p.Issue.GetBody(), p.Issue.GetUpdatedAt().Time
		t.ignoreIf(p.Action != "labeled" || !strings.EqualFold(p.Label.GetName(), label), "the issue did not just get the label "+label)
		t.ignoreIf(p.Issue.GetState() != "open", "the issue is closed")
	case "pull_request_review":
		t.Occasion, t.Number, t.Branch = Reviewed, p.PullRequest.GetNumber(), p.PullRequest.GetBase().GetRef()
		t.ignoreIf(!t.is(head.GetRepo()), fromFork)
		t.ignoreIf(!isFixBranch(head.GetRef()), notOurs)
		t.ignoreIf(p.Action != "submitted" || !asksForWork(p.Review), "the review asks for no change")
	case "workflow_run":
		t.Occasion, t.Branch, t.Commit, t.Build = BuildFailed, run.GetHeadBranch(), run.GetHeadSHA(), run.GetID()
		t.ignoreIf(run.GetConclusion() != "failure", "the build has not failed")
		t.ignoreIf(!t.is(run.GetHeadRepository()), fromFork)
		t.ignoreIf(run.GetName() == w.Getenv("GITHUB_WORKFLOW") || !isBuild(run.GetEvent()), "what has failed is no build of a branch")
	case "pull_request":
		t.Occasion, t.Branch, t.Commit = BuildFailed, head.GetRef(), head.GetSHA()
		t.ignoreIf(!t.is(head.GetRepo()), fromFork)
	case "push", "schedule", "workflow_dispatch":
		branch, isBranch := strings.CutPrefix(w.Getenv("GITHUB_REF"), "refs/heads/")
		t.Occasion, t.Branch, t.Commit = BuildFailed, branch, w.Getenv("GITHUB_SHA")
		t.ignoreIf(!isBranch, "what has failed is no build of a branch")
	default:
		return t, fault.New("fix does not run on the event %s", event).Remedy("use workflow_run, issues or pull_request_review, or add it to a build as a step with `if: failure()`")
	}
	if t.Occasion == BuildFailed {
		t.ignoreIf(isFixBranch(t.Branch), "the branch is hydra's own")
		t.ignoreIf(strings.HasPrefix(t.Branch, "dependabot/"), "nobody has vetted the dependencies of that branch")
	}
	return t, nil
}

const fromFork, notOurs = "the code comes from a fork", "the pull request is not this action's"

func (t *Trigger) ignoreIf(condition bool, why string) {
	if condition && t.Ignored == "" {
		t.Occasion, t.Ignored = 0, why
	}
}

func (r Repo) is(other *api.Repository) bool {
	return strings.EqualFold(other.GetFullName(), r.String())
}

func isFixBranch(name string) bool { return strings.HasPrefix(name, contract.FixBranchPrefix) }

// isBuild leaves out the events that start hydra's own jobs.
func isBuild(event string) bool {
	return event == "push" || event == "pull_request" || event == "schedule" || event == "workflow_dispatch"
}

func asksForWork(review *api.PullRequestReview) bool {
	state := strings.ToLower(review.GetState())
	return review.GetUser().GetType() != "Bot" && (state == "commented" || state == "changes_requested")
}
