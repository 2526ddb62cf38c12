package contract

// Account is what the author of a fix says of it. No test vouches for these words, and any of them may be missing.
type Account struct {
	Subject string `json:"subject,omitempty"`
	Cause   string `json:"cause,omitempty"`
	Change  string `json:"change,omitempty"`
	Caveats string `json:"caveats,omitempty"`
}

// HypothesisLabel begins the action of an attempt's first checkpoint.
const HypothesisLabel = "Hypothesis: "

// LeftToAgent begins what stands for the hypothesis of an outside agent's attempt.
const LeftToAgent = "left to "

// FixBranchPrefix and RunTrailer come before a run's id, in the name of its fix's branch and in the message of its commit.
const FixBranchPrefix, RunTrailer = "hydra/fix-", "Hydra-Run: "
