package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hydranet/internal/code/retrieval"
)

// Index says how much of a project is indexed. With all, it lists every path that was skipped.
func Index(s retrieval.Status, all bool) string {
	var b strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-9s%s\n", label, fmt.Sprintf(format, args...))
	}
	var languages []string
	for _, name := range slices.Sorted(maps.Keys(s.Languages)) {
		languages = append(languages, fmt.Sprintf("%d %s", s.Languages[name], name))
	}
	row("store", "%s", s.Store)
	if s.Files == 0 {
		row("files", "none")
	} else {
		row("files", "%d (%s), with %d definitions in %d chunks", s.Files, strings.Join(languages, ", "), s.Symbols, s.Chunks)
	}
	if s.Pending > 0 {
		row("pending", "%d new or changed; `hydra index` or the next search reads them", s.Pending)
	}
	if s.EmbeddingModel == "" {
		row("vectors", "none: HYDRA_EMBEDDING_MODEL is not set")
	} else {
		row("vectors", "%d of %d chunks of source code, from %s", s.Embedded, s.Embeddable, s.EmbeddingModel)
	}
	list := func(label string, byReason map[string][]string) {
		for _, reason := range slices.Sorted(maps.Keys(byReason)) {
			switch paths := byReason[reason]; {
			case all:
				row(label, "%s (%d):\n           %s", reason, len(paths), strings.Join(paths, "\n           "))
			case len(paths) > 2:
				row(label, "%s (%d): %s, …", reason, len(paths), strings.Join(paths[:2], ", "))
			default:
				row(label, "%s (%d): %s", reason, len(paths), strings.Join(paths, ", "))
			}
		}
	}
	list("skipped", s.Skipped)
	list("as text", s.Unparsed)
	return b.String()
}

// Hits are the files that a search has ranked, and the code that it has chosen.
func Hits(result retrieval.Result) string {
	text := lines(result.Files, func(hit retrieval.Hit) string {
		return fmt.Sprintf("%5.1f  %s\n       %s", hit.Score, hit.Path, hit.Why)
	})
	if result.Context != "" {
		text += "\n" + result.Context
	}
	return text
}
