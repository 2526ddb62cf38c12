package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/runs"
	"hydranet/internal/text"
)

func verifyCommand(t *terminal) *cobra.Command {
	var repo, patch, issue string
	var detach bool
	v := runs.Verification{Progress: t.progress}
	cmd := &cobra.Command{
		Use:   "verify --repo DIR [--base REF] [--head REF | --patch FILE | PR-URL]",
		Short: "Give the verdict on a branch, a patch, a pull request or the working tree, with no model",
		Long: "Judge a change as `hydra fix` judges its own: a test must fail without it and pass with it, and nothing may break.\n" +
			"The change is the working tree unless you name one. It starts at the merge base with the default branch.\n" +
			"Settings and set-up come from the base, and your checkout is never written.\n\n" +
			"Exit codes: 0 verified; 1 failed; 2 wrong usage or something missing; 3 unverified;\n" +
			"75 suspended by an outage; 130 suspended by Ctrl-C.",
		Example: "  hydra verify\n  hydra verify --base HEAD~1\n  git diff | hydra verify --base HEAD --patch -\n" +
			"  hydra verify https://github.com/OWNER/REPO/pull/12",
		Args: arguments(0, 1),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&repo, "repo", ".", repoUsage)
	cmd.Flags().StringVar(&v.Base, "base", "", "the `REF` that the change branched from (default: the default branch)")
	cmd.Flags().StringVar(&v.Head, "head", "", "the `REF` to judge (default: the working tree, with its untracked files)")
	cmd.Flags().StringVar(&patch, "patch", "", "the `FILE` of a patch to judge, or - for standard input")
	cmd.Flags().StringVar(&issue, "issue", "", issueUsage)
	cmd.Flags().BoolVar(&detach, "detach", false, "go on in the background, and print the run's id")
	v.Flags = config.Bind(cmd.Flags(), runs.VerifySettings...)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) (err error) {
		if err := checkChange(cmd, args); err != nil {
			return err
		}
		if patch == "-" && issue == "-" {
			return usage(cmd, "--patch and --issue cannot both come from standard input")
		}
		if len(args) > 0 {
			v.PullRequest = args[0]
		}
		if v.Origin, err = workspace.Inspect(ctx, repo); err != nil {
			return err
		}
		if patch != "" {
			if v.Patch, err = readPatch(t, patch); err != nil {
				return err
			}
		}
		if cmd.Flags().Changed("issue") {
			if v.Issue, err = service.Intake.ReadIssue(ctx, issue, t.stdin); err != nil {
				return err
			}
		}
		return attend(ctx, t, service, detach)(service.Intake.PrepareVerification(ctx, v))
	})
}

// checkChange refuses two changes at once, and an empty name, which a script's unset variable would
// otherwise turn into a verdict on the working tree.
func checkChange(cmd *cobra.Command, args []string) error {
	named := len(args)
	for _, name := range []string{"base", "head", "patch"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usage(cmd, "--"+name+" is empty")
		} else if flag.Changed && name != "base" {
			named++
		}
	}
	if len(args) > 0 && args[0] == "" {
		return usage(cmd, "the link to the pull request is empty")
	} else if named > 1 {
		return usage(cmd, "name the change once: with --head, with --patch or by a pull request's link")
	}
	return nil
}

func readPatch(t *terminal, source string) (*workspace.PatchFile, error) {
	limit := text.Limit{Megabytes: 64, Remedy: "commit the change, and name it with --head"}
	var raw []byte
	var err error
	if source == "-" {
		source = "the patch on standard input"
		raw, err = limit.Read(source, t.stdin)
	} else {
		raw, err = limit.ReadFile(source, "check the path, which is relative to the current folder")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the patch: %w", err)
	}
	patch, err := workspace.ReadPatchFile(source, raw)
	return &patch, err
}
