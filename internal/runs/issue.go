package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/forge/github"
	"hydranet/internal/text"
)

// IssueLimit bounds a bug report, wherever it comes from.
var IssueLimit = text.Limit{Megabytes: 4, Remedy: "cut it down to the report and the relevant part of any log"}

// CheckIssue refuses a bug report past that limit.
func CheckIssue(issue string) error { return IssueLimit.Check("the issue", int64(len(issue))) }

var link = regexp.MustCompile(`^https?://\S+$`)

// IssueText returns a bug report that was given as its text, or as the link to a GitHub issue.
func (s Intake) IssueText(ctx context.Context, given string) (string, error) {
	if given = strings.TrimSpace(given); !link.MatchString(given) {
		return given, CheckIssue(given)
	}
	issue, err := github.ParseIssue(given)
	if err != nil {
		return "", err
	}
	content, err := issue.Read(ctx, s.Getenv)
	return content, cmp.Or(err, CheckIssue(content))
}

// ReadIssue is IssueText for someone at this machine, who may also name a file, or - for stdin.
func (s Intake) ReadIssue(ctx context.Context, source string, stdin io.Reader) (string, error) {
	reader := stdin
	switch info, err := os.Stat(source); {
	case source == "-":
	case err == nil && info.IsDir():
		return "", fault.New("--issue %s is a folder", source).Remedy("name the file that holds the bug report, or give its text")
	case err == nil:
		f, err := os.Open(source)
		if err != nil {
			return "", fault.New("cannot read the issue: %w", err).Remedy("make the file readable")
		}
		defer f.Close()
		reader = f
	case !link.MatchString(source) && config.MeantAsFile(source):
		return "", fault.New("the issue file %s does not exist", source).Remedy("check the path, which is relative to the current folder, or give the report's text")
	default:
		content, err := s.IssueText(ctx, source)
		if err != nil {
			return "", err
		}
		reader = strings.NewReader(content)
	}
	raw, err := IssueLimit.Read("the issue", reader)
	if err != nil {
		return "", err
	}
	content, err := text.Decode(raw)
	if err != nil {
		return "", fmt.Errorf("cannot read the issue %s: %w", text.Brief(source), err)
	}
	if content = strings.TrimSpace(content); content == "" {
		return "", fault.New("the issue is empty").Remedy("describe the bug: what happens, and what should happen")
	}
	return content, nil
}

// TargetPullRequest makes origin's run end in a pull request, which closes the issue if that is a link.
func (s Intake) TargetPullRequest(ctx context.Context, origin *workspace.Origin, issue string, progress func(string)) error {
	upstream, err := origin.Upstream(ctx)
	if err != nil {
		return err
	}
	var linked *github.Issue
	if parsed, err := github.ParseIssue(issue); err == nil {
		linked = &parsed
	}
	checkout := github.Checkout{Remotes: origin.RemoteURLs(ctx), Remote: upstream.Remote, Head: origin.Head, Branch: upstream.Branch, TryPush: origin.TryPush, Progress: progress}
	target, err := github.NewTarget(ctx, checkout, linked, s.Getenv)
	if err != nil {
		return err
	} else if target.Fork != nil {
		progress(fmt.Sprintf("pull request: to %s, through your fork %s", target.Repo, target.Fork))
	}
	origin.PullRequest, err = json.Marshal(target)
	return err
}
