// Package view puts results into words for a terminal: the live view, the log, the post-mortem and every table.
// Text from a model, a repository or an issue must never reach a terminal as a control code. A view that writes sees
// to that itself, and whoever prints one that returns a string passes it through Safe.
package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"hydranet/internal/config"
	"hydranet/internal/contract"
)

// palette is plain unless its writer is a terminal that wants colour.
type palette struct{ good, bad, warn, faint, bold, accent lipgloss.Style }

func paletteFor(w io.Writer) palette {
	plain := lipgloss.NewRenderer(w).NewStyle().TabWidth(lipgloss.NoTabConversion)
	colour := func(code string) lipgloss.Style { return plain.Foreground(lipgloss.Color(code)) }
	return palette{colour("2"), colour("1"), colour("3"), plain.Faint(true), plain.Bold(true), colour("5")}
}

func (p palette) state(name string) lipgloss.Style {
	switch name {
	case string(contract.Verified):
		return p.good
	case string(contract.Failed), "reaped":
		return p.bad
	case string(contract.Running), "alive":
		return p.bold
	default:
		return p.warn
	}
}

// Safe removes what could steer a terminal.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\r' {
			return -1
		}
		if r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r <= 0x9f {
			return '\uFFFD'
		}
		return r
	}, text)
}

func short(commit string) string { return commit[:min(len(commit), 10)] }

func spend(s contract.Spend, b contract.Budget) string {
	about := ""
	if s.Estimated {
		about = "~"
	}
	text := fmt.Sprintf("%d/%d steps, %s%d/%d tokens, %s/%s", s.Steps, b.Steps, about, s.Tokens, b.Tokens,
		config.FormatDuration(s.Time.Round(time.Second)), config.FormatDuration(b.Time))
	if s.CostUnknown {
		text += fmt.Sprintf(", cost unknown (at most $%.2f/$%g)", s.Cost, b.Cost)
	} else if b.Cost > 0 && s.Cost > 0 {
		text += fmt.Sprintf(", $%.4f/$%g", s.Cost, b.Cost)
	}
	if s.Writing > 0 {
		text += fmt.Sprintf(", %.1f tokens/s", float64(s.Written)/s.Writing.Seconds())
	}
	return text
}

// cost is what a batch has cost, for a table.
func cost(s contract.Spend) string {
	switch {
	case s.CostUnknown:
		return "unknown"
	case s.Cost == 0:
		return "-"
	}
	return fmt.Sprintf("$%.2f", s.Cost)
}

// andCost follows a count of tokens. Tokens that were given no price get no amount.
func andCost(cost float64, unknown bool, decimals int) string {
	switch {
	case unknown:
		return ", cost unknown"
	case cost == 0:
		return ""
	}
	return fmt.Sprintf(", $%.*f", decimals, cost)
}

func parts(s contract.Score) string {
	text := fmt.Sprintf("%.2f (patches %.2f, commands %.2f, errors %.2f", s.Total, s.Patches, s.Commands, s.Errors)
	if s.Stall > 0 {
		text += fmt.Sprintf(", stall %.2f", s.Stall)
	}
	return text + ")"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
