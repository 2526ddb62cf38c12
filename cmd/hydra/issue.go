package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"hydranet/internal/config"
	"hydranet/internal/forge/github"
	"hydranet/internal/text"
)

const maxIssueSize = 4 << 20

var link = regexp.MustCompile(`^https?://\S+$`)

// readIssue reads a bug report from its text, a file, GitHub or standard input.
func (a *app) readIssue(ctx context.Context, source string) (string, error) {
	var reader io.Reader = strings.NewReader(source)
	switch info, err := os.Stat(source); {
	case source == "-":
		reader = a.stdin
	case link.MatchString(source):
		issue, err := github.ParseIssue(source)
		if err != nil {
			return "", err
		}
		content, err := issue.Read(ctx, a.getenv)
		if err != nil {
			return "", err
		}
		reader = strings.NewReader(content)
	case err == nil && info.IsDir():
		return "", fmt.Errorf("--issue %s is a folder\n  name the file that holds the bug report, or give its text", source)
	case err == nil:
		f, err := os.Open(source)
		if err != nil {
			return "", fmt.Errorf("cannot read the issue: %w\n  make the file readable", err)
		}
		defer f.Close()
		reader = f
	case config.MeantAsFile(source):
		return "", fmt.Errorf("the issue file %s does not exist\n  check the path, which is relative to the current folder, or give the report's text", source)
	}
	raw, err := io.ReadAll(io.LimitReader(reader, maxIssueSize+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the issue: %w", err)
	}
	if len(raw) > maxIssueSize {
		return "", fmt.Errorf("the issue is over %d MB\n  cut it down to the report and the relevant part of any log", maxIssueSize>>20)
	}
	content, err := text.Decode(raw)
	if err != nil {
		return "", fmt.Errorf("cannot read the issue %s: %w", source, err)
	}
	if content = strings.TrimSpace(content); content == "" {
		return "", errors.New("the issue is empty\n  describe the bug: what happens, and what should happen")
	}
	return content, nil
}
