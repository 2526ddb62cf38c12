// Package sample is the proposer that needs no conversation: it writes the short prompt that asks for a corrected
// function, and reads the reply. Nothing that an earlier sample got wrong is ever in a prompt, since a small model
// that is shown a failed patch tends to repeat it.
package sample

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"hydranet/internal/code/index"
	"hydranet/internal/contract"
	"hydranet/internal/lang/structure"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/text"
)

//go:embed prompt.md
var promptText string

var prompt = template.Must(template.New("").Parse(promptText))

// PromptVersion changes whenever the prompt does.
var PromptVersion = fmt.Sprintf("%.4x", sha256.Sum256([]byte(promptText)))

// Temperature is high, since a sample is worth only what it does not share with the others.
const Temperature = 1.0

// Limits in tokens, but for the last two.
const (
	// longestFunction is the most that a sample must write out again. Longer ones are left to a conversation.
	longestFunction = 1200
	longestRewrite  = 400
	issueShare      = 400
	partShare       = 300
	failureShare    = 200
	// sampledSuspects is how many suspects get lines of their own, and shownTogether how many share one.
	sampledSuspects, shownTogether = 5, 3
)

// Brief is all that the prompts for one tree are made from.
type Brief struct {
	// Test is the code of a failing test, and Failure how it fails.
	Test, Failure string
	// Blame is the change after which it fails, if that is known.
	Blame     string
	Functions []Function
}

// Function is a suspect's code, without its indentation.
type Function struct {
	contract.Suspect
	Dialect string
	// Documentation is its docstring or a comment on it, and in neither Header nor Code.
	Documentation, Header, Code string
	// Opening is how its definition begins, up to and with its name.
	Opening string
}

// Read takes a function out of its file.
func Read(suspect contract.Suspect, file structure.File, content []byte) Function {
	source, _ := text.Decode(content)
	lines := strings.Split(strings.ReplaceAll(source, "\r\n", "\n"), "\n")
	at := slices.IndexFunc(file.Symbols, func(s structure.Symbol) bool { return s.Name == suspect.Name && s.NameLine == suspect.Line })
	if at < 0 || file.Symbols[at].EndLine > len(lines) {
		return Function{Suspect: suspect}
	}
	s := file.Symbols[at]
	indent := indentation(lines[s.StartLine-1])
	join := func(lines []string) string {
		return strings.TrimPrefix(strings.ReplaceAll(strings.Join(lines, "\n"), "\n"+indent, "\n"), indent)
	}
	header, body := lines[s.StartLine-1:s.HeaderEnd], lines[max(s.HeaderEnd, s.DocEnd):s.EndLine]
	documentation := lines[s.HeaderEnd:max(s.HeaderEnd, s.DocEnd)]
	if s.DocEnd == 0 {
		start := s.StartLine - 1
		for start > 0 && commentLine.MatchString(lines[start-1]) {
			start--
		}
		documentation = lines[start : s.StartLine-1]
	}
	// What a file of one function says anywhere is about that function.
	if len(documentation) == 0 && !slices.ContainsFunc(file.Symbols, func(other structure.Symbol) bool { return other.Parent < 0 && other.Name != s.Name }) {
		rest := strings.Join(slices.Concat(lines[:s.StartLine-1], lines[s.EndLine:]), "\n")
		documentation = slices.DeleteFunc(index.DialectOf(suspect.Path).Text.FindAllString(rest, -1), func(said string) bool { return !strings.Contains(said, "\n") })
	}
	opening := regexp.MustCompile(`(\S.*?)??` + regexp.QuoteMeta(s.Short()) + `\b|\S+`).FindString(lines[s.NameLine-1])
	return Function{
		Suspect: suspect, Dialect: file.Language, Opening: opening, Header: join(header), Code: join(slices.Concat(header, body)),
		Documentation: strings.TrimSpace(documentationMarks.ReplaceAllString(strings.Join(documentation, "\n"), "")),
	}
}

var (
	commentLine        = regexp.MustCompile(`^\s*(#|//|/\*|\*)`)
	documentationMarks = regexp.MustCompile(`(?m)^[ \t]*(r?"""|r?'''|#|//+|/\*+|\*/|\* )?[ \t]*|("""|'''|\*/)[ \t]*$`)
)

// Lines lists the ways of sampling the suspects, the most promising first.
func (b Brief) Lines() (lines []contract.Line) {
	add := func(style contract.Style, suspect int, place string, weight float64) {
		lines = append(lines, contract.Line{Style: style, Suspect: suspect, Place: place, Weight: weight})
	}
	for i, f := range b.Functions[:min(len(b.Functions), sampledSuspects)] {
		size := text.Tokens(f.Code)
		if f.Code == "" || size > longestFunction {
			continue
		}
		// The order of the styles is that of the size of their patches.
		add(contract.StyleRepair, i, f.Name, f.Share)
		add(contract.StyleExplain, i, f.Name, 0.9*f.Share)
		// A method works on fields that its signature does not show.
		if f.Documentation != "" && size <= longestRewrite && (short(f.Name) == f.Name || strings.Contains(f.Header, "static")) {
			add(contract.StyleRewrite, i, f.Name, 0.8*f.Share)
		}
	}
	if together := b.shown(contract.Line{Style: contract.StyleTogether}); len(together) > 1 {
		add(contract.StyleTogether, 0, together[0].Name+" and its neighbours", together[1].Share)
	}
	slices.SortStableFunc(lines, func(a, b contract.Line) int { return cmp.Compare(b.Weight, a.Weight) })
	return lines
}

// shown returns the functions in a line's prompt.
func (b Brief) shown(line contract.Line) (functions []Function) {
	if line.Style != contract.StyleTogether {
		return b.Functions[line.Suspect : line.Suspect+1]
	}
	room := longestFunction
	for _, f := range b.Functions {
		if size := text.Tokens(f.Code); f.Ran && f.Code != "" && size <= room && len(functions) < shownTogether {
			functions, room = append(functions, f), room-size
		}
	}
	return functions
}

// Request is the call for one sample. Its prompt begins with what all lines share, which a server's cache then holds.
func (b Brief) Request(issue string, line contract.Line) model.Request {
	functions, size := slices.Clone(b.shown(line)), 0
	for i, f := range functions {
		functions[i].Documentation, size = conversation.Clip(f.Documentation, partShare), size+text.Tokens(f.Code)
	}
	var written strings.Builder
	err := prompt.Execute(&written, map[string]any{
		"Issue": conversation.FitIssue(strings.TrimSpace(issue), issueShare), "Style": line.Style, "Functions": functions, "Dialect": functions[0].Dialect,
		"Test": abridge(b.Test, partShare+slack), "Failure": abridge(b.Failure, failureShare), "Blame": conversation.Clip(b.Blame, partShare),
	})
	if err != nil {
		panic(err) // the template is compiled in, and the tests render every style
	}
	return model.Request{
		Messages:  []model.Message{{Role: model.RoleUser, Content: strings.TrimSpace(written.String())}},
		MaxOutput: size*3/2 + 256, Temperature: Temperature,
	}
}
