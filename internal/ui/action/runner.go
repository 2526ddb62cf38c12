package action

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

// Runner is the machine that runs a job. It obeys commands that it finds in the log.
type Runner struct {
	Getenv func(string) string
	Log    io.Writer
	// resume is the word that makes the runner obey again.
	resume string
}

// Begin makes the runner take the log for text, since models, issues and tests write to it. Call End afterwards.
func (r *Runner) Begin() {
	r.resume = rand.Text()
	fmt.Fprintf(r.Log, "::stop-commands::%s\n", r.resume)
}

// End undoes Begin.
func (r *Runner) End() { fmt.Fprintf(r.Log, "\n::%s::\n", r.resume) }

// Say writes a line of the log.
func (r *Runner) Say(line string) { fmt.Fprintln(r.Log, view.Safe(line)) }

var (
	inMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	inProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// annotate shows a message on the job's page, and with the properties file and line in the pull request's diff.
func (r *Runner) annotate(level string, properties [][2]string, message string) {
	given := []string{"title=HydraNet"}
	for _, property := range properties {
		given = append(given, property[0]+"="+inProperty.Replace(property[1]))
	}
	r.End()
	fmt.Fprintf(r.Log, "::%s %s::%s\n", level, strings.Join(given, ","), inMessage.Replace(view.Safe(message)))
	r.Begin()
}

// Conclude writes the job's summary, annotations and outputs. Either argument may be nil.
func (r *Runner) Conclude(report *runs.Report, problem error) error {
	var summary string
	var outputs strings.Builder
	if ignored, is := errors.AsType[Ignored](problem); is {
		r.annotate("notice", nil, ignored.Error())
	} else if problem != nil {
		r.annotate("error", nil, problem.Error())
	} else if report != nil && report.State == contract.Suspended {
		r.annotate("error", nil, report.Reason)
	}
	if report != nil {
		summary = view.Brief(report)
		r.annotateProof(report)
		for _, output := range [][2]string{{"verdict", string(report.Verdict)}, {"pull-request", report.PullRequest}, {"patch", report.Patch}, {"evidence", report.Evidence}} {
			end := rand.Text()
			fmt.Fprintf(&outputs, "%s<<%s\n%s\n%[2]s\n", output[0], end, output[1])
		}
	}
	return errors.Join(r.add("GITHUB_STEP_SUMMARY", summary), r.add("GITHUB_OUTPUT", outputs.String()))
}

func (r *Runner) annotateProof(report *runs.Report) {
	for _, doubt := range report.Doubts {
		r.annotate("warning", nil, fmt.Sprintf("%s: %s", doubt.Code, doubt.Detail))
	}
	// A fix's lines are not in the commit that the job belongs to.
	if report.Proof == nil || report.Verifies == nil {
		return
	}
	for _, place := range report.Proof.NotRun {
		if colon := strings.LastIndexByte(place, ':'); colon > 0 {
			first, last, several := strings.Cut(place[colon+1:], "-")
			if !several {
				last = first
			}
			r.annotate("notice", [][2]string{{"file", place[:colon]}, {"line", first}, {"endLine", last}}, "No test ran this change.")
		}
	}
}

// add appends to the file that a variable names.
func (r *Runner) add(variable, text string) error {
	name := r.Getenv(variable)
	if name == "" {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
