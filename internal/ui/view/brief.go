package view

import (
	"fmt"
	"strings"

	"hydranet/internal/runs"
)

// Brief is a run's verdict and proof in Markdown, for readers who cannot reach the machine that it ran on.
func Brief(r *runs.Report) string {
	shown := *r
	shown.Branch, shown.Patch, shown.Evidence = "", "", ""
	var text strings.Builder
	fmt.Fprintf(&text, "**%s**, %s\n\n", Standing(r.Summary), headline(r))
	bullets(&text, facts(&shown))
	return text.String()
}
