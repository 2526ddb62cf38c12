package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
)

// agentList is behind both agent and agent_command. What one source of settings names replaces what those below it
// did, since a flag beside a file must not start a race.
type agentList struct {
	to    *[]contract.Agent
	begun bool
}

func (l *agentList) add(agent contract.Agent) {
	if !l.begun {
		*l.to, l.begun = nil, true
	}
	*l.to = append(slices.Clip(*l.to), agent)
}

type agents struct{ *agentList }

var agentSpelling = regexp.MustCompile(`^([a-zA-Z][\w-]*)(?:@(\d[\w.+-]*))?(?:=(\w+/\S+))?$`)

func (v agents) String() string { return "" }
func (v agents) Type() string   { return "NAME[@VERSION][=MODEL]" }
func (v agents) Set(s string) error {
	for word := range strings.SplitSeq(s, ",") {
		parts := agentSpelling.FindStringSubmatch(strings.TrimSpace(word))
		if parts == nil {
			return errors.New("use a name, with an exact version or a model if you wish, as in codex, codex@0.177.4 or codex=openai/NAME")
		}
		v.add(contract.Agent{Name: strings.ToLower(parts[1]), Version: parts[2], Model: parts[3]})
	}
	return nil
}

type agentCommand struct{ *agentList }

func (v agentCommand) String() string { return "" }
func (v agentCommand) Type() string   { return "CMD" }
func (v agentCommand) Set(s string) error {
	if strings.TrimSpace(s) == "" {
		return errors.New("give the shell command that starts the agent")
	}
	v.add(contract.Agent{Name: contract.CustomAgent, Command: s})
	return nil
}
