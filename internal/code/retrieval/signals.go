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

	// The best files are read again: for two words of the title in a row, and for the best chunk without its comments.
	TitlePair    Signal = "title_pair"
	TitleInCode  Signal = "title_in_code"
	ReportInCode Signal = "report_in_code"

	// What a report gives away.
	NamedSymbol  Signal = "named_symbol"
	NamedPath    Signal = "named_path"
	Traceback    Signal = "traceback"
	QuotedString Signal = "quoted_string"
	// The file's code has the report's names as they are spelt, those in backticks, or whole lines of it.
	UsedName   Signal = "used_name"
	QuotedName Signal = "quoted_name"
	CopiedLine Signal = "copied_line"

	// The graph: what the best hits use, what the best matching tests use, and how many files import this one.
	UsedByHits  Signal = "used_by_hits"
	UsedByTests Signal = "used_by_tests"
	Importers   Signal = "importers"

	// ImportedByHits is high for what the best hits import and few others do.
	ImportedByHits Signal = "imported_by_hits"
	// NamedLikeTests is how much a file's path shares with those of the best matching tests.
	NamedLikeTests Signal = "named_like_tests"

	// Meaning is the cosine similarity of the report to the file's nearest chunk.
	Meaning Signal = "meaning"
	// PastFix is how like the report is to one whose verified fix changed the file.
	PastFix Signal = "past_fix"

	// Size grows with the logarithm of a file's length: more code holds more bugs.
	Size Signal = "size"
	// Logic is how much of a file is calls, and not documentation or declarations.
	Logic Signal = "logic"
	// FamiliarFolder falls with each word of the file's folders that the report never uses.
	FamiliarFolder Signal = "familiar_folder"
	// SourceCode is 1 for source code, and less for tests, examples and other text.
	SourceCode Signal = "source_code"
	// Upstream is what the files already tried depend on.
	Upstream Signal = "upstream"
)

// standing holds the signals that order files but are no reason to list one.
var standing = map[Signal]bool{SourceCode: true, Importers: true, Size: true, Logic: true, FamiliarFolder: true}

// Weight is a signal's share in a file's score.
type Weight struct {
	Signal Signal
	Value  float64
}

// DefaultWeights lists every signal. The values are those of `go run ./benchmarks/retrieval fit`,
// except for the last three, which a first search cannot show. Upstream ranks best at 2 on the same tasks; where it
// outweighs the report's words, the right file is found less often than with no graph at all.
func DefaultWeights() []Weight {
	return []Weight{
		{TitleInFile, 0.9}, {ProseInFile, 0.7}, {ReportInFile, 0.3},
		{TitleInChunk, 0.8}, {ProseInChunk, 0.9}, {ReportInChunk, 0.8},
		{ReportInNames, 0.5}, {TitleInPath, 0.5}, {ReportInPath, 0.8},
		{NamedSymbol, 0.6}, {NamedPath, 0.8}, {Traceback, 0.9}, {QuotedString, 0.6},
		{TitlePair, 0.6}, {TitleInCode, 1}, {ReportInCode, 0.7},
		{UsedName, 1}, {QuotedName, 0.9}, {CopiedLine, 0.9},
		{UsedByHits, 0.6}, {UsedByTests, 0.2}, {Importers, 0.5}, {ImportedByHits, 1}, {NamedLikeTests, 0.8},
		{Meaning, 0.9}, {Size, 0.5}, {Logic, 1}, {FamiliarFolder, 0.9},
		{SourceCode, 8}, {PastFix, 4}, {Upstream, 2},
	}
}
