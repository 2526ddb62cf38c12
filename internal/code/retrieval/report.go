package retrieval

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/structure"
)

// maxReport bounds each text of a query. The middle of a longer one is a log, and is dropped.
const maxReport = 24 << 10

// failureWeight discounts test output, most of which is the runner's own words.
const failureWeight = 0.5

// report is a query taken apart.
type report struct {
	text, title string
	// unframed is the issue without its tracebacks, whose lines name code that only passed the error on.
	unframed string
	// gist is the report with its sentences first, for a model that reads only the start.
	gist string
	// terms are all that the report asks of the index, in order of first appearance.
	terms  []reportTerm
	byTerm map[term]int
	// frames are in order from the outermost call to the innermost.
	frames []frame
}

// scope is a part of a report. Each is matched apart, since the narrower ones are more to the point.
type scope int

const (
	inTitle scope = iota
	inProse       // the issue without its code and tracebacks
	inWhole
	scopes
)

// reportTerm is a term with its weight in each scope, from 0 to 1. Repeating it adds nothing.
type reportTerm struct {
	term   term
	field  field
	word   string
	weight [scopes]float64
}

type frame struct {
	path, function string
	line           int
}

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	link        = regexp.MustCompile(`https?://\S+`)
	dottedWord  = regexp.MustCompile(`[A-Za-z_$][\w$]*(\.[A-Za-z_$][\w$]*)*`)
	pathWord    = regexp.MustCompile(`[\w@./\\-]*\w\.[A-Za-z]\w*`)
)

func newReport(q Query) *report {
	issue := htmlComment.ReplaceAllString(shorten(q.Issue), "") // the instructions of an issue template
	failure := shorten(q.Failure)
	r := &report{text: issue + "\n" + failure, byTerm: map[term]int{}}
	title, body, _ := strings.Cut(strings.TrimSpace(issue), "\n")
	prose, code := splitProse(body)
	r.gist = strings.Join([]string{title, prose, code, failure}, "\n")
	r.title, r.unframed = title, withoutFrames(issue)
	r.read(title, inTitle, 1)
	r.read(prose, inProse, 1)
	r.read(code, inWhole, 1)
	r.read(failure, inWhole, failureWeight)
	r.frames = readFrames(r.text)
	return r
}

func (r *report) isLookup() bool {
	return len(strings.Fields(r.text)) <= lookupWords
}

func shorten(text string) string {
	if len(text) > maxReport {
		return text[:maxReport/2] + "\n" + text[len(text)-maxReport/2:]
	}
	return text
}

// splitProse parts sentences from code, which is fenced, indented, prompted or has few words.
func splitProse(text string) (_, _ string) {
	var prose, code strings.Builder
	fenced, afterFrame := false, false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "```") && strings.Count(trimmed, "```") == 1 {
			fenced = !fenced
			continue
		}
		isFrame := isEchoingFrame(line)
		indented := strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "    ") || strings.HasPrefix(trimmed, ">>>")
		if fenced || isFrame || afterFrame || indented || len(strings.Fields(line)) < 5 && strings.ContainsAny(line, "=(:") {
			code.WriteString(line)
		} else {
			prose.WriteString(line)
		}
		afterFrame = isFrame
	}
	return prose.String(), code.String()
}

// numberedLine is how IPython lists the code round a frame.
var numberedLine = regexp.MustCompile(`^\s*-*>?\s*\d+ `)

func withoutFrames(text string) string {
	var kept strings.Builder
	afterFrame := false
	for line := range strings.Lines(text) {
		isFrame := isEchoingFrame(line)
		if !isFrame && !afterFrame && !numberedLine.MatchString(line) {
			kept.WriteString(line)
		}
		afterFrame = isFrame
	}
	return kept.String()
}

// read adds the terms of text to a scope, and to the wider ones.
func (r *report) read(text string, narrowest scope, weight float64) {
	text = link.ReplaceAllString(text, " ") // only a path in a link is evidence, and scoreMentions reads that
	add := func(t term, f field, word string, share float64) {
		at, ok := r.byTerm[t]
		if !ok {
			at, r.byTerm[t] = len(r.terms), len(r.terms)
			r.terms = append(r.terms, reportTerm{term: t, field: f, word: word})
		}
		for in := narrowest; in < scopes; in++ {
			r.terms[at].weight[in] = max(r.terms[at].weight[in], weight*share)
		}
	}
	eachIdentifier([]byte(text), func(name []byte) {
		eachWord(name, func(word []byte) {
			if !stopWords[string(word)] {
				for _, f := range []field{inText, inName, inPath} {
					add(hashTerm(f, word), f, string(name), 1)
				}
			}
		})
	})
	for line := range bytes.Lines([]byte(text)) {
		eachPhrase(line, func(t term) { add(t, asPhrase, "", 1) })
	}
	for _, span := range dottedWord.FindAllStringIndex(text, -1) {
		parts := strings.Split(text[span[0]:span[1]], ".")
		marked := len(parts) > 1 || span[1] < len(text) && strings.ContainsRune("(`", rune(text[span[1]]))
		for i, part := range parts {
			if marked || looksLikeCode(part) {
				add(hashTerm(asSymbol, part), asSymbol, part, 1)
			} else if len(part) > 2 && !stopWords[string(stem([]byte(strings.ToLower(part))))] {
				add(hashTerm(asSymbol, part), asSymbol, part, 0.25) // it may be a plain word
			}
			if i > 0 {
				add(hashTerm(asSymbol, parts[i-1]+"."+part), asSymbol, parts[i-1]+"."+part, 1)
			}
		}
	}
}

func looksLikeCode(word string) bool {
	return strings.Contains(word, "_") || strings.ToLower(word[1:]) != word[1:]
}

var frameForms = func() (forms []structure.Frame) {
	for _, language := range languages.All {
		forms = append(forms, language.Reading().Frames...)
	}
	return forms
}()

// isEchoingFrame is true of a line in a stack trace after which the source is quoted.
func isEchoingFrame(line string) bool {
	return slices.ContainsFunc(frameForms, func(form structure.Frame) bool { return form.EchoesCode && form.Pattern.MatchString(line) })
}

func readFrames(text string) (frames []frame) {
	var reversed []frame
	for line := range strings.Lines(text) {
		for _, form := range frameForms {
			if match := form.Pattern.FindStringSubmatch(line); match != nil {
				number, _ := strconv.Atoi(match[2])
				if found := (frame{path: match[1], line: number, function: strings.Join(match[3:], "")}); form.InnermostFirst {
					reversed = append(reversed, found)
				} else {
					frames = append(frames, found)
				}
				break
			}
		}
	}
	slices.Reverse(reversed)
	return append(frames, reversed...)
}
