package retrieval

// Signal is one kind of evidence that a file holds the bug.
type Signal string

// The signals. Each is scaled to lie between 0 and 1.
const (
	// BM25 of the title, or of the whole report, against one field of a file.
	TitleInFile   Signal = "title_in_file"
	ReportInFile  Signal = "report_in_file"
	TitleInChunk  Signal = "title_in_chunk"
	ReportInChunk Signal = "report_in_chunk"
	TitleInNames  Signal = "title_in_names"
	ReportInNames Signal = "report_in_names"
	TitleInPath   Signal = "title_in_path"
	ReportInPath  Signal = "report_in_path"

	// What a report gives away.
	TitleSymbol  Signal = "title_symbol"
	ReportSymbol Signal = "report_symbol"
	NamedPath    Signal = "named_path"
	Traceback    Signal = "traceback"
	QuotedString Signal = "quoted_string"

	// The graph: what the best hits use, what the best matching tests use, and how many files import this one.
	UsedByHits  Signal = "used_by_hits"
	UsedByTests Signal = "used_by_tests"
	Importers   Signal = "importers"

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

// DefaultWeights lists every signal. docs/retrieval.md says how the values were fitted.
func DefaultWeights() []Weight {
	return []Weight{
		{TitleInFile, 2}, {ReportInFile, 2}, {TitleInChunk, 1}, {ReportInChunk, 1},
		{TitleInNames, 0.5}, {ReportInNames, 0.5}, {TitleInPath, 0.5}, {ReportInPath, 0.5},
		{TitleSymbol, 1}, {ReportSymbol, 1}, {NamedPath, 1.5}, {Traceback, 1.5}, {QuotedString, 1},
		{UsedByHits, 0.5}, {UsedByTests, 0.5}, {Importers, 0.5},
		{SourceCode, 6}, {Upstream, 10},
	}
}
