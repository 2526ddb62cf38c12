package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
)

func (a *app) logCommand() *cobra.Command {
	var follow, full bool
	var prompt int
	cmd := &cobra.Command{
		Use: "log RUN", Short: "Print a run's events, from its workflow history",
		Example: "  hydra log last --follow\n  hydra log last --prompt 5", Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, run, err := a.find(args)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("prompt") {
				var call *contract.Call
				err := service.Events(cmd.Context(), run, false, func(e contract.Event) error {
					if e.Seq != prompt {
						return nil
					}
					call = e.Call
					return runs.ErrStop
				})
				if err == nil && call == nil {
					err = fmt.Errorf("event %d of run %s is no model call\n  give the number of an AGENT_THOUGHT in `hydra log %[2]s`", prompt, run.ID)
				}
				if err != nil {
					return err
				}
				return a.printConversation(run, call.Conversation)
			}
			return service.Events(cmd.Context(), run, follow, func(e contract.Event) error {
				var detail string
				if full {
					if detail, err = run.Text(e.Detail); err != nil {
						return err
					}
					e.Detail.Inline = detail
				}
				if a.json {
					return a.emit(e)
				}
				view.LogEntry(a.stdout, e, detail)
				return nil
			})
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "wait for new events until the run ends")
	cmd.Flags().BoolVar(&full, "full", false, "include the whole of each command, output and reply")
	cmd.Flags().IntVar(&prompt, "prompt", 0, "print the exact prompt and reply of the model call with this event `NUMBER`")
	return cmd
}

func (a *app) printConversation(run store.Run, ref contract.Ref) error {
	messages, err := (&conversation.Transcripts{Run: run}).Load(ref)
	if err != nil {
		return err
	}
	if a.json {
		return a.emit(messages)
	}
	for _, m := range messages {
		fmt.Fprintf(a.stdout, "──── %s\n%s\n", m.Role, view.Safe(m.Content))
		for _, call := range m.ToolCalls {
			fmt.Fprintln(a.stdout, view.Safe(call.Name+" "+call.Arguments))
		}
	}
	return nil
}
