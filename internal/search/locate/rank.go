package locate

import (
	"cmp"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/contract"
	"hydranet/internal/lang/structure"
	"hydranet/internal/proof/verdict"
)

// File is all that is known of one source file. Failing, Common, Passing and Loading are lines, as in proof.Coverage.
type File struct {
	retrieval.Lead
	Symbols                           []structure.Symbol
	Failing, Common, Passing, Loading []int
	// Blamed are the definitions that the commit changed after which the tests fail.
	Blamed []string
}

// Signal is one kind of evidence against a function, from 0 to 1.
type Signal string

// The signals.
const (
	// Ran means that a failing test runs a statement of it that merely loading the tests does not, and Loaded any.
	Ran    Signal = "ran"
	Loaded Signal = "loaded"
	// Common means that several of the failing tests run it.
	Common Signal = "common"
	// Distinct means that it has a statement which the failing tests run, and their passing neighbours do not.
	Distinct Signal = "distinct"
	// Busy grows with the statements that the failing tests run in it, and Long with its lines.
	Busy Signal = "busy"
	Long Signal = "long"
	// Called means that a failing test calls it by name.
	Called Signal = "called"
	// Namesake means that its file is named like that of a failing test.
	Namesake Signal = "namesake"
	Blamed   Signal = "blamed"
	// These three are as in retrieval.Match. InFile falls with its file's place in retrieval's ranking.
	Trace  Signal = "trace"
	Words  Signal = "words"
	Named  Signal = "named"
	InFile Signal = "in_file"
)

// weights has each signal with what it adds to a function's score, and to the explanation.
var weights = []struct {
	Signal
	weight float64
	reason string
}{
	{Blamed, 4, "changed by the commit that broke the test"},
	{Ran, 2.5, "run by the failing test"},
	{Common, 1.5, "and by others that fail"},
	{Distinct, 1, "in lines that its passing neighbours do not run"},
	{Trace, 0.8, "in the stack trace"},
	{Called, 0.3, "called by the test"},
	{Named, 0.5, "named in the report or the test"},
	{Words, 2.5, ""}, {InFile, 0.7, ""}, {Namesake, 1, ""}, {Loaded, 2, ""}, {Busy, 1.5, ""}, {Long, 1, ""},
}

// Ranked is a suspect with the evidence against it.
type Ranked struct {
	contract.Suspect
	EndLine int                `json:"end_line"`
	Signals map[Signal]float64 `json:"signals"`
}

// wholeLines is the length up to which a function is one suspect with all the functions inside it.
const wholeLines = 80

// Rank orders the functions of some files, which come in retrieval's order, for some failing tests.
func Rank(files []File, tests []verdict.Test) (ranked []Ranked) {
	var called, subjects []string
	for _, test := range tests {
		called, subjects = append(called, test.Calls...), append(subjects, subject(test.Place))
	}
	total := 0.0
	for place, f := range files {
		owners := f.owners()
		failing, passing, loading := linesBy(owners, f.Failing), linesBy(owners, f.Passing), linesBy(owners, f.Loading)
		common := linesBy(owners, f.Common)
		for i, s := range f.Symbols {
			if owner, owned := owners[s.NameLine]; !owned || owner != i {
				continue
			}
			beyond := func(others []int) bool {
				return slices.ContainsFunc(failing[i], func(line int) bool { return !slices.Contains(others, line) })
			}
			match := f.match(s)
			signals := map[Signal]float64{
				Ran: one(beyond(loading[i])), Loaded: one(len(failing[i]) > 0), Distinct: one(beyond(slices.Concat(passing[i], loading[i]))),
				Common: one(len(common[i]) > 0 && beyond(loading[i])), Busy: scale(len(failing[i]), 30), Long: scale(s.EndLine-s.NameLine, wholeLines),
				Called: one(slices.Contains(called, s.Short())), Namesake: one(slices.Contains(subjects, subject(f.Path))),
				Blamed: one(slices.ContainsFunc(f.Blamed, func(name string) bool { return name == s.Name || strings.HasPrefix(name, s.Name+".") })),
				Trace:  match.Trace, Words: match.Words, Named: match.Named, InFile: 1 / float64(1+place),
			}
			r := Ranked{contract.Suspect{Path: f.Path, Name: s.Name, Line: s.NameLine, Ran: len(failing[i]) > 0}, s.EndLine, signals}
			if r.Ran || match != (retrieval.Match{}) || signals[Blamed]+signals[Called] > 0 {
				r.Share, r.Why = weigh(signals)
				ranked, total = append(ranked, r), total+r.Share
			}
		}
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(b.Share, a.Share) })
	for i := range ranked {
		ranked[i].Share = math.Round(ranked[i].Share/total*1e4) / 1e4
	}
	return ranked
}

var decoration = regexp.MustCompile(`^test_|^_|([._-]?tests?|[._-]spec)?\.\w+$`)

// subject is what a file and the file of its tests have in common in their names.
func subject(name string) string {
	return decoration.ReplaceAllString(strings.ToLower(path.Base(name)), "")
}

func weigh(signals map[Signal]float64) (odds float64, why string) {
	var score float64
	var reasons []string
	for _, w := range weights {
		if score += w.weight * signals[w.Signal]; w.reason != "" && signals[w.Signal] >= 0.2 {
			reasons = append(reasons, w.reason)
		}
	}
	return math.Exp(score), cmp.Or(strings.Join(reasons[:min(len(reasons), 3)], ", "), "shares words with the report")
}

// owners maps each line to the suspect that holds it: the outermost function of a readable length, or else the innermost.
func (f File) owners() map[int]int {
	owners := map[int]int{}
	for i, s := range f.Symbols {
		outer, nested := owners[s.NameLine]
		if s.Kind != structure.Function && s.Kind != structure.Method || nested && f.Symbols[outer].EndLine-f.Symbols[outer].NameLine < wholeLines {
			continue
		}
		for line := s.NameLine; line <= s.EndLine; line++ {
			owners[line] = i
		}
	}
	return owners
}

func linesBy(owners map[int]int, lines []int) map[int][]int {
	by := map[int][]int{}
	for _, line := range lines {
		if owner, owned := owners[line]; owned {
			by[owner] = append(by[owner], line)
		}
	}
	return by
}

// match is that of the function itself, or of the one around it.
func (f File) match(s structure.Symbol) retrieval.Match {
	for {
		if match, found := f.Functions[s.Name]; found || s.Parent < 0 {
			return match
		}
		s = f.Symbols[s.Parent]
	}
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// scale is 0 for none and 1 from most on, and grows with the logarithm between them.
func scale(n, most int) float64 {
	return math.Round(min(1, math.Log1p(float64(n))/math.Log1p(float64(most)))*100) / 100
}
