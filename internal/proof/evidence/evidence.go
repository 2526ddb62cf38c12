// Package evidence owns the format hydra.sandbox_smoke.v1: what some commands did in a sandbox, on one commit.
// It writes the format without secrets, and judges a file of it from the facts alone. It starts nothing.
package evidence

import (
	_ "embed"
	"fmt"
	"time"
)

// Format names the version that this package reads and writes.
const Format = "hydra.sandbox_smoke.v1"

// Schema is the format's JSON Schema. Verify holds every file against it.
//
//go:embed hydra.sandbox_smoke.v1.schema.json
var Schema string

// The largest evidence and the largest artifact, in bytes.
const (
	MaxSize     = 1 << 20
	MaxArtifact = 64 << 20
)

// The verdicts.
const (
	Passed = "passed"
	Failed = "failed"
)

// Evidence is one file. The schema describes each field.
type Evidence struct {
	Schema        string     `json:"schema"`
	Producer      string     `json:"producer"`
	Created       time.Time  `json:"created"`
	Provider      string     `json:"provider"`
	ImageDigest   string     `json:"image_digest,omitempty"`
	HeadCommit    string     `json:"head_commit"`
	Run           string     `json:"run,omitempty"`
	Verdict       string     `json:"verdict"`
	FailureReason string     `json:"failure_reason,omitempty"`
	Commands      []Command  `json:"commands"`
	Artifacts     []Artifact `json:"artifacts"`
}

// Command is one command and how it ended.
type Command struct {
	Command    string `json:"command"`
	ExitStatus int    `json:"exit_status"`
	TimedOut   bool   `json:"timed_out,omitempty"`
	Tests      *Tests `json:"tests,omitempty"`
	Problem    string `json:"problem,omitempty"`
	Note       string `json:"note,omitempty"`
	LogSummary string `json:"log_summary"`
}

// Tests are a command's counts.
type Tests struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Artifact is a file that travels with the evidence.
type Artifact struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// objections work the verdict out from the commands. With none, it is Passed.
func objections(commands []Command) []string {
	if len(commands) == 0 {
		return []string{"no command ran"}
	}
	var all []string
	for _, c := range commands {
		if fault := c.fault(); fault != "" {
			all = append(all, fmt.Sprintf("`%s` %s", c.Command, fault))
		}
	}
	return all
}

func (c Command) fault() string {
	switch {
	case c.TimedOut:
		return "timed out"
	case c.Tests != nil && c.Tests.Failed > 0:
		return fmt.Sprintf("failed %d of its tests", c.Tests.Failed)
	case c.Problem != "":
		return "cannot be trusted: " + c.Problem
	case c.ExitStatus != 0:
		return fmt.Sprintf("exited with %d", c.ExitStatus)
	case c.Tests != nil && c.Tests.Passed == 0:
		return "passed no test"
	default:
		return ""
	}
}
