package reaper

import (
	"context"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/code/index"
)

// maxHunks bounds what is kept of a file that was rewritten all over.
const maxHunks = 16

// Hunks describes a change to one file. There is always at least one, also for a change of mode.
func Hunks(ctx context.Context, file string, before, after []byte) []Hunk {
	old := string(before)
	edits := udiff.Lines(old, string(after))
	parsed, _ := index.Parse(ctx, file, after)
	var hunks []Hunk
	shift := 0
	for _, e := range edits[:min(len(edits), maxHunks)] {
		removed, added := old[e.Start:e.End], strings.Count(e.New, "\n")
		h := Hunk{File: file, Start: 1 + strings.Count(old[:e.Start], "\n") + shift, Text: removed + e.New}
		h.End = h.Start + max(0, added-1)
		shift += added - strings.Count(removed, "\n")
		// A parent comes before its members, so the last match is the innermost.
		for _, symbol := range parsed.Symbols {
			if symbol.StartLine <= h.Start && h.Start <= symbol.EndLine {
				h.Symbol = symbol.Name
			}
		}
		hunks = append(hunks, h)
	}
	if len(hunks) == 0 {
		return []Hunk{{File: file}}
	}
	return hunks
}
