package policy

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/contract"
)

var _ = flag.Set("rapid.seed", "1")

// drawing is one scripted sample. A digest of "" changes nothing, and breaks fails the proof.
type drawing struct {
	digest               string
	failing, size        int
	touched              []uint32
	breaks, talks, quits bool
}

var twoLines = []contract.Line{{Style: "a", Weight: 1}, {Style: "b", Weight: 0.9}}

// play carries out moves until samples end, and returns them in a few letters each.
func play(t require.TestingT, adjust func(*Observation), draw func(n int, line contract.Line) drawing) (moves []string) {
	o := Observation{At: base, Baseline: contract.BaselineResult{Failing: 2, Quick: true}, Batches: true}
	if o.Settings.Reaper.Enabled, o.Settings.Budget.Steps = true, 200; adjust != nil {
		adjust(&o)
	}
	state, move := StartFirst(base, o.Baseline, true, false)
	next := func(e Event) {
		before, _ := json.Marshal(state)
		old := state
		o.Event = e
		state, move = Next(state, o)
		after, _ := json.Marshal(old)
		require.Equal(t, string(before), string(after), "Next changes the state that it is given")
	}
	byTree, drawn := map[string]drawing{}, 0
	for len(moves) < 1000 {
		switch now := move; now.Kind {
		case Locate:
			moves = append(moves, "locate")
			next(Located{twoLines})
		case Draw:
			moves = append(moves, fmt.Sprint(now.Line.Style, now.Count))
			for i := 0; i < now.Count && state.Sampling != nil; i++ {
				drawn++
				d := draw(drawn, now.Line)
				spliced := contract.SpliceResult{Fate: contract.SampleNew, Tree: d.digest, Digest: d.digest, Size: d.size, Touched: d.touched, Quits: d.quits}
				if byTree[d.digest] = d; d.talks {
					spliced.Fate = contract.SampleTalks
				} else if d.digest == "" {
					spliced.Fate = contract.SampleUnchanged
				}
				next(Drawn{spliced, now.Line, i+1 < now.Count})
			}
		case Try:
			moves = append(moves, "try "+now.Candidate.Tree)
			next(Tried{now.Candidate.Tree, byTree[now.Candidate.Tree].failing, now.Candidate.Tree})
		case Reap:
			moves = append(moves, "quit "+string(now.Line.Style))
			next(Reaped{})
		case Test:
			moves, o.At = append(moves, "take "+now.Candidate.Tree), contract.Position{Commit: "c", Tree: now.Candidate.Tree}
			next(Tested{Ran: true, Failing: now.Candidate.Failing})
		case Prove:
			next(Proved{Verdict: map[bool]contract.Verdict{true: contract.Failed, false: contract.Verified}[byTree[now.At.Tree].breaks], At: now.At})
		case Open:
			if !now.Samples {
				return append(moves, "converse at "+now.At.Tree)
			}
			next(Working{})
		default:
			return append(moves, string(now.Kind))
		}
	}
	require.Fail(t, "the samples never end")
	return nil
}

func inTurn(drawings ...drawing) func(int, contract.Line) drawing {
	return func(n int, _ contract.Line) drawing { return drawings[min(n, len(drawings))-1] }
}

func TestWhatFollowsASeriesOfSamples(t *testing.T) {
	wrong := drawing{digest: "W", failing: 2}
	tiny, small, large := drawing{digest: "T", size: 2}, drawing{digest: "S", size: 4, touched: []uint32{1}}, drawing{digest: "L", size: 9, touched: []uint32{1, 2}}
	noReaper := func(o *Observation) { o.Settings.Reaper.Enabled, o.Settings.Budget.Steps = false, 18 }
	for name, c := range map[string]struct {
		drawings []drawing
		adjust   func(*Observation)
		want     string
	}{
		"a fix of one line needs one call":        {[]drawing{tiny}, nil, "a1, try T, take T, conclude"},
		"the smallest that others agree with":     {[]drawing{large, small, large}, nil, "a1, try L, a2, try S, take S, conclude"},
		"and not a smaller one that none does":    {[]drawing{large, {digest: "X", size: 3, touched: []uint32{7}}, large}, nil, "a1, try L, a2, try X, take L, conclude"},
		"the next best follows a failed proof":    {[]drawing{{digest: "B", size: 2, breaks: true}, small}, nil, "a1, try B, take B, a2, try S, take S, conclude"},
		"a partial fix is the base of more":       {[]drawing{{digest: "P", failing: 1}, {}, {}, tiny}, nil, "a1, try P, a2, take P, locate, b3, try T, take T, conclude"},
		"repeats are not tested, and end a line":  {[]drawing{wrong}, nil, "a1, try W, a2, b3, a3, b3, quit b, a3, quit a, converse at B"},
		"without the Reaper, one line goes on":    {[]drawing{wrong}, noReaper, "a1, try W, a2, a3, a3, converse at B"},
		"a model that talks gets a conversation":  {[]drawing{{talks: true}}, nil, "a1, converse at B"},
		"and one that gives up later":             {[]drawing{wrong, {talks: true, quits: true}}, nil, "a1, try W, a2, converse at B"},
		"but a fix before that in its round wins": {[]drawing{wrong, small, {talks: true, quits: true}}, nil, "a1, try W, a2, try S, take S, conclude"},
		"as does one after it":                    {[]drawing{wrong, {talks: true, quits: true}, small}, nil, "a1, try W, a2, try S, take S, conclude"},
		"and one whose samples give no edit":      {[]drawing{wrong, {talks: true}}, func(o *Observation) { o.Settings.Reaper.Enabled = false }, "a1, try W, a2, a3, a3, a3, a3, converse at B"},
		"and so does an instruction":              {[]drawing{tiny}, func(o *Observation) { o.Unheard = true }, "converse at B"},
		"one call at a time without batching":     {[]drawing{wrong, wrong, tiny}, func(o *Observation) { o.Batches = false }, "a1, try W, a1, a1, try T, take T, conclude"},
	} {
		require.Equal(t, "locate, "+c.want, strings.Join(play(t, c.adjust, inTurn(c.drawings...)), ", "), name)
	}
}

func TestSamplesEndWithinTheirShareAndNeverPassOverAFix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps, drawn, fixed := rapid.IntRange(1, 60).Draw(t, "steps"), 0, false
		moves := play(t, func(o *Observation) { o.Settings.Budget.Steps = steps }, func(n int, _ contract.Line) drawing {
			kind := rapid.IntRange(0, 40).Draw(t, "kind")
			d := drawing{digest: fmt.Sprint(kind), failing: min(kind/4, 3), size: 1 + kind%5, breaks: kind < 3, quits: kind == 40}
			drawn, fixed = n, fixed || d.failing == 0 && !d.breaks
			return d
		})
		require.LessOrEqual(t, drawn, steps/2)
		require.Equal(t, fixed, moves[len(moves)-1] == "conclude", moves)
	})
}
