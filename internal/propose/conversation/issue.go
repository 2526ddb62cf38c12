package conversation

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hydranet/internal/text"
)

var (
	// encoded matches a pasted image or dump, on one line or wrapped. It says nothing to a model.
	encoded = regexp.MustCompile(`data:[\w.+-]+/[\w.+-]+(?:;[\w=.+-]+)*,[^\s)"']{200,}|(?:[A-Za-z0-9+/=]{60,}\r?\n){4,}|[A-Za-z0-9+/=_%-]{400,}`)
	// pieceEnd matches the end of a line, also of an escaped one, or of a sentence.
	pieceEnd = regexp.MustCompile(`\n|\\n|[.!?] +|[。！？]`)
	telling  = regexp.MustCompile(`(?i)error|exception|traceback|panic|fatal|fail|assert|expect|actual|should|must|instead|wrong|reproduc`)
)

// maxPiece bounds the parts, in bytes, of a line that has no sentences.
const maxPiece = 240

// piece is a line of an issue, or a part of a long line.
type piece struct {
	text string
	// shape is the text without its numbers and identifiers, which the lines of a log share.
	shape string
	words []string
	worth float64
	kept  bool
}

// FitIssue shortens an issue to that many tokens. Encoded data goes first. Then it keeps, in their order, the lines
// that say most: what a person wrote is unlike the rest of the text, while a log or a dump repeats itself.
func FitIssue(issue string, tokens int) string {
	if text.Tokens(issue) <= tokens {
		return issue
	}
	issue = encoded.ReplaceAllStringFunc(strings.ToValidUTF8(issue, "\uFFFD"), func(data string) string {
		return fmt.Sprintf("[%d bytes of data]", len(data)) + data[len(strings.TrimRight(data, "\r\n")):]
	})
	if text.Tokens(issue) <= tokens {
		return issue
	}
	pieces := splitIssue(issue)
	weighPieces(pieces)
	keepBest(pieces, tokens)
	var fitted strings.Builder
	omitted := 0
	for _, p := range append(pieces, &piece{kept: true}) {
		if !p.kept {
			omitted += len(p.text)
			continue
		}
		if omitted > 0 {
			fitted.WriteString(omission(omitted))
		}
		fitted.WriteString(p.text)
		omitted = 0
	}
	return strings.TrimSpace(fitted.String())
}

func omission(size int) string { return fmt.Sprintf("[... %d bytes omitted ...]\n", size) }

func splitIssue(issue string) (pieces []*piece) {
	add := func(text string) {
		if last := len(pieces) - 1; last >= 0 && strings.TrimSpace(text) == "" && len(pieces[last].text) < 2*maxPiece {
			pieces[last].text += text
		} else if text != "" {
			pieces = append(pieces, &piece{text: text})
		}
	}
	for line := range strings.Lines(issue) {
		for len(line) > maxPiece {
			end := maxPiece
			if match := pieceEnd.FindStringIndex(line[:maxPiece]); match != nil {
				end = match[1]
			} else if gap := strings.LastIndexAny(line[:maxPiece], "}],;"); gap > 0 {
				end = gap + 1
			} else if gap := strings.LastIndexByte(line[:maxPiece], ' '); gap > 0 {
				end = gap + 1
			}
			for end < len(line) && !utf8.RuneStart(line[end]) {
				end++
			}
			add(line[:end])
			line = line[end:]
		}
		add(line)
	}
	return pieces
}

// wordsOf leaves out whatever holds a digit. In a script without spaces, each pair of characters is a word.
func wordsOf(text string) (words []string) {
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes := []rune(strings.ToLower(field))
		switch {
		case slices.ContainsFunc(runes, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }):
			runes = slices.DeleteFunc(runes, unicode.IsDigit)
			for i := range len(runes) - 1 {
				words = append(words, string(runes[i:i+2]))
			}
		case len(runes) <= 24 && !slices.ContainsFunc(runes, unicode.IsDigit):
			words = append(words, string(runes))
		}
	}
	return words
}

// weighPieces gives a piece about 1 if its words occur nowhere else, and about 0 if they occur everywhere.
func weighPieces(pieces []*piece) {
	holders, first, last := map[string]int{}, map[string]*piece{}, map[string]*piece{}
	for _, p := range pieces {
		words := wordsOf(p.text)
		p.shape, p.words = strings.Join(words, " "), slices.Compact(slices.Sorted(slices.Values(words)))
		if last[p.shape] = p; first[p.shape] == nil {
			first[p.shape] = p
			for _, word := range p.words {
				holders[word]++
			}
		}
	}
	for i, p := range pieces {
		// A piece that repeats is worth something only where it begins and ends.
		if p == first[p.shape] || p == last[p.shape] {
			for _, word := range p.words {
				p.worth += 1 / float64(holders[word]) / float64(len(p.words)+2)
			}
			if telling.MatchString(p.text) {
				p.worth *= 3
			}
		}
		// Reports state their point first, and logs last.
		if edge := min(i, len(pieces)-1-i); edge == 0 {
			p.worth += 10
		} else {
			p.worth += 0.5 / float64(edge*edge)
		}
	}
	// The lines round a telling one are its stack trace, or its values.
	for _, step := range []int{1, -1} {
		for i := max(0, -step*(len(pieces)-1)) + step; i >= 0 && i < len(pieces); i += step {
			pieces[i].worth = max(pieces[i].worth, min(pieces[i-step].worth, 1)/3)
		}
	}
}

// keepBest marks the worthiest pieces that fit, with the notes of omission between them.
func keepBest(pieces []*piece, tokens int) {
	order := make([]int, len(pieces))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(pieces[b].worth, pieces[a].worth) })
	note := text.Tokens(omission(999_999_999))
	tokens -= note
	for _, i := range order {
		// Keeping a piece splits a gap in two, shortens one, or closes one.
		cost := text.Tokens(pieces[i].text) + note
		for _, neighbour := range []int{i - 1, i + 1} {
			if neighbour < 0 || neighbour == len(pieces) || pieces[neighbour].kept {
				cost -= note
			}
		}
		if cost <= tokens {
			pieces[i].kept, tokens = true, tokens-cost
		}
	}
}
