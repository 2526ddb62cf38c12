package retrieval

// Signal is one kind of evidence that a file holds the bug.
type Signal string

// The signals. Each is scaled to lie between 0 and 1.
const (
	// BM25 of the title, of its prose or of the whole report, against a file, its best chunk,
	// the names that it defines or its path.
	TitleInFile   Signal = "title_in_file"
	ProseInFile   Signal = "prose_in_file"
	ReportInFile  Signal = "report_in_file"
	TitleInChunk  Signal = "title_in_chunk"
	ProseInChunk  Signal = "prose_in_chunk"
	ReportInChunk Signal = "report_in_chunk"
	ReportInNames Signal = "report_in_names"
	TitleInPath   Signal = "title_in_path"
	ReportInPath  Signal = "report_in_path"

	// What a report gives away.
	NamedSymbol  Signal = "named_symbol"
	NamedPath    Signal = "named_path"
	Traceback    Signal = "traceback"
	QuotedString Signal = "quoted_string"

	// The graph: what the best hits use, what the best matching tests use, and how many files import this one.
	UsedByHits  Signal = "used_by_hits"
	UsedByTests Signal = "used_by_tests"
	Importers   Signal = "importers"

	// Meaning is the cosine similarity of the report to the file's nearest chunk.
	Meaning Signal = "meaning"
	// PastFix is how like the report is to one whose verified fix changed the file.
	PastFix Signal = "past_fix"

	// SourceCode is 1 for source code, and less for tests, examples and other text.
	SourceCode Signal = "source_code"
	// Upstream is what the files already tried depend on.
	Upstream Signal = "upstream"
)

// Weight is a signal's share in a file's score.
type Weight struct {
	Signal Signal
	Value  float64
}

// DefaultWeights lists every signal.
func DefaultWeights() []Weight {
	return []Weight{
		{TitleInFile, 1.3}, {ProseInFile, 1.4}, {ReportInFile, 0.9},
		{TitleInChunk, 0.8}, {ProseInChunk, 1.4}, {ReportInChunk, 1.2},
		{ReportInNames, 0.7}, {TitleInPath, 0.5}, {ReportInPath, 1.1},
		{NamedSymbol, 0.7}, {NamedPath, 1}, {Traceback, 1.3}, {QuotedString, 0.8},
		{UsedByHits, 0.5}, {UsedByTests, 0.3}, {Importers, 1},
		{Meaning, 1}, {PastFix, 4}, {SourceCode, 6}, {Upstream, 20},
	}
}
