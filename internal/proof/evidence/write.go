package evidence

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/release"
	"hydranet/internal/sandbox"
)

const (
	maxSummary = 2 << 10
	// MaxCommands and MaxFiles keep a draft, with a log for each command, inside the schema's bounds.
	MaxCommands = 100
	MaxFiles    = 100
)

// Draft is evidence before it is cleaned and judged. A command's LogSummary holds its whole log.
type Draft struct {
	Evidence
	// Files become artifacts, by a relative path with forward slashes.
	Files map[string][]byte
}

// Ran turns a test run into a draft's command.
func Ran(command string, report testreport.Report) Command {
	c := Command{Command: command, ExitStatus: report.ExitCode, TimedOut: report.TimedOut, Problem: report.Problem, LogSummary: report.Output}
	if report.Source != testreport.SourceExitCode && report.Problem != testreport.Unprepared {
		c.Tests = &Tests{
			Passed: report.Count(lang.Passed), Skipped: report.Count(lang.Skipped),
			Failed: report.Count(lang.Failed) + report.Count(lang.Errored),
		}
	}
	return c
}

// Remark adds to the command's note.
func (c *Command) Remark(text string) { c.Note = strings.TrimPrefix(c.Note+"; "+text, "; ") }

// After notes what came before the command and could have changed its result. env holds NAME=value pairs.
func (c *Command) After(setup, build string, env []string) {
	if setup != "" {
		c.Remark("after the set-up `" + setup + "`")
	}
	if build != "" {
		c.Remark("after the build `" + build + "`")
	}
	if len(env) > 0 {
		c.Remark("with " + strings.Join(env, " "))
	}
}

var hostPath = regexp.MustCompile(`(^|[\s"'(=])(?:/[\w.@+-]+){2,}/([\w.@+-]+)`)

// finish cleans and judges. A file that holds a secret is left out, and fails the evidence: it cannot be redacted
// and still be what the commands made.
func (d Draft) finish(secrets Secrets) (Evidence, map[string][]byte) {
	e, files := d.Evidence, map[string][]byte{}
	e.Schema, e.Producer, e.Created, e.Commands, e.Artifacts = Format, "hydra "+release.Version(), e.Created.UTC().Truncate(time.Second), []Command{}, []Artifact{}
	// Cleaning comes before the cut, which could hide a secret's shape, and after it, which could make one.
	brief := func(text string) string { return secrets.Clean(sandbox.Clip(secrets.Clean(text), maxSummary)) }
	for i, c := range d.Commands {
		files[fmt.Sprintf("command-%d.log", i+1)] = []byte(secrets.Clean(c.LogSummary))
		c.Command, c.Problem, c.Note, c.LogSummary = brief(c.Command), brief(c.Problem), brief(c.Note), brief(c.LogSummary)
		e.Commands = append(e.Commands, c)
	}
	var reasons []string
	if d.FailureReason != "" {
		reasons = append(reasons, hostPath.ReplaceAllString(secrets.Clean(d.FailureReason), "$1.../$2"))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Files)) {
		if found := secrets.inText(name) + secrets.inArtifact(d.Files[name]); found != "" {
			reasons = append(reasons, fmt.Sprintf("the artifact %s was left out, since it holds %s", name, found))
		} else {
			files[name] = d.Files[name]
		}
	}
	e.Verdict, e.FailureReason = Passed, brief(strings.Join(append(reasons, objections(e.Commands)...), "; "))
	if e.FailureReason != "" {
		e.Verdict = Failed
	}
	return e, files
}

// Finish returns the evidence with no artifact, for a caller that writes no file.
func (d Draft) Finish(secrets Secrets) Evidence {
	e, _ := d.finish(secrets)
	return e
}

// Write writes the evidence to a file, and its artifacts and logs to a folder beside it. The file comes last.
func (d Draft) Write(file string, secrets Secrets) (Evidence, error) {
	e, files := d.finish(secrets)
	folder := strings.TrimSuffix(filepath.Base(file), ".json") + ".artifacts"
	for _, name := range slices.Sorted(maps.Keys(files)) {
		artifact := Artifact{Path: path.Join(folder, name), SHA256: digest(files[name]), Size: int64(len(files[name]))}
		if err := publish(filepath.Join(filepath.Dir(file), artifact.Path), files[name]); err != nil {
			return e, err
		}
		e.Artifacts = append(e.Artifacts, artifact)
	}
	return e, publish(file, e.JSON())
}

// publish leaves a file readable by others, since a CI job's next step may be another user.
func publish(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return errors.Join(disk.Write(file, content), os.Chmod(file, 0o644))
}

// JSON is the evidence as a file holds it.
func (e Evidence) JSON() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(e) // strings, numbers and a time always encode
	return text.Bytes()
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Discard removes earlier evidence, which a gate would take for the result of a `make` that broke off.
func Discard(file string) error {
	content, err := ReadFile(os.OpenFile, file, MaxSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || len(content) > 0 && !strings.Contains(string(content), "hydra.sandbox_smoke."):
		return fault.New("%s exists and is not evidence", file).Remedy("give --out the name of a new file")
	default:
		return os.Remove(file)
	}
}
