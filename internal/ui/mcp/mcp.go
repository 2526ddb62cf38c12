// Package mcp offers hydra's commands to a coding agent, as the tools of a Model Context Protocol server.
//
// Each call runs the command line in a process of its own. So a tool has the settings and the messages of its command,
// and a run that it starts outlives the agent.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"hydranet/internal/release"
)

// The arguments of the tools. None can widen what the sandbox allows, or what the verdict accepts.
type (
	verifyArguments struct {
		Base string `json:"base,omitempty" jsonschema:"the revision that the change branched from; by default the default branch"`
		Test string `json:"test,omitempty" jsonschema:"a command that fails without the change and must pass with it"`
	}
	searchArguments struct {
		Query   string `json:"query" jsonschema:"a few words, a stack trace or a whole bug report"`
		Context int    `json:"context,omitempty" jsonschema:"also return the best code, within this many tokens"`
	}
	runArguments struct {
		Command string `json:"command" jsonschema:"a shell command"`
	}
	fixArguments struct {
		Issue string `json:"issue" jsonschema:"the text of the bug report"`
		Test  string `json:"test,omitempty" jsonschema:"a command that fails now and must pass"`
	}
	showArguments struct {
		Run string `json:"run" jsonschema:"the id of a run, or last"`
	}
)

// Serve answers on standard input and output until the client leaves. Program is hydra, and repo the one repository
// that the tools work on.
func Serve(ctx context.Context, program, repo string) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "hydra", Version: release.Version()}, &mcp.ServerOptions{
		Instructions: `Before you say that a bug is fixed, call verify. It is fixed only if the verdict is "verified". Otherwise each doubt says what to do.`,
	})
	at := "--repo=" + repo
	add(server, program, "verify", "Judge the working tree: a test must fail without the change and pass with it, and nothing may break. Returns the verdict and its doubts.",
		func(a verifyArguments) (string, []string) {
			return "", given("verify", at, "--base="+a.Base, "--test="+a.Test)
		})
	add(server, program, "search", "Rank the repository's files for a query, and say why.",
		func(a searchArguments) (string, []string) {
			return a.Query, []string{"search", at, "--context=" + strconv.Itoa(a.Context), "-"}
		})
	add(server, program, "run", "Run a command in a sandbox without a network, on a copy of the working tree with its dependencies installed. Its changes are thrown away.",
		func(a runArguments) (string, []string) { return "", []string{"sandbox", "run", at, "--", a.Command} })
	add(server, program, "fix", "Start an unattended run that fixes a bug on a new branch. Returns its id at once; read it with show.",
		func(a fixArguments) (string, []string) {
			return a.Issue, given("fix", at, "--detach", "--issue=-", "--test="+a.Test)
		})
	add(server, program, "show", "Read a run: its state, verdict, doubts and branch.",
		func(a showArguments) (string, []string) { return "", []string{"show", "--", a.Run} })
	return server.Run(ctx, &mcp.StdioTransport{})
}

// given leaves out the flags that have no value.
func given(words ...string) (kept []string) {
	for _, word := range words {
		if _, value, assigns := strings.Cut(word, "="); !assigns || value != "" {
			kept = append(kept, word)
		}
	}
	return kept
}

// add offers one command, whose standard input and arguments follow from the tool's.
func add[A any](server *mcp.Server, program, name, description string, command func(A) (input string, words []string)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description}, func(ctx context.Context, _ *mcp.CallToolRequest, arguments A) (*mcp.CallToolResult, any, error) {
		input, words := command(arguments)
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, program, append([]string{"--json"}, words...)...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
		// As with Ctrl-C, a run is then suspended and its sandboxes are removed.
		cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 30*time.Second
		// A verdict of "failed", or a command that fails in the sandbox, has an exit code too, and is an answer.
		if err := cmd.Run(); err != nil && (stdout.Len() == 0 || isRefusal(stdout.Bytes())) {
			return nil, nil, errors.Join(errors.New(strings.TrimSpace(stderr.String())), ctx.Err())
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: stdout.String()}}}, nil, nil
	})
}

func isRefusal(output []byte) bool {
	var said struct{ Error string }
	return json.Unmarshal(output, &said) == nil && said.Error != ""
}
