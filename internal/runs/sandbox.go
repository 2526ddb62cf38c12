package runs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"hydranet/internal/cache"
	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/secret"
	"hydranet/internal/text/shell"
)

// Sandboxes runs commands outside any run, as a run would.
type Sandboxes struct {
	*Base
	history History
}

// scratch lends the folder of a run that never starts. Should this process die, the next sweep removes it.
func (s Sandboxes) scratch(ctx context.Context, use func(store.Run) error) error {
	s.beforeWork(ctx)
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
func (s *Base) copyRepository(ctx context.Context, origin *workspace.Origin, run store.Run, settings contract.Settings, progress func(string)) error {
	if err := limit(origin, settings.Paths, progress); err != nil {
		return err
	}
	origin.HoldsSecret, origin.SharedPacks = secret.Detector(s.Getenv, settings.Secrets...), s.Home.Cache(cache.Objects)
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
		progress(fmt.Sprintf("warning: a node gets the whole repository, %s; the setting `path` sends only the part that is needed", units.HumanSize(float64(size))))
	}
	return err
}

func (s *Base) site() executor.Site { return s.Home.Site(s.Getenv) }

// Run runs one command, in the package's folder, in the sandbox that a run would get, here or on a node, on a private copy that is then thrown away.
func (s Sandboxes) Run(ctx context.Context, node string, origin workspace.Origin, settings contract.Settings, command sandbox.Command, progress func(string)) (result sandbox.Result, err error) {
	if origin.Package != "" {
		command.Script = "cd " + shell.Word("./"+origin.Package) + " || exit\n" + command.Script
	}
	var remote *mesh.SandboxNode
	if node != "" {
		if remote, err = mesh.Dial(s.Home, node); err != nil {
			return result, err
		}
		defer remote.Close()
	}
	err = s.scratch(ctx, func(run store.Run) error {
		err := s.copyRepository(ctx, &origin, run, settings, progress)
		if err == nil && remote == nil {
			result, err = s.site().RunOnce(ctx, run, origin, settings, command, progress)
		} else if err == nil {
			if err = warnOfSize(run, origin, progress); err == nil {
				result, err = remote.RunOnce(ctx, run, origin, settings, command, progress)
			}
		}
		return err
	})
	return result, err
}

// WithExecutor lends the sandboxes that a run would get on this machine, for a private copy that is then thrown away.
func (s Sandboxes) WithExecutor(ctx context.Context, origin workspace.Origin, settings contract.Settings, progress func(string), use func(*executor.Executor) error) error {
	return s.scratch(ctx, func(run store.Run) error {
		if err := s.copyRepository(ctx, &origin, run, settings, progress); err != nil {
			return err
		}
		e, err := s.site().Start(ctx, run, origin, settings, progress)
		if err != nil {
			return err
		}
		defer e.Close()
		return use(e)
	})
}

// BuildImages builds hydra's own images: those of some languages, and with desktops those that apps run in.
func (s Sandboxes) BuildImages(ctx context.Context, languages []environment.Language, desktops bool, progress func(string)) (images []environment.Image, err error) {
	var holds cache.Holds
	defer holds.Release()
	if err := holds.Add(s.Home.Cache(cache.Images)); err != nil {
		return nil, err
	}
	err = s.scratch(ctx, func(run store.Run) error {
		options := environment.Options{BaseImage: s.Getenv("HYDRA_BASE_IMAGE"), Dir: run.WorkDir(), Owner: sandbox.Owner{Home: s.Home.ID, Run: run.ID}, Progress: progress}
		for _, language := range languages {
			image, err := environment.BuildImage(ctx, language, options)
			if images = append(images, image); err != nil {
				return err
			}
		}
		if !desktops {
			return nil
		}
		built, err := environment.BuildDesktops(ctx, options)
		images = append(images, built...)
		return err
	})
	return images, err
}

// List returns the home's sandboxes, and says if Docker's cannot be among them.
func (s Sandboxes) List(ctx context.Context, note func(string)) []sandbox.Info {
	if docker, err := sandbox.NewDocker(ctx); err == nil {
		_ = docker.Close()
	} else {
		cause, _ := fault.Split(err)
		note("only bubblewrap's sandboxes can be seen, since " + cause)
	}
	return append([]sandbox.Info{}, sandbox.List(ctx, s.Home.ID)...)
}

// Each acts on the sandboxes with these whole ids. Done is the outcome of one for which that works.
func (s Sandboxes) Each(ctx context.Context, ids []string, done string, act func(sandbox.Info, context.Context) error, note func(string)) (targets []Removal) {
	all := s.List(ctx, note)
	for _, id := range ids {
		target := Removal{Kind: "sandbox", ID: id, Outcome: done}
		if at := slices.IndexFunc(all, func(info sandbox.Info) bool { return info.ID == id }); at < 0 {
			target.Outcome, target.Failed = "not a sandbox of this HYDRA_HOME; `hydra sandbox ls` lists them", true
		} else if err := act(all[at], ctx); err != nil {
			target.Outcome, target.Failed = strings.ReplaceAll(err.Error(), "\n  ", "; "), true
		}
		targets = append(targets, target)
	}
	return targets
}
