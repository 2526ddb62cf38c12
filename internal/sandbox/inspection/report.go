package inspection

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// Version is the format of a Report.
const Version = 1

// Status is the outcome of one check.
type Status string

// The statuses.
const (
	Passed    Status = "passed"
	Failed    Status = "failed"
	NotTested Status = "not tested"
)

// Report is the result of one inspection.
type Report struct {
	Version int       `json:"version"`
	Node    string    `json:"node,omitempty"`
	Time    time.Time `json:"time"`
	Backend string    `json:"backend"`
	Image   string    `json:"image,omitempty"`
	Digest  string    `json:"digest,omitempty"`
	// Passed means that no check failed, and that every required one was tested.
	Passed     bool     `json:"passed"`
	Checks     []Check  `json:"checks"`
	Cleanup    []Target `json:"cleanup"`
	NotCovered []string `json:"not_covered"`
}

// Check is one line of the checklist.
type Check struct {
	Name     string `json:"name"`
	Status   Status `json:"status"`
	Required bool   `json:"required,omitempty"`
	Detail   string `json:"detail"`
}

// Target is one thing that the inspection had to clean up.
type Target struct {
	ID      string `json:"id"`
	Action  string `json:"action"`
	Outcome string `json:"outcome"`
}

var notCovered = []string{
	"Exploits of the kernel, the container runtime or the hardware: sandboxes share them with the host.",
	"UDP and name resolution. They are inferred from the sandbox having no interface but loopback.",
	"The proxy that set-up sandboxes have.",
	"Other images than the one named, and any change to this machine after the inspection.",
	"What a model's provider bills. Costs are hydra's own count, at the prices that you set or that it lists, and else at the highest that it knows.",
}

func (c Check) blocks() bool { return c.Status == Failed || c.Required && c.Status != Passed }

// Problem says in one line why the inspection did not pass, or is empty.
func (r Report) Problem() string {
	at := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Status == Failed })
	if at < 0 {
		if at = slices.IndexFunc(r.Checks, Check.blocks); at < 0 {
			return ""
		}
	}
	return fmt.Sprintf("%s %s: %s", r.Checks[at].Name, r.Checks[at].Status, r.Checks[at].Detail)
}

// Markdown renders the report for a person.
func (r Report) Markdown() string {
	var b strings.Builder
	cell := strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;").Replace
	result := Failed
	if r.Passed {
		result = Passed
	}
	fmt.Fprintf(&b, "# Sandbox inspection: %s\n\n", result)
	for _, fact := range [][2]string{{"Node", r.Node}, {"Time", r.Time.Format(time.RFC3339)}, {"Back end", r.Backend}, {"Image", r.Image}, {"Digest", r.Digest}} {
		if fact[1] != "" {
			fmt.Fprintf(&b, "- %s: %s\n", fact[0], cell(fact[1]))
		}
	}
	b.WriteString("\n## Checks\n\n| Check | Result | Seen |\n|---|---|---|\n")
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "| %s | %s | %s |\n", cell(c.Name), c.Status, cell(c.Detail))
	}
	b.WriteString("\n## Clean-up\n\n| Target | Action | Outcome |\n|---|---|---|\n")
	for _, t := range r.Cleanup {
		fmt.Fprintf(&b, "| %s | %s | %s |\n", cell(t.ID), cell(t.Action), cell(t.Outcome))
	}
	b.WriteString("\n## Not covered\n\n- " + strings.Join(r.NotCovered, "\n- ") + "\n")
	return b.String()
}

// Write puts the report into name.md and name.json.
func (r Report) Write(name string) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name+".md", []byte(r.Markdown()), 0o644), os.WriteFile(name+".json", append(encoded, '\n'), 0o644)); err != nil {
		return fault.New("cannot write the report: %w", err).Remedy("name a folder that you can write with --out")
	}
	return nil
}
