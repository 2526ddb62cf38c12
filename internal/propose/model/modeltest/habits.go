package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"hydranet/internal/propose/model"
)

// returned stands, in a request that a test sees, for reasoning that came back unchanged.
var returned = &model.Reasoning{State: "returned"}

// signature is valid base64, and differs with anything that it is bound to.
func signature(boundTo ...any) string {
	data, _ := json.Marshal(boundTo)
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}

// checkChat refuses what the service that a model is named after refuses on chat completions.
func checkChat(c *call, wire []wireMessage) error {
	named := func(family string) bool { return strings.Contains(c.name, family) }
	if named("gpt-6") && len(c.Tools) > 0 {
		return fmt.Errorf("function tools with reasoning_effort are not supported for %s in /v1/chat/completions; please use /v1/responses instead", c.name)
	}
	for i, m := range wire {
		turn := &c.Messages[i]
		switch {
		case (named("mistral") || named("fussy")) && m.Role == model.RoleUser && i > 0 && wire[i-1].Role == model.RoleTool:
			return errors.New("unexpected role 'user' after role 'tool'")
		case m.Role != model.RoleAssistant:
		case named("gemini") && len(m.ToolCalls) > 0:
			if err := checkThoughtSignature(turn, c.name, m.ToolCalls[0].Extra.Google.Signature); err != nil {
				return err
			}
		case named("fussy") && m.ReasoningContent != "":
			return errors.New("property 'reasoning_content' is unsupported")
		case (named("deepseek") || named("kimi")) && len(c.Tools) > 0 && m.ReasoningContent == "":
			return errors.New("the `reasoning_content` in the thinking mode must be passed back to the API")
		case strings.TrimSpace(m.ReasoningContent) != "":
			turn.Reasoning = returned
		}
	}
	return nil
}

// checkThinking refuses a thinking block that was changed, or whose model or history is not the one that it came from.
func checkThinking(c *call, turn *model.Message, block wireBlock) error {
	if block.Signature != signature(c.name, c.Messages, block.Thinking) {
		return errors.New("invalid `signature` in `thinking` block; the block is bound to a different conversation")
	}
	turn.Reasoning = returned
	return nil
}
