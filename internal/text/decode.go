// Package text reads, measures and shortens what people and models write.
package text

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Decode reads a file that a person saved, in whatever Windows made of it, as UTF-8 with LF endings.
func Decode(raw []byte) (string, error) {
	if from := detect(raw); from != nil {
		decoded, err := from.NewDecoder().Bytes(raw)
		if err != nil {
			return "", err
		}
		raw = decoded
	}
	if bytes.IndexByte(raw, 0) >= 0 {
		return "", errors.New("this is not a text file\n  save it as UTF-8")
	}
	content := strings.TrimSuffix(strings.TrimLeft(string(raw), "\ufeff"), "\x1a")
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(content), nil
}

// detect returns nil for UTF-8. Without a byte order mark, UTF-16 shows by zeros in every other byte.
func detect(raw []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range raw {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch quarter := len(raw) / 4; {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}), zeros[1] > quarter && zeros[0] <= zeros[1]/8:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}), zeros[0] > quarter && zeros[1] <= zeros[0]/8:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !utf8.Valid(raw):
		return charmap.Windows1252
	default:
		return nil
	}
}
