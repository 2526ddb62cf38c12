package view

import (
	"strings"

	"hydranet/internal/contract"
)

func scratchFact(files []string) string {
	if len(files) == 0 {
		return ""
	}
	return "scratch, since the fix is verified without them: " + strings.Join(files, ", ")
}

func styleFact(style contract.StyleCheck) string {
	var parts []string
	if len(style.Passed) > 0 {
		parts = append(parts, "passes "+strings.Join(style.Passed, ", "))
	}
	for _, skipped := range style.Skipped {
		parts = append(parts, "not held to "+skipped)
	}
	return strings.Join(parts, "; ")
}
