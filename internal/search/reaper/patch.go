package reaper

import (
	"hash/fnv"
	"regexp"
	"slices"
)

// Hunk is one changed place in a file.
type Hunk struct {
	File string
	// Symbol is the definition round the change, if there is one.
	Symbol string
	// Start and End are its lines after the change, or zero if unknown.
	Start, End int
	// Text is what was removed and what was added.
	Text string
}

// region is a hunk as the tracker keeps it.
type region struct {
	File   string   `json:"file"`
	Symbol string   `json:"symbol,omitempty"`
	Start  int      `json:"start,omitempty"`
	End    int      `json:"end,omitempty"`
	Words  []uint32 `json:"words,omitempty"`
}

var word = regexp.MustCompile(`\w+`)

func regionsOf(hunks []Hunk) []region {
	var regions []region
	for _, h := range hunks {
		var words []uint32
		for _, w := range word.FindAllString(h.Text, 5000) {
			words = append(words, fingerprint(w))
		}
		slices.Sort(words)
		regions = append(regions, region{h.File, h.Symbol, h.Start, h.End, keepLast(slices.Compact(words), 128)})
	}
	return regions
}

// patchLikeness compares what two tries changed, never their growing totals: a fix that moves on
// through several files scores 0, however often the test fails meanwhile. Larger hunks weigh more.
func patchLikeness(now, before []region) float64 {
	var sum, total float64
	for _, a := range now {
		best := 0.0
		for _, b := range before {
			best = max(best, a.likeness(b))
		}
		weight := float64(1 + len(a.Words))
		sum, total = sum+best*weight, total+weight
	}
	if total == 0 {
		return 0
	}
	return sum / total
}

// samePlace is the least likeness of two changes to one place.
const samePlace = 0.8

// likeness is high for rewriting one place in any words, and low for the same words in another place.
func (a region) likeness(b region) float64 {
	if a.File != b.File {
		return 0
	}
	words := overlap(a.Words, b.Words)
	var same bool
	switch {
	case a.Start == 0 || b.Start == 0:
		same = words > 0.5
	case a.Symbol != "" || b.Symbol != "":
		same = a.Symbol == b.Symbol
	default:
		same = a.Start <= b.End && b.Start <= a.End
	}
	if same {
		return samePlace + (1-samePlace)*words
	}
	return 0.4 * words
}

// overlap is the Jaccard index of two sets, and 0 when both are empty.
func overlap(a, b []uint32) float64 {
	distinct := func(items ...[]uint32) int {
		return len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(items...)))))
	}
	union := distinct(a, b)
	return float64(distinct(a)+distinct(b)-union) / float64(max(1, union))
}

// fingerprint is never 0, which stands for no error.
func fingerprint(text string) uint32 {
	h := fnv.New32a()
	_, _ = h.Write([]byte(text))
	return max(h.Sum32(), 1)
}
