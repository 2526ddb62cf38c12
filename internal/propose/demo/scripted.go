// Package demo sets up a bundled example, and has a scripted stand-in for users without a model.
package demo

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/propose/model"
	"hydranet/internal/text"
)

// Model names the scripted model. It exercises the machinery, and says nothing about solving bugs.
const Model = "scripted/demo"

// Scripted plays a model that falls for the symptom of the receipt example. It keeps patching the
// receipt, and sees the real fault only when its prompt holds both the upstream code and the memory
// of having failed, or when an instruction names units.py or to_minor. It keeps no state, so it survives a resume.
type Scripted struct{}

const (
	faulty   = "    return int(float(major) * 100)"
	repaired = "    return round(float(major) * 100)"
	original = `    lines.append(f"Total: {total / 100:.2f}")`
)

var (
	symptomPatches = []string{
		`    lines.append(f"Total: {round(total / 100, 2):.2f}")`,
		`    lines.append(f"Total: {total // 100}.{total % 100:02d}")`,
		`    lines.append("Total: %.2f" % (total / 100 + 0.001))`,
		`    lines.append(f"Total: {float(total) * 0.01:.2f}")`,
	}
	pointsUpstream = regexp.MustCompile(`(?s)^An instruction from .*(units|to_minor)`)
	replacement    = regexp.MustCompile(`=======\n(.*)\n>>>>>>> REPLACE`)
)

type paceKey struct{}

// Paced makes the scripted model of a worker that is started with ctx take its time, so that a person can follow and steer.
func Paced(ctx context.Context, pause time.Duration) context.Context {
	return context.WithValue(ctx, paceKey{}, pause)
}

// Check implements model.Client.
func (Scripted) Check(context.Context) (model.Info, error) {
	return model.Info{Window: 32_768, MaxOutput: 2048}, nil
}

// Complete implements model.Client.
func (Scripted) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if pause, paced := ctx.Value(paceKey{}).(time.Duration); paced {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return model.Reply{}, ctx.Err()
		}
	}
	content := Reply(req.Messages)
	reply := model.Reply{Content: content, Usage: model.Usage{Input: model.EstimateTokens(req), Output: text.Tokens(content), Estimated: true}}
	if req.Meter == nil {
		return reply, nil
	}
	if _, err := req.Meter.Admit(reply.Usage.Input, req.MaxOutput); err != nil {
		return model.Reply{}, err
	}
	return reply, req.Meter.Charge(reply.Usage)
}

// Reply is the script.
func Reply(messages []model.Message) string {
	var prompt strings.Builder
	current, turns, told := original, 0, false
	for _, m := range messages {
		if m.Role != model.RoleAssistant {
			prompt.WriteString(m.Content)
			told = told || pointsUpstream.MatchString(m.Content)
		} else if turns++; replacement.MatchString(m.Content) {
			current = replacement.FindStringSubmatch(m.Content)[1]
		}
	}
	remembers := strings.Contains(prompt.String(), "What has already failed") && strings.Contains(prompt.String(), "It tried to change shop/receipt.py")
	switch seesCause := remembers && strings.Contains(prompt.String(), faulty); {
	case current == repaired:
		return "Prices are now rounded to the nearest cent instead of cut off."
	case told:
		return "Hypothesis: to_minor cuts off a float, as the instruction suggests\n\n" + block("shop/units.py", faulty, repaired)
	case seesCause && turns == 0:
		return "Hypothesis (25%): the receipt formats the total with too little precision\n" +
			"Hypothesis (60%): to_minor cuts off a float, so 19.99 becomes 1998 cents\n" +
			"Hypothesis (15%): the basket adds its items up wrongly"
	case seesCause:
		return "19.99 * 100 is 1998.999..., and int() cuts that off.\n\n" + block("shop/units.py", faulty, repaired)
	}
	thought := "The formatting must still be off."
	if turns == 0 {
		thought = "Hypothesis: the receipt formats the total with too little precision"
	}
	next := symptomPatches[(slices.Index(symptomPatches, current)+1)%len(symptomPatches)]
	return thought + "\n\n" + block("shop/receipt.py", current, next)
}

func block(path, search, replace string) string {
	return fmt.Sprintf("%s\n<<<<<<< SEARCH\n%s\n=======\n%s\n>>>>>>> REPLACE\n", path, search, replace)
}
