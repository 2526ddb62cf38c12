package contract

import (
	"encoding/json"

	"hydranet/internal/fault"
)

// FixInput starts a run, or the next segment of its history.
type FixInput struct {
	Version  int      `json:"version"`
	Run      string   `json:"run"`
	Task     Task     `json:"task"`
	Settings Settings `json:"settings"`
	// Start is where attempts begin: the base, or the checkpoint that this run was forked from.
	Start       Position `json:"start"`
	Instruction string   `json:"instruction,omitempty"`
	Samples     Sampling `json:"samples,omitempty"`
	// Revisions counts the commits from the good one to HEAD.
	Revisions int `json:"revisions,omitempty"`
	// Rewound is set once the run's history has been lost, and it goes through its stored steps again, with Overrides.
	Rewound   bool       `json:"rewound,omitempty"`
	Overrides []Override `json:"overrides,omitempty"`
	// Candidate is set in the input of the VerifyChange workflow alone.
	Candidate *Candidate `json:"candidate,omitempty"`
	// SignerKey is the public key that signals from this run's HYDRA_HOME are signed with.
	SignerKey []byte `json:"signer_key,omitempty"`
	// Searchable is false on a cluster that lacks the search attributes.
	Searchable bool `json:"searchable,omitempty"`
	// Mesh sends the run's commands and model calls to the nodes of a cluster.
	Mesh bool `json:"mesh,omitempty"`
	// AppOnly marks the input of the App workflow, which has no issue and no model.
	AppOnly bool `json:"app_only,omitempty"`
	// InBatch marks a batch's task. Others wait behind it, so only what would stop them too may suspend it.
	InBatch bool `json:"in_batch,omitempty"`
	// Carried is the workflow's own state, across continue-as-new.
	Carried json.RawMessage `json:"carried,omitempty"`
}

// Override is an instruction that a person gave after the step with this number had begun.
type Override struct {
	Step   int    `json:"step"`
	Text   string `json:"text"`
	Sender string `json:"sender,omitempty"`
	// Rejects marks the answer to a question, with Text as its feedback.
	Rejects bool `json:"rejects,omitempty"`
}

// Task says what a run works on.
type Task struct {
	Repo    string `json:"repo"`
	Title   string `json:"title"`
	Sandbox string `json:"sandbox"`
	ForkOf  string `json:"fork_of,omitempty"`
	// Verifies is set in a run of `hydra verify`.
	Verifies *Change `json:"verifies,omitempty"`
}

// Change names what `hydra verify` judges, by commits of the user's repository.
type Change struct {
	Base string `json:"base"`
	// Head is empty for a patch file, and for uncommitted work.
	Head string `json:"head,omitempty"`
}

// Candidate is that change as a checkpoint in the run's own repository.
type Candidate struct {
	Tree  string `json:"tree"`
	Saved Saved  `json:"metadata"`
}

// Position is a commit in the run's own repository.
type Position struct {
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
}

// Ending says why a run ended.
type Ending string

// The endings.
const (
	EndedFixed       Ending = "fixed"
	EndedNotABug     Ending = "not_a_bug"
	EndedGaveUp      Ending = "gave_up" // the model cannot reproduce the bug, or cannot fix it
	EndedOutOfBudget Ending = "out_of_budget"
	EndedAborted     Ending = "aborted"
	EndedUnusable    Ending = "unusable" // something is missing or refused; outside a batch, the run got no reply
	EndedError       Ending = "error"
)

// Conclusion is the word that a person reads for a closed run. An aborted run has the verdict Failed, though nothing failed.
func Conclusion(verdict Verdict, ending Ending) string {
	if ending == EndedAborted {
		return string(ending)
	}
	return string(verdict)
}

// Outcome is a run's result.
type Outcome struct {
	Verdict Verdict `json:"verdict"`
	Ending  Ending  `json:"ending"`
	Reason  string  `json:"reason,omitempty"`
	// Fault is Reason as data, for a door that names settings in its own terms.
	Fault fault.Fault `json:"fault,omitzero"`
	// Exhausted is the budget that has ended: attempts, steps, tokens, cost or time.
	Exhausted string `json:"exhausted_budget,omitempty"`
	// Attempt and Result name the fix, or after a failure the best partial patch.
	Attempt  int      `json:"attempt,omitempty"`
	Result   Position `json:"result,omitzero"`
	Proof    *Proof   `json:"proof,omitempty"`
	Delivery Delivery `json:"delivery,omitzero"`
	// Approved is the commit that a person has approved, and that the branch gets. It is empty if they were asked
	// about a checkpoint, as earlier releases did.
	Approved string `json:"approved_commit,omitempty"`
}

// Proof is what the tests showed about one tree. Long lists are cut; the counts are whole.
type Proof struct {
	Verdict Verdict `json:"verdict"`
	// Doubts say why the verdict is not higher. Reasons are their details alone.
	Doubts  []Doubt  `json:"doubts,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
	Kind    string   `json:"kind,omitempty"`
	// Fixed are the tests that failed on the base and pass now; BaseFailure is how the first one failed.
	Fixed       []string `json:"fixed,omitempty"`
	BaseFailure string   `json:"base_failure,omitempty"`
	// MoreFixed counts those that Fixed has no room to list.
	MoreFixed int `json:"more_fixed,omitempty"`
	// NotRun are the changed lines that no test ran, each as "file:line" or "file:first-last".
	NotRun []string `json:"lines_not_run,omitempty"`

	Suite       string   `json:"suite,omitempty"`
	NarrowedTo  []string `json:"narrowed_to,omitempty"`
	StillPass   int      `json:"still_pass"`
	CouldNotRun int      `json:"could_not_run"`
	Broken      []string `json:"broken,omitempty"`
	Flaky       []string `json:"flaky,omitempty"`
	// StillFailing are tests of the suite that fail with the patch, and did not pass without it.
	StillFailing []string `json:"still_failing,omitempty"`

	// TestChanges are existing tests and hooks that the patch changes without leave.
	TestChanges      []string `json:"test_changes,omitempty"`
	TestChangeReason string   `json:"test_change_reason,omitempty"`
	// IfAccepted refers to the Proof with the TestChanges accepted, in a run that will ask a person to accept them.
	IfAccepted Ref `json:"if_accepted,omitempty"`

	// Account is not proved. It travels with the proof, to whoever reviews the fix.
	Account Account `json:"account,omitzero"`

	// Scratch are the files that were left out of the fix, and "prints in FILE" for one that lost those.
	Scratch []string   `json:"scratch,omitempty"`
	Style   StyleCheck `json:"style,omitzero"`
	// DebugPrints are those that the fix still adds, each as "file:line".
	DebugPrints []string `json:"debug_prints,omitempty"`

	// App is the validation of the app, if the run asks for one.
	App *AppResult `json:"app,omitempty"`
	// Facts refers to the commands that ran on the patch, for the run's evidence.
	Facts Ref `json:"facts,omitempty"`
	// LeftOut refers to the list of the user's untracked files that the tests pass without, and the branch therefore lacks.
	LeftOut Ref `json:"left_out,omitempty"`
}

// DoubtUncoded is the code of every doubt of a run that was stored before doubts had codes.
const DoubtUncoded DoubtCode = "uncoded"

// CodedDoubts are the proof's doubts, also if it holds only their details.
func (p Proof) CodedDoubts() []Doubt {
	doubts := p.Doubts
	if len(doubts) == 0 {
		for _, reason := range p.Reasons {
			doubts = append(doubts, Doubt{Code: DoubtUncoded, Detail: reason})
		}
	}
	return doubts
}

// The kinds of proof.
const (
	ProofTarget    = "target_test"
	ProofAddedTest = "added_test"
	ProofExitCode  = "exit_code"
)

// Delivery is what the user was handed.
type Delivery struct {
	Branch      string `json:"branch,omitempty"`
	Commit      string `json:"commit,omitempty"`
	Patch       string `json:"patch,omitempty"`
	Evidence    string `json:"evidence,omitempty"`
	Applied     bool   `json:"applied,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
	// OnUncommitted says that the branch has the user's uncommitted work below the fix.
	OnUncommitted bool `json:"on_uncommitted_work,omitempty"`
	// Untracked are the user's untracked files that the branch holds, because the fix needs them.
	Untracked []string `json:"untracked_files,omitempty"`
	// Restored says that the starting commit is gone, and that the branch puts its files back below the fix.
	Restored bool `json:"restored_start,omitempty"`
	// Repo is the repository that has the branch.
	Repo string `json:"repo,omitempty"`
	// Problem says what could not be handed over. The patch file is there regardless.
	Problem string `json:"problem,omitempty"`
}

// Status is a run in brief: the answer to the status query, and the head of what `hydra show` prints.
type Status struct {
	Run      string  `json:"run"`
	State    State   `json:"state"`
	Verdict  Verdict `json:"verdict"`
	Branch   string  `json:"branch"`
	Attempts int     `json:"attempts"`
	Firings  int     `json:"reaper_firings"`
	Model    string  `json:"model"`
	Spent    Spend   `json:"spent"`
	// Awaiting is the commit that an approval must name.
	Awaiting string `json:"awaiting,omitempty"`
}
