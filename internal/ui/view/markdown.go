package view

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

var markup = strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", "&lt;", "[", `\[`, "*", `\*`, "__", `\_\_`, "`", "\\`", "@", "@&#8203;", "#", "#&#8203;", "\n", " ")

var codeSpan = regexp.MustCompile("`[^`|\n]+`|[^`]+|`")

// literal keeps text from becoming a link, a tag or a mention. Code stays code.
func literal(text string) string {
	return codeSpan.ReplaceAllStringFunc(Safe(text), func(part string) string {
		if len(part) > 1 && part[0] == '`' {
			return part
		}
		return markup.Replace(part)
	})
}

func bullets(out io.Writer, s sheet) {
	for _, fact := range s {
		fmt.Fprintf(out, "- **%s:** %s\n", fact[0], literal(fact[1]))
	}
}

// Markdown is the post-mortem for a ticket.
func Markdown(out io.Writer, r *runs.Report) {
	fmt.Fprintf(out, "# %s\n\n**%s**, %s\n\n", literal(r.Title), Standing(r.Summary), headline(r))
	bullets(out, append(facts(r), setting(r)...))
	for _, a := range attempts(r) {
		fmt.Fprintf(out, "\n## Attempt %d: %s\n\n", a.Number, a.State)
		bullets(out, append(sheet{{"from", parent(r, a)}}, attemptFacts(a)...))
		fmt.Fprint(out, "\n| Checkpoint | Action | Files changed | Tests run | Exit code |\n|---|---|---|---|---|\n")
		shown, hidden := listed(a)
		if hidden > 0 {
			fmt.Fprintf(out, "| | %s | | | |\n", count(hidden, "earlier checkpoint"))
		}
		for _, c := range shown {
			fmt.Fprintf(out, "| `%s` | %s | %s | %s | %d |\n", short(c.Commit), literal(c.Action), literal(strings.Join(c.Files, ", ")), literal(c.Tests), c.ExitCode)
		}
	}
}

// PullRequest is the body of a fix's pull request: its verdict and its proof.
func PullRequest(out io.Writer, run string, proof contract.Proof) {
	fmt.Fprintf(out, "Verdict: **%s**\n\n", proof.Verdict)
	bullets(out, proofFacts(proof))
	fmt.Fprintf(out, "\nA model wrote this change, in HydraNet run `%s`. `hydra show %[1]s` has the post-mortem.\n", run)
}
