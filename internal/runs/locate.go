package runs

import (
	"context"
	"io/fs"

	"hydranet/internal/cache"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/proof"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/propose/model"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/search/locate"
)

// Locate ranks the functions that may make a test fail, as a run would, on a private copy that is then thrown away.
// The test is the suite, limited to some files of tests, unless there are none and the settings name one.
func (s Sandboxes) Locate(ctx context.Context, origin workspace.Origin, settings contract.Settings, files []string, issue string, progress func(string)) (found locate.Result, err error) {
	engine, err := retrieval.OpenEnv(ctx, s.Home.Cache(cache.Index), s.Getenv, model.OpenEmbedder)
	if err != nil {
		return found, err
	}
	defer engine.Close()
	err = s.WithExecutor(ctx, origin, settings, progress, func(e *executor.Executor) error {
		prover := &proof.Prover{Executor: e, Settings: settings, Issue: issue, CacheDir: s.Home.Cache(cache.Baselines)}
		b, err := baselineOf(ctx, prover, fromRoot(origin, files))
		if err == nil && len(files) > 0 && b.Unusable.Cause != "" {
			progress(b.Unusable.Cause + "; trying the whole suite")
			prover.Settings.Test, prover.Settings.Suite = "", settings.Suite
			b, err = baselineOf(ctx, prover, nil)
		}
		switch {
		case err != nil:
			return err
		case b.Unusable.Cause != "":
			return b.Unusable.Err()
		case len(b.Trial(*b.Target).Failing()) == 0 && !b.Trial(*b.Target).ExitFails():
			return fault.New("the test does not fail, or not every time: %s", prover.Settings.Test).Remedy("name one that does with {test}; `hydra search` needs only a report")
		}
		leads, err := locate.Shortlist(ctx, engine, prover, b)
		if err == nil {
			found, err = locate.Locate(ctx, prover, b, contract.LocateInput{Tree: e.Origin.Base.Tree}, leads)
		}
		return err
	})
	return found, err
}

// baselineOf runs the suite, limited to some files, unless there are none and the prover has a test.
func baselineOf(ctx context.Context, prover *proof.Prover, files []string) (b proof.Baseline, err error) {
	if settings := &prover.Settings; settings.Test == "" || len(files) > 0 {
		if settings.Test, err = suiteFor(prover.Executor, settings.Suite, files); err != nil {
			return b, err
		}
		settings.Suite = settings.Test
	}
	return prover.Baseline(ctx)
}

func suiteFor(e *executor.Executor, suite string, files []string) (string, error) {
	tree := e.Repo.FS(e.Origin.Base.Tree)
	for _, name := range files {
		if _, err := fs.Stat(tree, name); err != nil {
			return "", fault.New("the repository has no file %s", name).Remedy("give its path from the root, or name a command with {test}")
		}
	}
	if projects := environment.Projects(tree, e.Origin.Package); suite == "" && len(projects) > 0 {
		suite = projects[0].Suite
	}
	if narrowed, possible := testreport.Narrow(suite, files); possible {
		suite = narrowed
	} else if suite == "" {
		return "", fault.New("no suite of tests was found").Remedy("name the command that fails with {test}")
	}
	return suite, nil
}
