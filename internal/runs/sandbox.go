package runs

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/environment"
	"hydranet/internal/sandbox"
	"hydranet/internal/store"
	"hydranet/internal/workspace"
)

// scratch lends the folder of a run that never starts. Should this process die, the next sweep removes it.
func (s *Service) scratch(ctx context.Context, use func(store.Run) error) error {
	s.sweep(ctx)
	run, err := s.Home.NewRun()
	if err != nil {
		return err
	}
	unlock, err := run.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(use(run), run.Remove())
}

// copyRepository gives a run its private copy: of the whole repository, or of the slice that some folders need.
func copyRepository(ctx context.Context, origin *workspace.Origin, run store.Run, paths []string, progress func(string)) error {
	var folders []string
	for _, name := range paths {
		folder, err := origin.Folder(name)
		if err != nil {
			return err
		}
		folders = append(folders, folder)
	}
	if len(folders) > 0 && !slices.Contains(folders, ".") {
		root, err := os.OpenRoot(origin.Root)
		if err != nil {
			return err
		}
		defer root.Close()
		origin.Slice = environment.Slice(root.FS(), folders)
		progress("limited to " + sandbox.Clip(strings.Join(origin.Slice, ", "), 600) + "; no test outside that is run")
	}
	return workspace.Copy(ctx, origin, run.RepoDir())
}

// InSandbox runs one command in the sandbox that a run would get, on a private copy that is then thrown away.
func (s *Service) InSandbox(ctx context.Context, origin workspace.Origin, settings contract.Settings, command sandbox.Command, progress func(string)) (result sandbox.Result, err error) {
	err = s.scratch(ctx, func(run store.Run) error {
		if err := copyRepository(ctx, &origin, run, settings.Paths, progress); err != nil {
			return err
		}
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
			command.Script = env.BeforeTests(`code=$?; echo "hydra: a service or the build failed, so the command did not run" >&2; exit $code`) + command.Script
			result, err = box.Exec(ctx, command)
			err = errors.Join(err, box.Close())
		}
		return errors.Join(err, folder.Remove())
	})
	return result, err
}

// BuildImage builds hydra's own image for a language.
func (s *Service) BuildImage(ctx context.Context, language environment.Language, progress func(string)) (image environment.Image, err error) {
	err = s.scratch(ctx, func(run store.Run) (err error) {
		image, err = environment.BuildImage(ctx, language, environment.Options{
			BaseImage: s.Getenv("HYDRA_BASE_IMAGE"), Dir: run.WorkDir(), Owner: sandbox.Owner{Home: s.Home.ID, Run: run.ID}, Progress: progress,
		})
		return err
	})
	return image, err
}
