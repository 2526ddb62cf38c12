package view

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

// maxLiveAttempts bounds the height of the panel.
const maxLiveAttempts = 6

// Live shows a run as it happens: a line per event and, on a terminal, a panel that stays below them.
type Live struct {
	palette
	out    io.Writer
	report *runs.Report
	// terminal is the file descriptor to ask for a width, or -1.
	terminal int
	drawn    int
	warned   map[int]bool
}

// NewLive shows the run whose events are being added to report.
func NewLive(out io.Writer, report *runs.Report) *Live {
	l := &Live{palette: paletteFor(out), out: out, report: report, terminal: -1, warned: map[int]bool{}}
	if f, isFile := out.(*os.File); isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		l.terminal = int(f.Fd())
	}
	return l
}

// Show prints an event, after it has been added to the report.
func (l *Live) Show(e contract.Event) {
	frame := l.erase()
	if line := l.line(e); line != "" {
		frame += line + "\n"
	}
	if width, _, err := term.GetSize(l.terminal); err == nil && width > 1 && e.State != contract.Complete && l.report.Verifies == nil {
		for _, row := range l.panel() {
			frame += l.bold.UnsetBold().MaxWidth(width-1).Render(row) + "\n"
			l.drawn++
		}
	}
	fmt.Fprint(l.out, frame)
}

// Close takes the panel away.
func (l *Live) Close() { fmt.Fprint(l.out, l.erase()) }

func (l *Live) erase() string {
	if l.drawn == 0 {
		return ""
	}
	up := fmt.Sprintf("\r\x1b[%dA\x1b[J", l.drawn)
	l.drawn = 0
	return up
}

var resultLabels = map[string]string{
	contract.Retrieve: "retrieve", contract.Reflect: "score", contract.Claim: "node", contract.Revision: "bisect", contract.Locate: "locate", contract.Sample: "quit",
}

func (l *Live) line(e contract.Event) string {
	label, style, text := "", l.faint, Safe(e.Summary)
	switch e.Type {
	case contract.AgentThought:
		if label = "model"; e.Sample != nil {
			label, text = "sample", strings.TrimPrefix(text, "sample ")
		}
	case contract.ToolCalled:
		label = map[string]string{contract.Baseline: "baseline", contract.SandboxExec: "run", contract.RunAgent: "agent", contract.Verify: "verify", contract.Claim: "node"}[e.Tool]
		if label == "" {
			label = "act"
		}
	case contract.ToolResult:
		if label = resultLabels[e.Tool]; e.Score != nil {
			text = l.score(e.Attempt, *e.Score)
		}
		if e.State == contract.Suspended || e.Score != nil && e.Score.Total == 0 {
			return ""
		}
	case contract.BranchCreated:
		label, style = "plan", l.bold
	case contract.TestPassed:
		label, style = "pass", l.good
	case contract.SandboxTestPassed:
		if label, style = "app", l.good; e.App.Action == "started" && e.App.DesktopURL != "" {
			text += "; `hydra app open " + l.report.Run + "` prints its links"
		}
	case contract.SandboxTestFailed:
		label, style = "app", l.bad
	case contract.TestFailed:
		label, style = "fail", l.bad
	case contract.CommandBlocked:
		label, style = "blocked", l.warn
	case contract.ReaperFired:
		label, style, text = "REAPER", l.accent, fmt.Sprintf("%s; rolled back to %s (%s)", text, short(e.Commit), spend(e.Spent, l.report.Budget))
	case contract.AwaitingApproval:
		if label, style = "waiting", l.warn; e.RejectedBefore {
			text += " that was rejected before"
		}
		text = fmt.Sprintf("for approval of %s, %s: hydra diff %[3]s, then hydra approve %[3]s or hydra reject %[3]s \"why\"", text, short(e.Commit), l.report.Run)
	case contract.NodeLost:
		label, style = "lost", l.warn
	case contract.HumanInput:
		label, style = "signal", l.warn
	default:
		return ""
	}
	if text == "" {
		return ""
	}
	attempt := "  "
	if e.Attempt > 0 && l.report.Verifies == nil {
		attempt = fmt.Sprintf("#%d", e.Attempt)
	}
	return fmt.Sprintf("%s %s %s", l.faint.Render(attempt), style.Render(fmt.Sprintf("%-8s", label)), text)
}

// score also tells of the Reaper's warning, the first time that an attempt's score has it.
func (l *Live) score(attempt int, score contract.Score) string {
	known := l.warned[attempt]
	if l.warned[attempt] = score.Warned; score.Warned && !known {
		return parts(score) + "; the model is warned: " + Safe(score.Why)
	}
	return parts(score)
}

func (l *Live) panel() []string {
	r := l.report
	rows := []string{"", fmt.Sprintf("%s  %s  %s", l.bold.Render("run "+r.Run), l.state(string(r.State)).Render(string(r.State)), spend(r.Spent, r.Budget))}
	shown := r.Tree[max(0, len(r.Tree)-maxLiveAttempts):]
	for i, a := range shown {
		twig := "├─"
		if i == len(shown)-1 {
			twig = "└─"
		}
		filled := min(10, int(a.Score.Total*10+0.5))
		gauge := l.good
		if a.Score.Warned {
			gauge = l.bad
		}
		rows = append(rows, fmt.Sprintf("%s #%d %s %s%s %.2f/%.2f  %s", twig, a.Number, l.state(a.State).Render(fmt.Sprintf("%-6s", a.State)),
			gauge.Render(strings.Repeat("█", filled)), l.faint.Render(strings.Repeat("░", 10-filled)), a.Score.Total, r.Reaper.Threshold, Safe(a.Hypothesis)))
	}
	return rows
}
