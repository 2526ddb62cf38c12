package runs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/secret"
	"hydranet/internal/text/shell"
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
func (s *Service) copyRepository(ctx context.Context, origin *workspace.Origin, run store.Run, settings contract.Settings, progress func(string)) error {
	if err := limit(origin, settings.Paths, progress); err != nil {
		return err
	}
	origin.HoldsSecret = secret.Detector(s.Getenv, settings.Secrets...)
	err := workspace.Copy(ctx, origin, run.RepoDir())
	s.noteSecretFiles(origin.WithSecret, settings, progress)
	if len(origin.Withheld) > 0 {
		progress("note: the copy has these as HEAD does, since git would not commit your changes to them: " + sandbox.Clip(strings.Join(origin.Withheld, ", "), 600))
	}
	return err
}

// limit sets origin's slice to what some folders need.
func limit(origin *workspace.Origin, paths []string, progress func(string)) error {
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
	return nil
}

// largeCopy is the size from which a user is told what a node is about to be sent.
const largeCopy = 50 << 20

func warnOfSize(run store.Run, origin workspace.Origin, progress func(string)) error {
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return err
	}
	defer repo.Close()
	size, err := repo.TreeSize(origin.Base.Tree)
	if size > largeCopy && origin.Slice == nil {
		progress(fmt.Sprintf("warning: a node gets the whole repository, %s; --path SUBDIR sends only the part that is needed", units.HumanSize(float64(size))))
	}
	return err
}

func (s *Service) site() executor.Site { return s.Home.Site(s.Getenv) }

// Environment chooses a sandbox on this machine for the copy that a run's folder holds, and proves that it starts.
func (s *Service) Environment(ctx context.Context, run store.Run, origin workspace.Origin, settings contract.Settings, progress func(string)) (environment.Environment, error) {
	return s.site().Prepare(ctx, run, origin, settings, progress)
}

// InSandbox runs one command, in the package's folder, in the sandbox that a run would get, here or on a node, on a private copy that is then thrown away.
func (s *Service) InSandbox(ctx context.Context, node string, origin workspace.Origin, settings contract.Settings, command sandbox.Command, progress func(string)) (result sandbox.Result, err error) {
	if origin.Package != "" {
		command.Script = "cd " + shell.Word("./"+origin.Package) + " || exit\n" + command.Script
	}
	runOnce := func(ctx context.Context, run store.Run, origin workspace.Origin, settings contract.Settings, command sandbox.Command, progress func(string)) (sandbox.Result, error) {
		return s.site().RunOnce(ctx, run, origin, settings, command, progress)
	}
	if node != "" {
		remote, err := mesh.Dial(s.Home, node)
		if err != nil {
			return result, err
		}
		defer remote.Close()
		runOnce = remote.RunOnce
	}
	err = s.scratch(ctx, func(run store.Run) error {
		err := s.copyRepository(ctx, &origin, run, settings, progress)
		if err == nil && node != "" {
			err = warnOfSize(run, origin, progress)
		}
		if err == nil {
			result, err = runOnce(ctx, run, origin, settings, command, progress)
		}
		return err
	})
	return result, err
}

// WithExecutor lends the sandboxes that a run would get on this machine, for a private copy that is then thrown away.
func (s *Service) WithExecutor(ctx context.Context, origin workspace.Origin, settings contract.Settings, use func(*executor.Executor) error) error {
	quiet := func(string) {}
	return s.scratch(ctx, func(run store.Run) error {
		if err := s.copyRepository(ctx, &origin, run, settings, quiet); err != nil {
			return err
		}
		e, err := s.site().Start(ctx, run, origin, settings, quiet)
		if err != nil {
			return err
		}
		defer e.Close()
		return use(e)
	})
}

// BuildImage builds hydra's own image for a language.
func (s *Service) BuildImage(ctx context.Context, language environment.Language, progress func(string)) (image environment.Image, err error) {
	err = s.scratch(ctx, func(run store.Run) (err error) {
		image, err = environment.BuildImage(ctx, language, s.imageOptions(run, progress))
		return err
	})
	return image, err
}

func (s *Service) imageOptions(run store.Run, progress func(string)) environment.Options {
	return environment.Options{BaseImage: s.Getenv("HYDRA_BASE_IMAGE"), Dir: run.WorkDir(), Owner: sandbox.Owner{Home: s.Home.ID, Run: run.ID}, Progress: progress}
}
