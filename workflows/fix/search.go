package fix

import (
	"errors"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// search is all that a run carries from one segment of its history to the next. Its methods record what a step has
// shown, and do nothing else. So a migration can feed them the steps of a history that another release wrote.
type search struct {
	durable.Progress

	Baseline *contract.BaselineResult `json:"baseline,omitempty"`
	Model    string                   `json:"model"`
	Heads    []*head                  `json:"heads,omitempty"`
	Attempts int                      `json:"attempts"`
	Dead     []contract.DeadEnd       `json:"dead,omitempty"`

	Samples contract.Sampling `json:"samples,omitempty"`
	// Shortlist and Culprit are found once, for every Locate.
	Shortlist contract.Ref     `json:"shortlist,omitempty"`
	Culprit   contract.Culprit `json:"culprit,omitzero"`
	// Best is what the run ends with if nothing better comes: an unverified fix, or a partial one.
	Best candidate `json:"best"`
	// Rejected are the trees that a person has turned down. A model may offer one again, under any commit.
	Rejected []string `json:"rejected,omitempty"`
	// Stopped says why a head could not go on.
	Stopped *durable.Ending   `json:"stopped,omitempty"`
	Outcome *contract.Outcome `json:"outcome,omitempty"`

	settings *contract.Settings
	start    contract.Position
	bisects  bool
}

func newSearch(in contract.FixInput) *search {
	s := &search{settings: &in.Settings, start: in.Start, Samples: in.Samples, bisects: in.Revisions > 0}
	if in.Candidate == nil {
		s.Model = in.Settings.Model
	}
	return s
}

// head is one attempt in progress. When the Reaper ends it, the next attempt takes its place.
type head struct {
	durable.Head
	Move       policy.Move           `json:"move"`
	Policy     policy.State          `json:"policy"`
	Hypothesis string                `json:"hypothesis,omitempty"`
	Located    contract.LocateResult `json:"located,omitzero"`
	Chat       chat                  `json:"chat"`
	// Agent stays from attempt to attempt. Of Chat, an outside agent has the notes, the transcript and the claim.
	Agent contract.Agent `json:"agent,omitzero"`
	Stint stint          `json:"stint,omitzero"`
	// recordReply, while an agent's call is under way, waits for it. A segment does not end meanwhile.
	recordReply func() error

	// Tree is ahead of the last checkpoint while there is something Unsaved. TurnStart is the tree before this turn.
	Tree      string          `json:"tree"`
	TurnStart string          `json:"turn_start,omitempty"`
	Unsaved   *contract.Saved `json:"unsaved,omitempty"`
	// Patch says what the last checkpoint does to tests, and Reproduces is as in policy.Observation.
	Patch      contract.CheckpointResult `json:"patch,omitzero"`
	Reproduces contract.Position         `json:"reproduces,omitzero"`
	// Failing is the result of the target in the Test under way, once it has run.
	Failing *int `json:"failing,omitempty"`

	// Unscored is what the Reaper has yet to see, and Reflected how many instructions it has been told of.
	Unscored  []contract.TurnStep `json:"unscored,omitempty"`
	Reflected int                 `json:"reflected,omitempty"`
	Memory    contract.Ref        `json:"memory,omitempty"`
	Score     contract.Score      `json:"score"`
	Failure   contract.Text       `json:"failure,omitzero"`

	// Proof is the last verdict. Consent is the checkpoint that a person has approved as the result, and Approved the
	// changes to tests that they accepted with it, under which it must be proved again if ProveAgain is set.
	Proof      contract.Proof `json:"proof,omitzero"`
	Consent    string         `json:"consent,omitempty"`
	Approved   []string       `json:"approved_test_changes,omitempty"`
	ProveAgain bool           `json:"prove_again,omitempty"`
	// Offered is the commit, on the user's history, that was made for the last question about a result.
	Offered string `json:"offered,omitempty"`

	// Linted is the fix that a linter objected to. Its account stands, since the next reply only answers the linter.
	Linted *candidate `json:"linted,omitempty"`

	// Watched is the tree that the running app has.
	Watched string `json:"watched,omitempty"`
}

func newHead(at contract.Position, failing int) *head {
	h := &head{Head: durable.Head{At: at}, Tree: at.Tree}
	h.Policy, h.Move = policy.Start(at, failing)
	return h
}

func (h *head) alive() bool { return h.Move.Kind != policy.Stop }

// observe tells the policy how a head's move has ended, and takes its next one.
func (s *search) observe(h *head, event policy.Event) {
	h.Policy, h.Move = policy.Next(h.Policy, policy.Observation{
		Event: event, Settings: *s.settings, Baseline: *s.Baseline, Attempts: max(s.Attempts, h.Attempt),
		At: h.At, Tree: h.Tree, Reproduces: h.Reproduces, Unheard: s.unheard(h),
		Model: h.Model, Located: h.Located.Brief != "", Batches: s.Samples == contract.SampleAtOnce, Outside: h.Agent.Outside(),
	})
	s.follow(h)
	h.Reproduces = contract.Position{}
}

func (s *search) unheard(h *head) bool { return h.Chat.Heard < len(s.Instructions) }

// others returns the heads beside h that have not stopped.
func (s *search) others(h *head) (alive []*head) {
	for _, other := range s.Heads {
		if other != h && other.alive() {
			alive = append(alive, other)
		}
	}
	return alive
}

func (s *search) seated() (all []*durable.Head) {
	for _, h := range s.Heads {
		all = append(all, &h.Head)
	}
	return all
}

// noteStop records why a head cannot go on. Any other reason says more than the end of a budget does.
func (s *search) noteStop(err error) {
	end := durable.Ending{Kind: contract.EndedError, Reason: fault.Describe(err)}
	errors.As(err, &end)
	if s.Stopped == nil || end.Kind != contract.EndedOutOfBudget || s.Stopped.Kind == contract.EndedOutOfBudget {
		s.Stopped = &end
	}
}

// candidate is a checkpoint with how many target tests fail there.
type candidate struct {
	Attempt int               `json:"attempt,omitempty"`
	At      contract.Position `json:"at"`
	Failing int               `json:"failing"`
	Proof   *contract.Proof   `json:"proof,omitempty"`
}

func (c candidate) verdict() contract.Verdict {
	if c.Proof == nil {
		return contract.Failed
	}
	return c.Proof.Verdict
}

// consider keeps the better of two partial results. An unverified fix beats any failed one, and the later wins a tie.
func (s *search) consider(c candidate) {
	better := s.Best.At.Commit == "" || c.Failing <= s.Best.Failing || c.At == s.Best.At
	if c.verdict() != contract.Failed || better && s.Best.verdict() == contract.Failed {
		s.Best = c
	}
}
