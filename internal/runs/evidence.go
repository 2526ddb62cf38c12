package runs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/proof/evidence"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

// EvidenceRequest is a request for evidence about one commit.
type EvidenceRequest struct {
	Origin   workspace.Origin
	Revision string
	Commands []string
	// Artifacts are patterns for files of the workspace to keep.
	Artifacts []string
	Flags     *config.Flags
	Progress  func(string)
}

// Check refuses a request that could make no evidence.
func (s EvidenceRequest) Check() error {
	switch {
	case len(s.Commands) == 0 || slices.ContainsFunc(s.Commands, func(c string) bool { return strings.TrimSpace(c) == "" }):
		return errors.New("a command is missing: put it after --, as in `hydra evidence make -- pytest -q`")
	case len(s.Commands) > evidence.MaxCommands:
		return fmt.Errorf("evidence holds at most %d commands", evidence.MaxCommands)
	}
	for _, pattern := range s.Artifacts {
		if _, err := path.Match(pattern, ""); err != nil || !fs.ValidPath(path.Clean(pattern)) {
			return fmt.Errorf("--artifact %q is not a path or a pattern inside the repository", pattern)
		}
	}
	return nil
}

// Evidence runs commands in one fresh sandbox, on exactly the files of a commit.
func (s Sandboxes) Evidence(ctx context.Context, request EvidenceRequest) (draft evidence.Draft, secrets evidence.Secrets, err error) {
	err = s.scratch(ctx, func(run store.Run) error {
		files, err := request.Origin.At(ctx, request.Revision, filepath.Join(run.Dir, "commit"))
		if err != nil {
			return err
		}
		settings, err := s.Settings(files.Origin, request.Flags, request.Progress)
		if err != nil {
			return errors.New(strings.ReplaceAll(err.Error(), files.Root+"/", request.Revision+":"))
		}
		secrets = evidence.SecretsOf(settings.Env, settings.Secrets)
		if err := limit(&files.Origin, settings.Paths, request.Progress); err != nil {
			return err
		}
		origin, err := files.Copy(ctx, run.RepoDir())
		if err != nil {
			return err
		}
		e, err := s.site().Start(ctx, run, origin, settings, request.Progress)
		if err != nil {
			return err
		}
		defer e.Close()
		draft.Provider, draft.ImageDigest, draft.HeadCommit = e.Environment.Backend, e.Environment.Image, origin.Head
		return e.WithSandbox(ctx, origin.Base.Tree, func(box sandbox.Sandbox, dir string) error {
			for _, command := range request.Commands {
				report, err := testreport.Run(ctx, box, testreport.Options{Command: command, Timeout: settings.SuiteTimeout, PerTest: settings.TestTimeout})
				if err != nil {
					return err
				}
				ran := evidence.Ran(command, report)
				ran.After(settings.Setup, e.Environment.Build, settings.Env)
				if origin.Slice != nil {
					ran.Remark("on the part of the commit that --path named")
				}
				if draft.Commands = append(draft.Commands, ran); report.Lost {
					break
				}
			}
			// No process may change a file while it is read.
			if err := box.Close(); err != nil {
				return err
			}
			if err := collect(&draft, dir, request.Artifacts); err != nil {
				draft.FailureReason = err.Error()
			}
			return nil
		})
	})
	draft.Created = time.Now()
	return draft, secrets, err
}

// collect keeps the files that the patterns name, and all those in a folder that one names.
func collect(draft *evidence.Draft, dir string, patterns []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	draft.Files = map[string][]byte{}
	room := int64(evidence.MaxArtifact)
	keep := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if len(draft.Files) == evidence.MaxFiles {
			return fmt.Errorf("there are more than %d artifacts", evidence.MaxFiles)
		}
		content, err := evidence.ReadFile(root.OpenFile, name, room)
		if err != nil {
			return fmt.Errorf("the artifact %s cannot be kept: %w", name, err)
		}
		draft.Files["files/"+name], room = content, room-int64(len(content))
		return nil
	}
	var failures error
	for _, pattern := range patterns {
		names, _ := fs.Glob(root.FS(), path.Clean(pattern))
		if len(names) == 0 {
			failures = errors.Join(failures, fmt.Errorf("the commands left no artifact %s", pattern))
		}
		for _, name := range names {
			if err := fs.WalkDir(root.FS(), name, keep); err != nil {
				return err
			}
		}
	}
	return failures
}
