package github

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	api "github.com/google/go-github/v84/github"

	"hydranet/internal/fault"
)

// Issue is the address of an issue.
type Issue struct {
	Repo
	Number int
}

func (i Issue) String() string { return fmt.Sprintf("%s#%d", i.Repo, i.Number) }

var issueURL = regexp.MustCompile(`^https?://([^/@]+)/([\w.-]+)/([\w.-]+)/(?:issues|pull)/(\d{1,9})/?([?#].*)?$`)

// ParseIssue reads the link to an issue.
func ParseIssue(link string) (Issue, error) {
	parts := issueURL.FindStringSubmatch(link)
	if parts == nil {
		return Issue{}, fault.New("%s is not the link to a GitHub issue", link).Remedy("give one such as https://github.com/OWNER/REPO/issues/12, or save the report in a file")
	}
	number, _ := strconv.Atoi(parts[4])
	return Issue{Repo{parts[1], parts[2], parts[3]}, number}, nil
}

// Read returns the issue's title, its text and all its comments but those of bots.
func (i Issue) Read(ctx context.Context, getenv func(string) string) (string, error) {
	client, err := connect(i.Host, getenv)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = call(ctx, "read "+i.String(), func() error {
		issue, _, err := client.Issues.Get(ctx, i.Owner, i.Name, i.Number)
		if err == nil {
			fmt.Fprintf(&text, "%s\n\n%s\n", issue.GetTitle(), issue.GetBody())
		}
		return err
	})
	for page := 1; page != 0 && err == nil; {
		err = call(ctx, "read the comments of "+i.String(), func() error {
			comments, response, err := client.Issues.ListComments(ctx, i.Owner, i.Name, i.Number, &api.IssueListCommentsOptions{ListOptions: api.ListOptions{Page: page, PerPage: 100}})
			if err != nil {
				return err
			}
			for _, comment := range comments {
				text.WriteString(quoted(comment))
			}
			page = response.NextPage
			return nil
		})
	}
	return text.String(), err
}

// quoted returns a comment as a part of an issue's text. A bot's is none.
func quoted(comment *api.IssueComment) string {
	if comment.GetUser().GetType() == "Bot" {
		return ""
	}
	return fmt.Sprintf("\nComment by %s:\n%s\n", comment.GetUser().GetLogin(), comment.GetBody())
}
