package retrieval

import "slices"

const (
	shownSources  = 6
	shownUpstream = 5
	shownImports  = 4
	// minEvidence keeps out a file that shares only a word or two with the report.
	minEvidence = 0.25
)

// filesToShow picks the files of the context, in the order in which they appear and are given room.
// Until an attempt has died, those are what the report points at, and what the best of them imports.
func (s *search) filesToShow(ranked []int) []int {
	var files []int
	take := func(from []int, limit int, wanted func(file int) bool) {
		for _, file := range from {
			if limit > 0 && wanted(file) && !slices.Contains(files, file) {
				files, limit = append(files, file), limit-1
			}
		}
	}
	has := func(file int, least float64, signals ...Signal) bool {
		return slices.ContainsFunc(signals, func(name Signal) bool { return s.signal(name)[file] >= least })
	}
	pointedAt := func(file int) bool {
		return has(file, minEvidence, ReportInFile, TitleInFile, NamedPath) || has(file, 0.01, Traceback, PastFix) || has(file, 0.8, Meaning)
	}
	isSource := func(file int) bool { return s.counts(s.files[file]) }

	take(ranked, shownUpstream+s.query.Depth, func(file int) bool { return has(file, 0.01, Upstream) })
	upstream := len(files)
	take(ranked, shownSources, func(file int) bool { return isSource(file) && pointedAt(file) })
	roots := slices.Clone(files[upstream:min(upstream+1, len(files))])

	others := len(files)
	take(ranked, 2, func(file int) bool { return has(file, 0.01, Traceback) || has(file, 1, NamedPath) })
	if len(files) == others {
		take(ranked, 1, func(file int) bool { return s.files[file].role == roleTest && pointedAt(file) })
	}
	imported := map[int]bool{}
	for _, root := range append(roots, files[others:]...) {
		for _, e := range s.graph.imports(root) {
			imported[e.to.file] = true
		}
	}
	take(ranked, shownImports, func(file int) bool { return imported[file] })
	if len(files) == 0 {
		take(ranked, shownSources, func(int) bool { return true })
	}
	return files
}
