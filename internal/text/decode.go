// Package text reads, measures and shortens what people and models write.
package text

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hydranet/internal/fault"
)

// Decode reads a file that a person saved as UTF-8, or as UTF-16 with a byte order mark, and gives it LF endings.
// Any other encoding could only be guessed, so it is an error, which comes with the part that can be read.
func Decode(raw []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(decoded) || bytes.IndexByte(decoded, 0) >= 0 {
		err = fault.New("this is not a text file in UTF-8").Remedy("save it as UTF-8")
	}
	content := strings.TrimSuffix(strings.TrimLeft(strings.ToValidUTF8(string(decoded), "\ufffd"), "\ufeff"), "\x1a")
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\x00", "").Replace(content), err
}
