package contract

// The values of Settings.Search. Runs that were stored before it existed have none, and only converse.
const (
	SearchAuto     = "auto"
	SearchSample   = "sample"
	SearchConverse = "converse"
)

// Suspect is a function that may hold the bug.
type Suspect struct {
	Path string `json:"path"`
	// Name is qualified by the definitions round it, and Line holds it.
	Name string `json:"name"`
	Line int    `json:"line"`
	// Share is its likelihood among all functions, from 0 to 1.
	Share float64 `json:"share"`
	Why   string  `json:"why"`
	// Ran says that a failing test runs it.
	Ran bool `json:"ran,omitempty"`
}

// RevisionResult is the base with its source code as it was at an earlier commit.
type RevisionResult struct {
	Tree  string `json:"tree"`
	Title string `json:"title"`
}

// Culprit is the commit after which the target fails, as the trees before and after it.
type Culprit struct {
	Title  string `json:"title"`
	Passes string `json:"passes"`
	Fails  string `json:"fails"`
}

// LocateInput asks which functions of a tree are suspect. Shortlist is that activity's result.
type LocateInput struct {
	Tree      string  `json:"tree"`
	Baseline  Ref     `json:"baseline"`
	Shortlist Ref     `json:"shortlist"`
	Culprit   Culprit `json:"culprit,omitzero"`
}

// LocateResult has the first few suspects, and the ways in which they can be sampled.
type LocateResult struct {
	Suspects []Suspect `json:"suspects"`
	Lines    []Line    `json:"lines,omitempty"`
	// Brief refers to what the prompts of samples are made from.
	Brief Ref `json:"brief,omitempty"`
	// Blame shows the Culprit to a model.
	Blame Text `json:"blame,omitzero"`
}

// Style is a way of asking for a sample.
type Style string

// The styles. A model that keeps giving one answer to one of them often gives a new answer to another.
const (
	StyleRepair   Style = "repair"   // the function, and nothing but its correction
	StyleExplain  Style = "explain"  // a sentence on what is wrong comes first
	StyleRewrite  Style = "rewrite"  // from the signature and the documentation, without the faulty code
	StyleTogether Style = "together" // the first few suspects at once
)

// Line is a line of work: one style of sample, for one suspect.
type Line struct {
	Style Style `json:"style"`
	// Suspect is a position among the suspects, and Place names that function.
	Suspect int    `json:"suspect"`
	Place   string `json:"place"`
	// Weight is how likely one of its samples is to be the fix, relative to other lines.
	Weight float64 `json:"weight"`
}

// SampleInput asks for one sample.
type SampleInput struct {
	Number int    `json:"number"`
	Model  string `json:"model"`
	Brief  Ref    `json:"brief"`
	Line   Line   `json:"line"`
	Allowance
}

// SampleResult is a sample's reply, which is empty if it was cut off. OverBudget is as in CallModelResult.
type SampleResult struct {
	OverBudget string `json:"over_budget,omitempty"`
	Call       Call   `json:"call"`
	Reply      Text   `json:"reply,omitzero"`
}

// SpliceInput puts a sample's code into a tree.
type SpliceInput struct {
	Number int    `json:"number"`
	Tree   string `json:"tree"`
	Brief  Ref    `json:"brief"`
	Line   Line   `json:"line"`
	Reply  Text   `json:"reply,omitzero"`
}

// SpliceResult is a candidate if its Fate is SampleNew.
type SpliceResult struct {
	Fate Fate   `json:"fate"`
	Tree string `json:"tree,omitempty"`
	// Why says what makes a sample unusable.
	Why string `json:"why,omitempty"`
	// Digest is the same for trees that differ only in comments and spacing.
	Digest string `json:"digest,omitempty"`
	// Size counts the lines added and removed, and Touched identifies the places in the old files.
	Size    int      `json:"size,omitempty"`
	Touched []uint32 `json:"touched,omitempty"`
	// Quits says that a reply which talks means to stop without a fix.
	Quits bool `json:"quits,omitempty"`
}

// Fate is what has become of a sample.
type Fate string

// The fates. Only a new sample is tested, and then fails or passes.
const (
	SampleNew       Fate = "new"
	SampleRepeat    Fate = "repeat"
	SampleUnchanged Fate = "unchanged"
	SampleUnusable  Fate = "unusable"
	// SampleTalks has words or commands in place of code.
	SampleTalks  Fate = "talks"
	SampleFails  Fate = "fails"
	SamplePasses Fate = "passes"
)

// SampleEvent marks the events of a sample: its model call, and its test.
type SampleEvent struct {
	Number int  `json:"number"`
	Line   Line `json:"line"`
	Fate   Fate `json:"fate"`
}

// Sampling says how a run asks for samples. It is empty for one that only converses.
type Sampling string

// The ways of sampling.
const (
	SampleInTurn Sampling = "in_turn"
	SampleAtOnce Sampling = "at_once"
)
