package policy

import (
	"cmp"
	"fmt"
	"slices"

	"hydranet/internal/contract"
)

const (
	// round is how many samples of one line are drawn before any is tested.
	round = 3
	// patience is how many samples in a row may show the tests nothing new, before the Reaper quits their line.
	patience = 2 * round
	// maxSamples bounds a run's samples. They never take more than half of its steps either.
	maxSamples  = 90
	maxUnusable = 2 * patience
	// oneLine is the size of a patch that replaces a single line, which no other can improve on.
	oneLine = 2
)

// Sampling is what the policy remembers while a head draws samples.
type Sampling struct {
	// Base is what samples start from. It moves on to any that fails fewer tests than its Failing.
	Base    contract.Position `json:"base"`
	Failing int               `json:"failing"`
	Lines   []Yield           `json:"lines"`
	// Current is the line of this round, Round counts its samples so far, and Drawn those of the run.
	Current int `json:"current"`
	Round   int `json:"round"`
	Drawn   int `json:"drawn"`
	// Unusable counts the latest samples in a row that gave no edit.
	Unusable int `json:"unusable,omitempty"`
	// Talks says that the conversation takes over, once what has been drawn is judged.
	Talks bool `json:"talks,omitempty"`
	// Scarce says that the budget has no room for several calls at once.
	Scarce     bool        `json:"scarce,omitempty"`
	Candidates []Candidate `json:"candidates,omitempty"`
	// Outcomes identify the ways in which candidates have failed.
	Outcomes []string `json:"outcomes,omitempty"`
}

// Yield is what a line of work has brought. Fresh counts its samples that showed the tests something new, and Barren
// those since the last of them.
type Yield struct {
	contract.Line
	Drawn  int  `json:"drawn"`
	Fresh  int  `json:"fresh"`
	Barren int  `json:"barren"`
	Quit   bool `json:"quit,omitempty"`
}

// promise estimates the chance that the line's next sample is new, and right.
func (y Yield) promise() float64 {
	// Each new sample that was wrong also speaks against the suspect, so no line lasts for ever.
	return y.Weight * float64(1+y.Fresh) / float64(1+y.Drawn) / float64(round+y.Drawn)
}

// Candidate is a sample that differs from all before it.
type Candidate struct {
	contract.SpliceResult
	Number int `json:"number"`
	// Votes counts the samples that came to the same.
	Votes   int `json:"votes"`
	Failing int `json:"failing"`
	// Taken says that it has been made a checkpoint.
	Taken bool `json:"taken,omitempty"`
}

// FateOf says whether a spliced sample is new, or repeats an earlier one.
func (s *Sampling) FateOf(spliced contract.SpliceResult) contract.Fate {
	if spliced.Fate == contract.SampleNew && s.find(spliced.Digest) != nil {
		return contract.SampleRepeat
	}
	return spliced.Fate
}

func (s *Sampling) find(digest string) *Candidate {
	if at := slices.IndexFunc(s.Candidates, func(c Candidate) bool { return c.Digest == digest }); at >= 0 {
		return &s.Candidates[at]
	}
	return nil
}

// nextSample is Next for a head that samples. It reports false for an event that means the same to any proposer.
func nextSample(s State, o Observation) (State, Move, bool) {
	g := *s.Sampling
	g.Lines, g.Candidates, s.Sampling = slices.Clone(g.Lines), slices.Clone(g.Candidates), &g
	talks, closing := false, g.Talks
	switch e := o.Event.(type) {
	case Working, Reaped:
	case Located:
		g.aim(e.Lines)
		if g.Drawn == 0 && len(g.Lines) > 0 && !o.Unheard {
			return s, Move{Kind: Open, Samples: true}, true
		}
	case Drawn:
		// A model that answers its first sample with words or commands has something to say, or to find out, as has
		// one that gives up. One whose samples cannot be used can be told why only in a conversation.
		g.drawn(e)
		g.Talks = g.Talks || g.Drawn == 1 && e.Fate == contract.SampleTalks || e.Quits || g.Unusable >= maxUnusable
		closing = g.Talks && !e.More
	case Starved:
		talks, g.Scarce = e.Alone, true
	case Tried:
		g.tried(e)
	case Tested:
		if s.Tested = o.Tree; e.Failing == 0 {
			return s, Move{Kind: Prove, At: o.At}, true
		} else if !e.ChangesTests {
			s.Keep, s.KeepFailing = o.At, e.Failing
			g.Base, g.Failing, g.Candidates, g.Outcomes = o.At, e.Failing, nil, nil
			return s, Move{Kind: Locate}, true
		}
	case Proved:
		if e.Verdict != contract.Failed && !e.Curable {
			return s, Move{Kind: Conclude, At: e.At}, true
		}
	case Undone, Declined:
		talks = true // what a person said can only be heard in a conversation
	default:
		return s, Move{}, false
	}
	if move, more := g.next(o, closing); more && !talks && !o.Unheard {
		return s, move, true
	}
	s.Sampling, s.Tested = nil, g.Base.Tree
	return s, Move{Kind: Open, At: g.Base}, true
}

// aim takes up the lines of a new base. One that was known keeps its record, and gets another chance.
func (s *Sampling) aim(lines []contract.Line) {
	old := s.Lines
	s.Lines, s.Current, s.Round = nil, 0, 0
	for _, line := range lines {
		y := Yield{Line: line}
		if at := slices.IndexFunc(old, func(o Yield) bool { return o.Place == line.Place && o.Style == line.Style }); at >= 0 {
			y.Drawn, y.Fresh = old[at].Drawn, old[at].Fresh
		}
		s.Lines = append(s.Lines, y)
	}
}

func (s *Sampling) drawn(e Drawn) {
	s.Current = max(0, slices.IndexFunc(s.Lines, func(y Yield) bool { return y.Line == e.Line }))
	line := &s.Lines[s.Current]
	s.Drawn, s.Round, line.Drawn, line.Barren = s.Drawn+1, s.Round+1, line.Drawn+1, line.Barren+1
	if s.Unusable++; e.Fate != contract.SampleUnusable && e.Fate != contract.SampleTalks {
		s.Unusable = 0
	}
	switch s.FateOf(e.SpliceResult) {
	case contract.SampleNew:
		s.Candidates = append(s.Candidates, Candidate{SpliceResult: e.SpliceResult, Number: s.Drawn, Votes: 1})
	case contract.SampleRepeat:
		s.find(e.Digest).Votes++
	}
}

func (s *Sampling) untested() *Candidate {
	if at := slices.IndexFunc(s.Candidates, func(c Candidate) bool { return c.Fate == contract.SampleNew }); at >= 0 {
		return &s.Candidates[at]
	}
	return nil
}

func (s *Sampling) tried(e Tried) {
	at := slices.IndexFunc(s.Candidates, func(c Candidate) bool { return c.Tree == e.Tree })
	if at < 0 {
		return
	}
	c, line := &s.Candidates[at], &s.Lines[s.Current]
	if c.Fate, c.Failing = contract.SampleFails, e.Failing; e.Failing == 0 {
		c.Fate = contract.SamplePasses
	}
	if !slices.Contains(s.Outcomes, e.Outcome) {
		s.Outcomes, line.Fresh, line.Barren = append(slices.Clip(s.Outcomes), e.Outcome), line.Fresh+1, 0
	}
}

// next tests what has been drawn, takes the best of a round, and draws again. It reports false when no line is left, or
// when the samples are closing and none is left to judge.
func (s *Sampling) next(o Observation, closing bool) (Move, bool) {
	if len(s.Lines) == 0 {
		return Move{}, false
	}
	left := min(maxSamples, o.Settings.Budget.Steps/2) - s.Drawn
	if c := s.untested(); c != nil {
		return Move{Kind: Try, Line: s.Lines[s.Current].Line, Candidate: new(*c)}, true
	}
	roundOver := s.Round >= round || left <= 0 || s.Scarce || closing
	if c := s.best(); c != nil && (roundOver || c.Failing == 0 && c.Size <= oneLine) {
		c.Taken = true
		return Move{Kind: Test, At: s.Base, Candidate: new(*c)}, true
	}
	if closing {
		return Move{}, false
	}
	if line := &s.Lines[s.Current]; o.Settings.Reaper.Enabled && (s.Round >= round || s.Round == 0) {
		if line.Barren >= patience && !line.Quit {
			line.Quit = true
			return Move{Kind: Reap, Line: line.Line, Why: fmt.Sprintf("its last %d samples showed the tests nothing new", line.Barren)}, true
		}
		for i, other := range s.Lines {
			if current := s.Lines[s.Current]; !other.Quit && (current.Quit || other.promise() > current.promise()) {
				s.Current = i
			}
		}
	}
	if s.Round >= round {
		s.Round = 0
	}
	count := min(round-s.Round, left)
	// The first sample goes alone, since it may be all that an easy bug needs.
	if s.Drawn == 0 || s.Scarce || !o.Batches {
		count = min(count, 1)
	}
	return Move{Kind: Draw, Line: s.Lines[s.Current].Line, Count: count}, count > 0 && !s.Lines[s.Current].Quit
}

// best returns, of the candidates that fail the fewest tests and fewer than the base, the smallest that most agree
// with. A sample agrees with a candidate if it changes every place that the candidate does.
func (s *Sampling) best() (best *Candidate) {
	support := func(c *Candidate) (votes int) {
		for _, other := range s.Candidates {
			if other.Failing == c.Failing && !slices.ContainsFunc(c.Touched, func(place uint32) bool { return !slices.Contains(other.Touched, place) }) {
				votes += other.Votes
			}
		}
		return votes
	}
	for i := range s.Candidates {
		c := &s.Candidates[i]
		if !c.Taken && c.Failing < s.Failing && (best == nil || cmp.Or(c.Failing-best.Failing, support(best)-support(c), c.Size-best.Size) < 0) {
			best = c
		}
	}
	return best
}
