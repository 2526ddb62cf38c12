package retrieval

import (
	"bytes"
	"strings"
)

// term is the hash of a word in a field. Hashes need no shared dictionary, so a document is
// complete in itself; the rare collision costs one spurious match.
type term = uint32

// field keeps the same word apart in its different roles.
type field byte

const (
	inText   field = iota // anywhere in a file
	inName                // part of the name of a definition
	inPath                // part of the file's path
	asSymbol              // the exact name of a definition
	asPhrase              // three words in a row in a string literal
)

func hashTerm[T string | []byte](f field, word T) term {
	hash := (2166136261 ^ uint32(f)) * 16777619 // FNV-1a
	for i := range len(word) {
		hash = (hash ^ uint32(word[i])) * 16777619
	}
	return hash
}

func isLower(c byte) bool  { return c >= 'a' && c <= 'z' || c >= 0x80 }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isWord(c byte) bool   { return isLetter(c) || isDigit(c) || c == '_' }

// eachIdentifier yields the runs of letters, digits and underscores.
func eachIdentifier(text []byte, yield func([]byte)) {
	for i := 0; i < len(text); i++ {
		start := i
		for i < len(text) && isWord(text[i]) {
			i++
		}
		if i > start {
			yield(text[start:i])
		}
	}
}

// eachWord yields the stemmed, lower-case words of text. An identifier of several words also yields
// them joined, so that parseURL, parse_url and "parse the URL" all meet. The slice is reused.
func eachWord(text []byte, yield func([]byte)) {
	var buffer, joined []byte
	eachIdentifier(text, func(name []byte) {
		parts := 0
		joined = joined[:0]
		eachPart(&buffer, name, func(word []byte) {
			joined, parts = append(joined, word...), parts+1
			if len(word) > 1 && (!isDigit(word[0]) || len(word) > 2) {
				yield(stem(word))
			}
		})
		if parts > 1 {
			yield(stem(joined))
		}
	})
}

// eachPart yields the words of one identifier in lower case, each in the caller's buffer.
func eachPart(buffer *[]byte, name []byte, yield func([]byte)) {
	if len(name) > 64 {
		return
	}
	word := (*buffer)[:0]
	for i, c := range name {
		if isUpper(c) {
			word = append(word, c|0x20)
		} else if c != '_' {
			word = append(word, c)
		}
		if len(word) > 0 && (i+1 == len(name) || startsWord(name, i+1)) {
			yield(word)
			word = word[:0]
		}
	}
	*buffer = word
}

func startsWord(name []byte, i int) bool {
	previous, c := name[i-1], name[i]
	return c == '_' || isDigit(c) != isDigit(previous) ||
		isUpper(c) && (!isUpper(previous) || i+2 < len(name) && isLower(name[i+1]) && isLower(name[i+2]))
}

// stem strips English inflections, in place. It stops short of a full stemmer, which would
// merge words that code keeps apart, such as "generate", "general" and "generic".
func stem(word []byte) []byte {
	cut := func(suffix string, keep int) bool {
		if len(word) < len(suffix)+keep || string(word[len(word)-len(suffix):]) != suffix {
			return false
		}
		word = word[:len(word)-len(suffix)]
		return true
	}
	switch {
	case len(word) < 4:
		return word
	case cut("ies", 2) || cut("ied", 3):
		return append(word, 'y')
	case !bytes.HasSuffix(word, []byte("ss")) && !bytes.HasSuffix(word, []byte("us")):
		cut("s", 3)
	}
	switch {
	case cut("ing", 4) || cut("ed", 3):
		if n := len(word); word[n-1] == word[n-2] && n > 3 && !strings.ContainsRune("lsfz", rune(word[n-1])) {
			word = word[:n-1]
		}
	case cut("ization", 3):
		word = append(word, "iz"...)
	case cut("tion", 4):
		word = append(word, 't')
	default:
		cut("e", 3)
	}
	return word
}

// eachPhrase yields a term for every three words in a row.
func eachPhrase(text []byte, yield func(term)) {
	var first, second term
	count := 0
	eachIdentifier(text, func(word []byte) {
		third := hashTerm(asPhrase, word)
		if count++; count >= 3 {
			yield((first*31+second)*31 + third)
		}
		first, second = second, third
	})
}

// eachLiteral yields what stands between quotes on one line. It need not be exact: a false
// literal only adds phrases that no report will quote.
func eachLiteral(line []byte, yield func([]byte)) {
	for {
		open := bytes.IndexAny(line, "\"'`")
		if open < 0 {
			return
		}
		literal, rest, closed := bytes.Cut(line[open+1:], line[open:open+1])
		if !closed {
			return
		}
		yield(literal)
		line = rest
	}
}

// stopWords are English and keywords. In a small repository their rarity would otherwise pass for meaning.
var stopWords = func() map[string]bool {
	words := map[string]bool{}
	eachWord([]byte(`a about after again also am an and any are as at be because been before being but by can could did do
		does doesn don for from had has have he here how however if in instead into is isn it its just like me might more
		my no not of on one only or other our out please should since so some such than thanks that the their them then
		there these they this those to too us use used using ve very was we were what when where which while who why
		will with would you your bug issue problem description expected actual behavior behaviour currently seems think
		def return self import class const let var func function none true false null assert py js ts workspace`),
		func(word []byte) { words[string(word)] = true })
	return words
}()
