package model

import (
	"regexp"
	"strings"
)

// thinkingMarks are what the models' chat templates put round reasoning.
var thinkingMarks = [][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}, {"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"}, {"[THINK]", "[/THINK]"}, {"◁think▷", "◁/think▷"},
	{"<|channel>thought", "<channel|>"}, {"<|START_THINKING|>", "<|END_THINKING|>"},
}

// gpt-oss writes each message to a channel. Its reasoning is an analysis message with no recipient.
var (
	harmonyStart    = regexp.MustCompile(`^\s*(<\|start\|>|<\|channel\|>)`)
	harmonyAnalysis = regexp.MustCompile(`(?s)(^\s*|<\|start\|>assistant)<\|channel\|>analysis<\|message\|>.*?(<\|end\|>|$)`)
	harmonyFraming  = regexp.MustCompile(`(^\s*|<\|start\|>assistant)<\|channel\|>(final|commentary)<\|message\|>|<\|(end|return)\|>`)
)

// dropThinking removes reasoning that a server without a reasoning parser left in the answer.
// Edits and commands that the model only mused about must not be run.
func dropThinking(content string) (answer string, thought bool) {
	if harmonyStart.MatchString(content) {
		answer = harmonyAnalysis.ReplaceAllString(content, "")
		return harmonyFraming.ReplaceAllString(answer, ""), answer != content
	}
	for _, marks := range thinkingMarks {
		before, after, closed := strings.Cut(content, marks[1])
		opened := strings.HasPrefix(strings.TrimSpace(content), marks[0])
		// Some templates open the tag in the prompt. A closing tag inside code is the code's own.
		inCode := strings.Count(before, "```")%2 == 1 || strings.Count(before, "<<<<<<<") > strings.Count(before, ">>>>>>>") ||
			strings.Contains(before, "<parameter")
		apart := before == "" || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, ".") || strings.HasPrefix(after, "\n\n")
		if opened || closed && !inCode && apart {
			return strings.TrimLeft(after, "\r\n"), true
		}
	}
	return content, false
}
