package conversation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hydranet/internal/contract"
)

// maxAccount bounds each part of an account, in bytes, since history holds it.
const maxAccount = 480

var (
	accountLabel = regexp.MustCompile(`(?im)^[ \t>*#-]*(subject|cause|change|caveats?)[* ]*:[* ]*`)
	codeBlock    = regexp.MustCompile("(?s)```.*?(```|$)")
	// ornament matches Markdown's headings, bullets and emphasis, of which a commit's message has none.
	ornament = regexp.MustCompile(`(?m)^ *#+ .*|^ *(?:[-*•]|\d+\.) +|\*\*(\w[^*\n]*)\*\*|[✅✓✔🎉]`)
	// noSummary matches data, an edit, and a remark on what comes next.
	noSummary = regexp.MustCompile(`(?i)^\s*([{<\[]|THOUGHT:)|<{7} |(?m:^(diff --git|@@ ))|\b(let me|let's|I('ll| will| need to|('m| am) going to)) |:\s*$`)
	// offer matches the courtesy that ends a chat.
	offer   = regexp.MustCompile(`\b(Let me know|Would you like|Do you want me)\b.*`)
	nothing = regexp.MustCompile(`(?i)^[\s\pP]*(none|n/a|nothing|no caveats)?( known)?[\s\pP]*$`)
)

// ReadAccount reads a model's last reply. Without the labels that it was asked for, the whole is taken for the
// change, if it reads as a summary.
func ReadAccount(reply string) (account contract.Account) {
	reply = offer.ReplaceAllString(codeBlock.ReplaceAllString(ansi.Strip(reply), ""), "")
	labels := accountLabel.FindAllStringSubmatchIndex(reply, -1)
	unlabelled := reply
	for i, label := range labels {
		// What follows the last part's paragraph is something else, such as an agent's bill.
		text, _, _ := strings.Cut(strings.TrimSpace(reply[label[1]:]), "\n\n")
		if i+1 < len(labels) {
			text = reply[label[1]:labels[i+1][0]]
		}
		if i == 0 {
			unlabelled = reply[:label[0]]
		}
		switch strings.ToLower(reply[label[2]:label[3]]) {
		case "subject":
			line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
			account.Subject = accountPart(strings.Trim(line, `"* `))
		case "cause":
			account.Cause = accountPart(text)
		case "change":
			account.Change = accountPart(text)
		default:
			account.Caveats = accountPart(text)
		}
	}
	// A few words, such as "Done.", tell a reviewer nothing.
	if account.Change == "" && len(strings.Fields(unlabelled)) > 4 && !noSummary.MatchString(unlabelled) {
		account.Change = accountPart(unlabelled)
	}
	return account
}

// PrintedAccount returns the account at the end of a program's output, if it has the labels, and otherwise "".
func PrintedAccount(output string) string {
	output = ansi.Strip(output)
	for _, label := range slices.Backward(accountLabel.FindAllStringSubmatchIndex(output, -1)) {
		if rest := output[label[0]:]; strings.EqualFold(output[label[2]:label[3]], "subject") && ReadAccount(rest).Cause != "" {
			return rest
		}
	}
	return ""
}

func accountPart(text string) string {
	if text = ornament.ReplaceAllString(text, "$1"); nothing.MatchString(text) {
		return ""
	}
	if text = shorten(text, maxAccount); len(text) > maxAccount {
		text = strings.ToValidUTF8(text[:maxAccount], "") + "…"
	}
	return text
}
