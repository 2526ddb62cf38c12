package view

import (
	"fmt"
	"strings"

	"hydranet/internal/proof/evidence"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/guard"
)

// Sandboxes is the table of `hydra sandbox ls`.
func Sandboxes(all []sandbox.Info) string {
	return table("ID\tBACK END\tSTATE\tRUN\tOWNER", all, func(info sandbox.Info) []any {
		owner := fmt.Sprint("process ", info.Owner.PID)
		if info.Owner.Gone() {
			owner += ", gone"
		}
		return []any{info.ID, info.Backend, info.State, info.Owner.Run, owner}
	})
}

// Images names images that have been built, with their tools.
func Images(all []environment.Image) string {
	return lines(all, func(image environment.Image) string { return image.Name + "  " + image.ID + "  " + image.Tools })
}

// CutShort says which limit has ended a command, if one has.
func CutShort(result sandbox.Result) string {
	switch {
	case result.TimedOut:
		return "hydra: the command was killed at its time limit\n  raise it with --command-timeout\n"
	case result.OutOfMemory:
		return "hydra: the command ran out of memory\n  raise the limit with --memory\n"
	case result.OutOfDisk:
		return "hydra: the command filled its disk space\n  raise the limit with --disk, or free some space\n"
	case result.Lost:
		return "hydra: the sandbox ended during the command\n  unless it was removed, look for a command that exhausts processes or memory\n"
	}
	return ""
}

// Guard is the guard's answer about a command, on one line.
func Guard(decision guard.Decision) string {
	if decision.Allowed {
		return "allowed\n"
	}
	return "blocked: " + oneLine(decision.Reason) + "\n"
}

// Gate is what a merge gate makes of evidence. A CI runner obeys some lines of a log, so nothing from the file starts one.
func Gate(decision evidence.Decision) (text string) {
	if decision.Passed {
		text = fmt.Sprintf("passed for %s: %s\n", decision.Head, oneLine(strings.Join(decision.Commands, "; ")))
	}
	for _, block := range decision.Blocks {
		text += fmt.Sprintf("blocked (%s): %s\n  %s\n", block.Code, oneLine(block.Reason), block.Remedy)
	}
	return text
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }

// Apps is the table of `hydra app ls`.
func Apps(all []runs.AppStatus) string {
	return table("ID\tSTATE\tKIND\tREPOSITORY\tLATEST", all, func(s runs.AppStatus) []any {
		return []any{s.ID, s.State, s.Kind, s.Repo, Safe(oneLine(s.Summary))}
	})
}

// AppLinks open an app and its desktop.
func AppLinks(status runs.AppStatus) (text string) {
	if status.URL != "" {
		text = "  app      " + status.URL + "\n"
	}
	if status.DesktopURL != "" {
		text += "  desktop  " + status.DesktopURL + "\n"
	}
	return text
}

// AppCheck says what is new in a check since the one before. Lasts is whether the sandbox is still there after a check.
func AppCheck(now, before runs.AppCheck, lasts bool) string {
	if now.Action == "" && now.Type == before.Type && now.Error == before.Error {
		return ""
	}
	text := fmt.Sprintf("%s  %s\n", now.Type, now.Summary)
	if logs := strings.TrimSpace(now.Logs); !now.Healthy && logs != "" {
		text += "    " + strings.ReplaceAll(sandbox.Clip(logs, 4<<10), "\n", "\n    ") + "\n"
	}
	if now.DesktopURL != before.DesktopURL && (lasts || now.Healthy) {
		text += AppLinks(now.AppStatus)
	}
	if now.Screenshot != "" {
		text += "  picture  " + now.Screenshot + "\n"
	}
	return text
}
