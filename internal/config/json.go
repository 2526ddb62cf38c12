package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"hydranet/internal/text"
)

// MaxNesting is how deep the lists and objects of a file may be nested.
const MaxNesting = 64

// StandardJSON turns one JSON value that may have comments and trailing commas into standard JSON, in which every
// byte keeps its offset. An error is one short line, which names the line of data but no file.
func StandardJSON(data []byte) ([]byte, error) {
	parsed, err := parseJSON(data)
	if err != nil {
		return nil, err
	}
	return parsed.Pack()[:len(data)], nil
}

func parseJSON(data []byte) (hujson.Value, error) {
	if at := tooDeepAt(data); at >= 0 {
		return hujson.Value{}, fmt.Errorf("line %d: lists and objects are nested more than %d deep", 1+bytes.Count(data[:at], []byte("\n")), MaxNesting)
	}
	// The parser writes to its input, and wants a line comment to end.
	parsed, err := hujson.Parse(slices.Concat(data, []byte("\n")))
	if err != nil {
		return parsed, errors.New(text.Brief(strings.TrimPrefix(err.Error(), "hujson: ")))
	}
	parsed.Standardize()
	return parsed, nil
}

// tooDeepAt returns the offset of the first bracket beyond MaxNesting, or -1. The parser recurses without a limit.
func tooDeepAt(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch rest := data[i:]; {
		case rest[0] == '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(rest, []byte("//")):
			comment, _, _ := bytes.Cut(rest, []byte("\n"))
			i += len(comment)
		case bytes.HasPrefix(rest, []byte("/*")):
			comment, _, _ := bytes.Cut(rest[2:], []byte("*/"))
			i += len(comment) + len("/**/") - 1
		case rest[0] == '[' || rest[0] == '{':
			if depth++; depth > MaxNesting {
				return i
			}
		case rest[0] == ']' || rest[0] == '}':
			depth--
		}
	}
	return -1
}
