package conversation

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/contract"
)

var (
	labelled   = regexp.MustCompile(`(?im)^[\s>*#\d.)-]*hypothesis\b[\s#\d*]*(\([^)\n]*\))?[\s*]*[:.–—-]?[\s*]*(\S.*)$`)
	numbered   = regexp.MustCompile(`(?m)^\s*\d[.)]\s+()(\S.*)$`)
	percentage = regexp.MustCompile(`\(?(\d{1,3}) ?%\)?:?`)
	term       = regexp.MustCompile(`[\pL\pN_]{3,}`)
)

// sameAbove is the likeness at which two hypotheses count as one.
const sameAbove = 0.8

// Weigh reads up to three hypotheses from a plan, best first. Each weighs its likelihood times its
// distance from the nearest one that is dead or taken, so a repeat weighs nothing.
func Weigh(plan string, avoid []string) []contract.Hypothesis {
	found := labelled.FindAllStringSubmatch(plan, 3)
	if found == nil && len(avoid) > 0 {
		found = numbered.FindAllStringSubmatch(plan, 3)
	}
	if found == nil {
		// Later attempts are told the hypothesis, and must not see its code.
		return []contract.Hypothesis{{Text: cmp.Or(shorten(codeBlock.ReplaceAllString(plan, ""), 300), contract.NoHypothesis), Weight: 1}}
	}
	var weighed []contract.Hypothesis
	for rank, match := range found {
		likelihood := 1 / float64(rank+1)
		if percent := percentage.FindStringSubmatch(match[1] + match[2]); percent != nil && len(avoid) > 0 {
			n, _ := strconv.Atoi(percent[1])
			likelihood = min(1, max(0.01, float64(n)/100))
		}
		text, nearest := shorten(match[2], 300), 0.0
		for _, other := range avoid {
			nearest = max(nearest, likeness(text, other))
		}
		if nearest > sameAbove {
			nearest = 1
		}
		weighed = append(weighed, contract.Hypothesis{Text: text, Weight: math.Round(likelihood*(1-nearest)*1000) / 1000})
	}
	slices.SortStableFunc(weighed, func(a, b contract.Hypothesis) int { return cmp.Compare(b.Weight, a.Weight) })
	return weighed
}

func likeness(a, b string) float64 {
	terms := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(term.FindAllString(strings.ToLower(text), -1))))
	}
	x, y := terms(a), terms(b)
	union := len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(x, y)))))
	return float64(len(x)+len(y)-union) / float64(max(1, union))
}
