package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Code names one way in which evidence blocks.
type Code string

// The codes.
const (
	Missing         Code = "missing"
	Oversized       Code = "oversized"
	Malformed       Code = "malformed"
	UnknownVersion  Code = "unknown_version"
	Secret          Code = "secret"
	OtherHead       Code = "other_head"
	Stale           Code = "stale"
	NoCommands      Code = "no_commands"
	CommandFailed   Code = "command_failed"
	CommandMissing  Code = "command_missing"
	ArtifactChanged Code = "artifact_changed"
	ProducerFailed  Code = "producer_failed"
)

var remedies = map[Code]string{
	Missing:         "make it with `hydra evidence make --out FILE -- CMD`",
	Oversized:       "keep logs in artifacts, and only their summary in the evidence",
	Malformed:       "make it again; `hydra evidence schema` prints the format",
	UnknownVersion:  "upgrade hydra, or have the producer write " + Format,
	Secret:          "revoke the secret, delete this evidence, and make it again",
	OtherHead:       "make evidence for this commit",
	Stale:           "make it again, or correct the clock or --max-age",
	NoCommands:      "make it again, with the project's test command",
	CommandFailed:   "read the command's log_summary, fix the commit, and make new evidence",
	CommandMissing:  "make evidence that runs it, or spell --require as the evidence does",
	ArtifactChanged: "keep the artifacts beside the evidence, as they were written",
	ProducerFailed:  "remove the cause, and make new evidence",
}

// Block is one reason not to merge.
type Block struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

func block(code Code, format string, args ...any) *Block {
	return &Block{code, fmt.Sprintf(format, args...), remedies[code]}
}

// DefaultMaxAge is the age at which evidence is stale.
const DefaultMaxAge = 24 * time.Hour

// clockSkew is how far the producer's clock may run ahead.
const clockSkew = 5 * time.Minute

// Policy is what a gate asks of evidence.
type Policy struct {
	// Head is the full id of the commit to be merged.
	Head string
	// Require are commands that must be among those that ran.
	Require []string
	Now     time.Time
	MaxAge  time.Duration
	Secrets Secrets
}

// Decision is a gate's answer. Its zero value blocks.
type Decision struct {
	Passed bool    `json:"passed"`
	Head   string  `json:"head"`
	Blocks []Block `json:"blocks"`
	// Commands are those of evidence that passed.
	Commands []string `json:"commands,omitempty"`
}

// Verify judges a file. It has no error: whatever goes wrong blocks.
func Verify(file string, p Policy) Decision {
	var e Evidence
	var unread *Block
	switch raw, err := ReadFile(os.OpenFile, file, MaxSize); {
	case errors.Is(err, errTooLarge):
		unread = block(Oversized, "%s is larger than %d bytes", file, MaxSize)
	case errors.Is(err, fs.ErrNotExist):
		unread = block(Missing, "%s does not exist", file)
	case err != nil:
		unread = block(Missing, "%s cannot be read: %s", file, err)
	default:
		e, unread = parse(raw, p.Secrets)
	}
	if unread != nil {
		return Decision{Head: p.Head, Blocks: []Block{*unread}}
	}
	d := Decision{Head: p.Head, Blocks: append(p.judge(e), p.checkArtifacts(filepath.Dir(file), e.Artifacts)...)}
	if d.Passed = len(d.Blocks) == 0; d.Passed {
		for _, c := range e.Commands {
			d.Commands = append(d.Commands, c.Command)
		}
	}
	return d
}

func (p Policy) judge(e Evidence) []Block {
	blocks := []Block{}
	add := func(code Code, format string, args ...any) { blocks = append(blocks, *block(code, format, args...)) }
	if !strings.EqualFold(e.HeadCommit, p.Head) {
		add(OtherHead, "it is about the commit %s, not %s", e.HeadCommit, p.Head)
	}
	if age := p.Now.Sub(e.Created); age > p.MaxAge {
		add(Stale, "it is %s old, and the limit is %s", age.Round(time.Second), p.MaxAge)
	} else if age < -clockSkew {
		add(Stale, "it is dated %s, in the future", e.Created.Format(time.RFC3339))
	}
	faults := objections(e.Commands)
	for _, fault := range faults {
		if len(e.Commands) == 0 {
			add(NoCommands, "%s", fault)
		} else {
			add(CommandFailed, "%s", fault)
		}
	}
	for _, required := range p.Require {
		// A command that holds a secret was recorded without it.
		required = p.Secrets.Clean(strings.TrimSpace(required))
		if !slices.ContainsFunc(e.Commands, func(c Command) bool { return strings.TrimSpace(c.Command) == required }) {
			add(CommandMissing, "the required command `%s` did not run", required)
		}
	}
	if len(faults) == 0 && (e.Verdict != Passed || e.FailureReason != "") {
		add(ProducerFailed, "its producer says that it failed: %s", cmp.Or(e.FailureReason, "no reason is given"))
	}
	return blocks
}

func (p Policy) checkArtifacts(dir string, artifacts []Artifact) []Block {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return []Block{*block(Missing, "its folder cannot be read: %s", err)}
	}
	defer root.Close()
	var blocks []Block
	for _, a := range artifacts {
		content, err := ReadFile(root.OpenFile, a.Path, a.Size)
		switch {
		case err != nil && !errors.Is(err, errTooLarge):
			blocks = append(blocks, *block(ArtifactChanged, "the artifact %s cannot be read: %s", a.Path, err))
		case err != nil || int64(len(content)) != a.Size || digest(content) != a.SHA256:
			blocks = append(blocks, *block(ArtifactChanged, "the artifact %s has changed", a.Path))
		default:
			if found := p.Secrets.inArtifact(content); found != "" {
				blocks = append(blocks, *block(Secret, "the artifact %s holds %s", a.Path, found))
			}
		}
	}
	return blocks
}
