package sample

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
)

// maxTouched bounds what a history holds of one sample.
const maxTouched = 64

// Describe measures the change that a sample makes. One that only touches comments and spacing is no change.
func Describe(changes []lang.Change) contract.SpliceResult {
	result, sum := contract.SpliceResult{Fate: contract.SampleUnchanged}, sha256.New()
	for _, c := range changes {
		before, after := string(c.Before), string(c.After)
		if language := languages.Of(c.Path); language != nil {
			before, after = language.Grammar(c.Path).Meaning(c.Before), language.Grammar(c.Path).Meaning(c.After)
		}
		if before == after {
			continue
		}
		result.Fate = contract.SampleNew
		fmt.Fprintf(sum, "%q %q", c.Path, after)
		for _, e := range udiff.Lines(string(c.Before), string(c.After)) {
			first, removed := bytes.Count(c.Before[:e.Start], []byte("\n")), bytes.Count(c.Before[e.Start:e.End], []byte("\n"))
			result.Size += removed + strings.Count(e.New, "\n")
			for line := first; line < first+max(removed, 1) && len(result.Touched) < maxTouched; line++ {
				result.Touched = append(result.Touched, crc32.ChecksumIEEE(fmt.Appendf(nil, "%s:%d", c.Path, line)))
			}
		}
	}
	result.Digest = fmt.Sprintf("%.10x", sum.Sum(nil))
	return result
}
