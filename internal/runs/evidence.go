package runs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/environment"
	"hydranet/internal/evidence"
	"hydranet/internal/sandbox"
	"hydranet/internal/store"
	"hydranet/internal/testreport"
	"hydranet/internal/workspace"
)

// Smoke is a request for evidence about one commit.
type Smoke struct {
	Origin   workspace.Origin
	Revision string
	Commands []string
	// Artifacts are patterns for files of the workspace to keep.
	Artifacts []string
	// Settings loads the settings, given a folder that holds the commit's files.
	Settings func(dir string) (contract.Settings, error)
	Progress func(string)
}

// Evidence runs commands in one fresh sandbox, on exactly the files of a commit.
func (s *Service) Evidence(ctx context.Context, smoke Smoke) (draft evidence.Draft, err error) {
	err = s.scratch(ctx, func(run store.Run) error {
		origin, err := smoke.Origin.At(ctx, smoke.Revision, filepath.Join(run.Dir, "commit"))
		if err != nil {
			return err
		}
		settings, err := smoke.Settings(origin.Root)
		if err != nil {
			return err
		}
		if err := copyRepository(ctx, &origin, run, settings.Paths, smoke.Progress); err != nil {
			return err
		}
		origin.Root = smoke.Origin.Root
		return s.inFreshSandbox(ctx, run, origin, settings, smoke.Progress, func(env environment.Environment, box sandbox.Sandbox, dir string) error {
			draft.Provider, draft.ImageDigest, draft.HeadCommit = env.Backend, env.Image, origin.Head
			for _, command := range smoke.Commands {
				report, err := testreport.Run(ctx, box, testreport.Options{Command: command, Timeout: settings.SuiteTimeout, PerTest: settings.TestTimeout})
				if err != nil {
					return err
				}
				ran := evidence.Ran(command, report)
				if origin.Slice != nil {
					ran.Note = "on the part of the commit that --path named"
				}
				if draft.Commands = append(draft.Commands, ran); report.Lost {
					break
				}
			}
			// No process may change a file while it is read.
			if err := box.Close(); err != nil {
				return err
			}
			if err := collect(&draft, dir, smoke.Artifacts); err != nil {
				draft.FailureReason = err.Error()
			}
			return nil
		})
	})
	draft.Created = time.Now()
	return draft, err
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

// inFreshSandbox lends the sandbox that a run would get on its base tree, with the working folder's path.
func (s *Service) inFreshSandbox(ctx context.Context, run store.Run, origin workspace.Origin, settings contract.Settings, progress func(string),
	use func(environment.Environment, sandbox.Sandbox, string) error,
) error {
	env, err := s.Environment(ctx, run, origin, settings, progress)
	if err != nil {
		return err
	}
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return err
	}
	defer repo.Close()
	rules, err := repo.Rules(origin.Base.Tree, env.Layer())
	if err != nil {
		return err
	}
	uid, gid := env.User()
	folder, err := repo.Checkout(run.WorkDir(), origin.Base.Tree, rules, workspace.Owner{UID: uid, GID: gid})
	if err != nil {
		return err
	}
	box, err := env.Start(ctx, folder.Dir(), sandbox.Owner{Home: s.Home.ID, Run: run.ID})
	if err == nil {
		err = errors.Join(use(env, box, folder.Dir()), box.Close())
	}
	return errors.Join(err, folder.Remove())
}
