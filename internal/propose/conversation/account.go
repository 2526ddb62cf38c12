package conversation

import (
	"regexp"
	"strings"

	"hydranet/internal/contract"
)

// maxAccount bounds each part of an account, in bytes, since history holds it.
const maxAccount = 480

var (
	accountLabel = regexp.MustCompile(`(?im)^[ \t>*#-]*(subject|cause|change|caveats?)[* ]*:[* ]*`)
	codeBlock    = regexp.MustCompile("(?s)```.*?(```|$)")
	nothing      = regexp.MustCompile(`(?i)^[\s\pP]*(none|n/a|nothing|no caveats)?( known)?[\s\pP]*$`)
)

// ReadAccount reads a model's last reply. Without the labels that it was asked for, the whole is taken for the change.
func ReadAccount(reply string) (account contract.Account) {
	reply = codeBlock.ReplaceAllString(reply, "")
	labels := accountLabel.FindAllStringSubmatchIndex(reply, -1)
	unlabelled := reply
	for i, label := range labels {
		end := len(reply)
		if i+1 < len(labels) {
			end = labels[i+1][0]
		}
		if i == 0 {
			unlabelled = reply[:label[0]]
		}
		switch text := reply[label[1]:end]; strings.ToLower(reply[label[2]:label[3]]) {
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
	if account.Change == "" && len(strings.Fields(unlabelled)) > 4 {
		account.Change = accountPart(unlabelled)
	}
	return account
}

func accountPart(text string) string {
	if nothing.MatchString(text) {
		return ""
	}
	if text = shorten(text, maxAccount); len(text) > maxAccount {
		text = strings.ToValidUTF8(text[:maxAccount], "") + "…"
	}
	return text
}
