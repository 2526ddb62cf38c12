package retrieval

import "slices"

const (
	shownSources  = 6
	shownUpstream = 3
	shownImports  = 4
	// minEvidence keeps out a file that shares only a word or two with the report.
	minEvidence = 0.25
)

func (s *search) has(file int, least float64, signals ...Signal) bool {
	return slices.ContainsFunc(signals, func(name Signal) bool { return s.signal(name)[file] >= least })
}

func (s *search) isReported(file int) bool {
	return s.has(file, minEvidence, ReportInFile, TitleInFile, NamedPath) || s.has(file, 0.01, Traceback, PastFix) || s.has(file, 0.8, Meaning)
}

// isLead is true of source code that the report points at, or that lies upstream of what was tried.
func (s *search) isLead(file int) bool {
	return s.counts(s.files[file]) && s.isReported(file) || s.has(file, 0.01, Upstream)
}

// filesToShow picks the files of the context, in the order in which they appear and are given room: the best leads,
// what is nearest upstream whatever its words, a test, and what the first file and the test import.
func (s *search) filesToShow(ranked []int) []int {
	var files []int
	take := func(from []int, limit int, wanted func(file int) bool) {
		for _, file := range from {
			if limit > 0 && wanted(file) && !slices.Contains(files, file) {
				files, limit = append(files, file), limit-1
			}
		}
	}
	take(ranked, shownSources, s.isLead)
	roots := slices.Clone(files[:min(1, len(files))])
	if len(s.tried) > 0 {
		take(order(s.signal(Upstream)), shownUpstream+s.query.Depth, func(file int) bool { return s.has(file, 0.01, Upstream) })
	}

	others := len(files)
	take(ranked, 2, func(file int) bool { return s.has(file, 0.01, Traceback) || s.has(file, 1, NamedPath) })
	if len(files) == others {
		take(ranked, 1, func(file int) bool { return s.files[file].role == roleTest && s.isReported(file) })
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
