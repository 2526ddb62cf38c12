package model

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// This file reads the arguments of a tool call that came as text, in each of the syntaxes that templates use.

// unquoted returns the text of a JSON string, and any other value as it is written.
func unquoted(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// leadingJSON returns the object or list that text begins with, or nil. It escapes the line breaks and tabs that
// models leave raw inside strings, which loses nothing.
func leadingJSON(text string) (raw []byte, rest string) {
	text = strings.TrimLeft(text, " \t\r\n")
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c < ' ':
			raw = append(raw, strings.Trim(encode(string(c)), `"`)...)
			continue
		case inString && c == '\\' && i+1 < len(text):
			raw = append(raw, c)
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == '{' || c == '['):
			depth++
		case !inString && (c == '}' || c == ']'):
			depth--
		}
		if raw = append(raw, text[i]); depth <= 0 || depth > maxCallDepth {
			if depth != 0 || i == 0 || !json.Valid(raw) {
				break
			}
			return raw, text[i+1:]
		}
	}
	return nil, text
}

// maxCallDepth is far above the nesting of any tool's arguments.
const maxCallDepth = 16

var (
	taggedArgument = regexp.MustCompile(`(?s)^\s*(?:<parameter=["']?([\w-]+)["']?>(?:\r?\n)?(.*?)(?:\r?\n)?</parameter>` +
		`|<(?:｜DSML｜)?parameter name="([\w-]+)"[^>]*>(.*?)</(?:｜DSML｜)?parameter>` +
		`|<arg_key>([\w-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>)`)
	taggedEnd = regexp.MustCompile(`^\s*(?:</(?:function|(?:｜DSML｜)?invoke|tool_call)>|$)`)
)

// readTagged reads one tag for each argument, or JSON in their place. All values stay strings.
func readTagged(name, text string) ([]ToolCall, string) {
	if calls, rest := readArguments(name, text); calls != nil {
		return calls, rest
	}
	if strings.HasPrefix(text, "(") {
		return readPythonic(name + text)
	}
	arguments := map[string]string{}
	for match := taggedArgument.FindStringSubmatch(text); match != nil; match = taggedArgument.FindStringSubmatch(text) {
		arguments[match[1]+match[3]+match[5]], text = match[2]+match[4]+match[6], text[len(match[0]):]
	}
	if !taggedEnd.MatchString(text) {
		return nil, text
	}
	return textCall(name, encode(arguments)), text
}

var gemmaArgument = regexp.MustCompile(`(?s)^[{,]\s*(\w+):\s*(?:<\|"\|>(.*?)<\|"\|>|([\w.-]+))\s*`)

func readGemma(name, text string) ([]ToolCall, string) {
	if calls, rest := readArguments(name, text); calls != nil {
		return calls, rest
	}
	arguments := map[string]string{}
	for match := gemmaArgument.FindStringSubmatch(text); match != nil; match = gemmaArgument.FindStringSubmatch(text) {
		arguments[match[1]], text = match[2]+match[3], text[len(match[0]):]
	}
	if rest, closed := strings.CutPrefix(text, "}"); closed {
		return textCall(name, encode(arguments)), rest
	}
	return nil, text
}

var (
	pythonicStart    = regexp.MustCompile(`^[\s\[,]*([\w.]+)\(`)
	pythonicArgument = regexp.MustCompile(`(?s)^\s*(\w+)\s*=\s*(?:"""(.*?)"""|'''(.*?)'''|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([\w.-]+))\s*,?`)
	pythonicEnd      = regexp.MustCompile(`^\s*\)(?:\s*\])?`)
)

// readPythonic reads calls such as [read(path="a.py")].
func readPythonic(text string) (calls []ToolCall, rest string) {
	for start := pythonicStart.FindStringSubmatch(text); start != nil; start = pythonicStart.FindStringSubmatch(text) {
		arguments := map[string]string{}
		text = text[len(start[0]):]
		for match := pythonicArgument.FindStringSubmatch(text); match != nil; match = pythonicArgument.FindStringSubmatch(text) {
			arguments[match[1]], text = unescaped(strings.Join(match[2:], "")), text[len(match[0]):]
		}
		end := pythonicEnd.FindString(text)
		if end == "" || len(arguments) == 0 {
			return nil, text
		}
		calls, text = append(calls, textCall(start[1], encode(arguments))...), text[len(end):]
	}
	return calls, text
}

var pythonEscape = regexp.MustCompile(`\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[\\'"abfnrtv])`)

func unescaped(literal string) string {
	return pythonEscape.ReplaceAllStringFunc(literal, func(escape string) string {
		char, _, _, err := strconv.UnquoteChar(escape, escape[1])
		if err != nil {
			return escape
		}
		return string(char)
	})
}
