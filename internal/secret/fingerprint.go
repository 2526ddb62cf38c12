package secret

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Fingerprint lets a process find a secret in a text although its own environment lacks the value. Its sum has only
// 32 bits: enough to pick the value out of a few pages, while countless other values have the same one.
type Fingerprint struct {
	Name   string `json:"name"`
	Salt   string `json:"salt"`
	Length int    `json:"length"`
	Sum    uint32 `json:"sum"`
}

func sum(salt, text string) uint32 {
	whole := sha256.Sum256([]byte(salt + text))
	return binary.BigEndian.Uint32(whole[:])
}

// Fingerprints returns those of the named variables that are set.
func Fingerprints(getenv func(string) string, salt string, named ...string) (prints []Fingerprint) {
	for _, name := range named {
		for _, form := range forms(getenv(name), MinNamedLength) {
			prints = append(prints, Fingerprint{name, salt, len(form), sum(salt, form)})
		}
	}
	return prints
}

// RedactByFingerprint is a Redactor's work, for a short text: it hashes at every byte.
func RedactByFingerprint(text string, prints []Fingerprint) string {
	// One secret may be part of another.
	for _, p := range slices.SortedStableFunc(slices.Values(prints), func(a, b Fingerprint) int { return b.Length - a.Length }) {
		for at := 0; p.Length > 0 && at+p.Length <= len(text); at++ {
			if sum(p.Salt, text[at:at+p.Length]) == p.Sum {
				text = text[:at] + placeholder(p.Name) + text[at+p.Length:]
				at += len(placeholder(p.Name)) - 1
			}
		}
	}
	return text
}

func placeholder(name string) string { return "[redacted " + name + "]" }
