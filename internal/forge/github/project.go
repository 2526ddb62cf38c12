package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	api "github.com/google/go-github/v84/github"
)

// Project is the repository that a workflow runs in.
type Project struct {
	Repo
	client *api.Client
}

// Connect makes no request yet.
func (r Repo) Connect(getenv func(string) string) (Project, error) {
	client, err := connect(r.Host, getenv)
	return Project{r, client}, err
}

// all reads every page of a list.
func all[T any](ctx context.Context, what string, pages iter.Seq2[T, error]) (items []T, _ error) {
	err := call(ctx, what, func() error {
		items = nil
		for item, err := range pages {
			if err != nil {
				return err
			}
			items = append(items, item)
		}
		return nil
	})
	return items, err
}

// MayWrite reports whether a user may push. Anyone can review, and a template can label an issue in anyone's name.
func (p Project) MayWrite(ctx context.Context, user string) (may bool, _ error) {
	err := call(ctx, "say what "+user+" may do in "+p.String(), func() error {
		level, _, err := p.client.Repositories.GetPermissionLevel(ctx, p.Owner, p.Name, user)
		if refused, is := errors.AsType[*api.ErrorResponse](err); is && refused.Response.StatusCode == http.StatusNotFound {
			return nil
		}
		may = level.GetPermission() == "admin" || level.GetPermission() == "write"
		return err
	})
	return may, err
}

// Discussion returns an issue's comments that people had written by then, and have not changed since.
func (p Project) Discussion(ctx context.Context, issue int, until time.Time) (text string, _ error) {
	comments, err := all(ctx, "read the issue's comments", p.client.Issues.ListCommentsIter(ctx, p.Owner, p.Name, issue, nil))
	for _, comment := range comments {
		if !comment.GetUpdatedAt().After(until) {
			text += quoted(comment)
		}
	}
	return text, err
}

// OpenFix returns the address of the open pull request that hydra has made for a cause, or "".
func (p Project) OpenFix(ctx context.Context, cause string) (string, error) {
	pulls, err := all(ctx, "list the pull requests", p.client.PullRequests.ListIter(ctx, p.Owner, p.Name, &api.PullRequestListOptions{State: "open", ListOptions: api.ListOptions{PerPage: 100}}))
	for _, pull := range pulls {
		if note, own := p.noteOf(pull); own && note.Cause == cause {
			return pull.GetHTMLURL(), err
		}
	}
	return "", err
}

func (p Project) noteOf(pull *api.PullRequest) (Note, bool) {
	note, found := readNote(pull.GetBody())
	return note, found && p.is(pull.GetHead().GetRepo()) && isFixBranch(pull.GetHead().GetRef())
}

// maxLog is how much of a job's log is read.
const maxLog = 64 << 20

// FailedLogs returns the logs of the failed jobs of a workflow's run.
func (p Project) FailedLogs(ctx context.Context, build int64) (logs []string, _ error) {
	jobs, err := all(ctx, "list the build's jobs, which needs `actions: read`", p.client.Actions.ListWorkflowJobsIter(ctx, p.Owner, p.Name, build, nil))
	for _, job := range jobs {
		if err != nil || job.GetConclusion() != "failure" {
			continue
		}
		err = call(ctx, "read the log of the job "+job.GetName(), func() error {
			address, _, err := p.client.Actions.GetWorkflowJobLogs(ctx, p.Owner, p.Name, job.GetID(), 1)
			if err != nil {
				return err
			}
			// The address is another host's, and signed, so the token stays here.
			log, err := download(ctx, address.String())
			logs = append(logs, log)
			return err
		})
	}
	return logs, err
}

func download(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: 5 * time.Minute}).Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // without the signed address
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxLog))
	return string(content), err
}

// Feedback is what reviewers ask of one of hydra's pull requests, as it is now.
type Feedback struct {
	// Ignored says why there is nothing to do.
	Ignored               string
	Text                  string
	Address, Branch, Head string
	// Note counts these reviews as heard.
	Note Note
}

// Feedback gathers every review that has had no answer, since GitHub drops a waiting job when another arrives.
func (p Project) Feedback(ctx context.Context, number int) (f Feedback, _ error) {
	pull, err := p.pull(ctx, number)
	if err != nil {
		return f, err
	}
	note, own := p.noteOf(pull)
	if !own {
		return Feedback{Ignored: notOurs}, nil
	} else if pull.GetState() != "open" {
		return Feedback{Ignored: "the pull request is closed"}, nil
	}
	f = Feedback{Address: pull.GetHTMLURL(), Branch: pull.GetHead().GetRef(), Head: pull.GetHead().GetSHA(), Note: note}
	reviews, err := all(ctx, "list the reviews", p.client.PullRequests.ListReviewsIter(ctx, p.Owner, p.Name, number, nil))
	if err != nil {
		return f, err
	}
	comments, err := all(ctx, "list the reviews' comments", p.client.PullRequests.ListCommentsIter(ctx, p.Owner, p.Name, number, nil))
	if err != nil {
		return f, err
	}
	for _, review := range reviews {
		if !asksForWork(review) || slices.Contains(note.Heard, review.GetID()) {
			continue
		}
		if may, err := p.MayWrite(ctx, review.GetUser().GetLogin()); err != nil {
			return f, err
		} else if may {
			f.Text, f.Note.Heard = f.Text+reviewText(review, comments), append(f.Note.Heard, review.GetID())
		}
	}
	if f.Text = strings.TrimSpace(f.Text); f.Text == "" {
		f.Ignored = "nobody who may write has asked for anything new"
	}
	return f, nil
}

func reviewText(review *api.PullRequestReview, comments []*api.PullRequestComment) string {
	text := review.GetBody()
	for _, comment := range comments {
		if comment.GetPullRequestReviewID() != review.GetID() {
			continue
		}
		place := comment.GetPath()
		if line := cmp.Or(comment.GetLine(), comment.GetOriginalLine()); line > 0 {
			place += fmt.Sprint(":", line)
		}
		text += "\n\nOn " + place + ": " + comment.GetBody()
	}
	return text + "\n\n"
}

func (p Project) pull(ctx context.Context, number int) (pull *api.PullRequest, _ error) {
	err := call(ctx, "read the pull request", func() (err error) {
		pull, _, err = p.client.PullRequests.Get(ctx, p.Owner, p.Name, number)
		return err
	})
	return pull, err
}

// Redescribe replaces the note of a pull request, and hydra's part of its body unless text is empty.
func (p Project) Redescribe(ctx context.Context, number int, note Note, text string) error {
	pull, err := p.pull(ctx, number)
	if err != nil {
		return err
	}
	body := noted.ReplaceAllStringFunc(pull.GetBody(), func(old string) string {
		return note.around(cmp.Or(text, strings.TrimSpace(noted.FindStringSubmatch(old)[2])))
	})
	return call(ctx, "edit the pull request", func() error {
		_, _, err := p.client.PullRequests.Edit(ctx, p.Owner, p.Name, number, &api.PullRequest{Body: &body})
		return err
	})
}

// Comment writes below an issue or a pull request. That is no review, so it starts no job of hydra's.
func (p Project) Comment(ctx context.Context, number int, text string) error {
	return call(ctx, "take a comment", func() error {
		_, _, err := p.client.Issues.CreateComment(ctx, p.Owner, p.Name, number, &api.IssueComment{Body: new(clipBody(text))})
		return err
	})
}
