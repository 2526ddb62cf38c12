package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/sandbox/guard"
	"hydranet/internal/ui/view"
)

func (a *app) sandboxCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check CMD|-", Short: "Ask the guard whether a model may run a command; nothing is run",
		Long: "Ask the guard whether a model may run a command. It exits with 1 if not.\n" +
			"With -, it reads a JSON string a line, answers each, and exits with 0.\n" +
			"The guard is a courtesy that explains mistakes. The sandbox is the boundary.",
		Example: "  hydra sandbox check 'chmod 777 run.sh'", Args: arguments(1, 1<<20),
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && args[0] == "-" {
			return a.checkLines()
		}
		decision := guard.Check(script(args))
		if err := a.showDecision(decision); err != nil || decision.Allowed {
			return err
		}
		return exit(exitFailed)
	}
	return cmd
}

func (a *app) checkLines() error {
	lines := bufio.NewScanner(a.stdin)
	lines.Buffer(nil, 64<<20)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		if line == "" {
			continue
		}
		var command string
		if line[0] != '"' || json.Unmarshal([]byte(line), &command) != nil {
			return fmt.Errorf("line %d is not a JSON string\n  write each command in double quotes, as in \"ls -l\"", number)
		}
		if err := a.showDecision(guard.Check(command)); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (a *app) showDecision(decision guard.Decision) error {
	if a.json {
		return a.emit(decision)
	}
	answer := "allowed"
	if !decision.Allowed {
		answer = "blocked: " + strings.ReplaceAll(view.Safe(decision.Reason), "\n", " ")
	}
	_, err := fmt.Fprintln(a.stdout, answer)
	return err
}
