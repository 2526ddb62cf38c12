package contract

// StyleCheck is what the project's own formatters and linters make of a fix. It has no say in the verdict.
type StyleCheck struct {
	Passed []string `json:"passed,omitempty"`
	// Failed are the tools that object to the fix, and did not to the same files before. Findings is how their output begins.
	Failed   []string `json:"failed,omitempty"`
	Findings string   `json:"findings,omitempty"`
	// Skipped are the others, each with the reason.
	Skipped []string `json:"skipped,omitempty"`
}
