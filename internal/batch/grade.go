package batch

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/proof"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/text/shell"
)

// examination runs a task's hidden tests, each time in a fresh sandbox whose set-up has seen only the base.
type examination struct {
	prover *proof.Prover
	hidden Hidden
	// tests are the changes of the test patch, which win over any that a fix makes to the same files.
	tests []workspace.Change
}

// examine lends the examination of a task in its checkout.
func examine(ctx context.Context, service *runs.Service, origin workspace.Origin, settings contract.Settings, t Task, use func(*examination) error) error {
	settings.Warm, settings.Paths = 0, nil
	return service.Sandboxes.WithExecutor(ctx, origin, settings, func(string) {}, func(e *executor.Executor) error {
		tree, err := e.Repo.Patched(ctx, e.Origin.Base.Tree, t.Hidden.TestPatch)
		if err != nil {
			return invalid{fmt.Errorf("the test_patch does not apply: %w", err)}
		}
		tests, err := e.Repo.Changes(e.Origin.Base.Tree, tree)
		if err != nil {
			return err
		}
		return use(&examination{&proof.Prover{Executor: e, Settings: settings}, *t.Hidden, tests})
	})
}

// djangoLocale is the harness's, or the nearest that the sandbox has.
const djangoLocale = `export LC_ALL=$(locale -a | grep -ix 'en_US.utf-*8' || echo C.UTF-8) LANGUAGE=en_US:en PYTHONIOENCODING=utf8; export LANG=$LC_ALL; `

// command runs the files that the test patch touches, and those that the tests' names give, as SWE-bench's harness does.
func (x *examination) command() string {
	var files []string
	for _, change := range x.tests {
		if path.Ext(change.Path) == ".py" && change.After.Exists() && strings.Contains(path.Base(change.Path), "test") {
			files = append(files, change.Path)
		}
	}
	command := "python3 -m pytest -p no:cacheprovider --continue-on-collection-errors"
	hasRunner := x.baseHas("tests/runtests.py")
	if hasRunner && x.baseHas("tests/test_sqlite.py") {
		command = djangoLocale + "python3 tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1"
		for i, file := range files {
			files[i] = strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(file, "tests/"), ".py"), "/", ".")
		}
	}
	for _, name := range slices.Concat(x.hidden.FailToPass, x.hidden.PassToPass) {
		if file, _, found := strings.Cut(name, ".py::"); found {
			files = append(files, file+".py")
		} else if match := unittestName.FindStringSubmatch(name); match != nil && hasRunner {
			class := strings.TrimSuffix(match[2], "."+match[1])
			if module := class[:max(0, strings.LastIndexByte(class, '.'))]; x.baseHas("tests/" + strings.ReplaceAll(module, ".", "/") + ".py") {
				files = append(files, module)
			}
		}
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		command += " " + shell.Quote(file)
	}
	return command
}

func (x *examination) baseHas(name string) bool {
	e := x.prover.Executor
	entry, _ := e.Repo.Lookup(e.Origin.Base.Tree, name)
	return entry.Exists()
}

// failing lists the tests of each kind that a patch does not pass. Only its changes to the source count, so no edit of
// a test or of a hook can pass one.
func (x *examination) failing(ctx context.Context, patch string) (toFix, toKeep []string, output string, err error) {
	e := x.prover.Executor
	base := e.Origin.Base.Tree
	tree, err := e.Repo.Patched(ctx, base, patch)
	if err != nil {
		return x.hidden.FailToPass, nil, "the patch does not apply: " + err.Error(), ctx.Err()
	}
	sorted, err := x.prover.Classify(ctx, tree)
	if err != nil {
		return nil, nil, "", err
	}
	changes, err := e.Repo.Changes(base, tree)
	if err != nil {
		return nil, nil, "", err
	}
	if tree, err = e.Repo.With(base, slices.DeleteFunc(changes, func(c workspace.Change) bool { return !slices.Contains(sorted.Source, c.Path) })); err == nil {
		tree, err = e.Repo.With(tree, x.tests)
	}
	if err != nil {
		return nil, nil, "", err
	}
	report, err := x.prover.TestFresh(ctx, tree, x.prover.Options(x.command()))
	if err != nil {
		return nil, nil, "", err
	}
	var sources [][]byte
	read := map[string]bool{"": true}
	for _, c := range report.Cases {
		if !read[c.File] {
			entry, _ := e.Repo.Lookup(tree, c.File)
			source, _ := e.Repo.Content(entry)
			sources, read[c.File] = append(sources, source), true
		}
	}
	p := newPassed(report, sources...)
	if len(report.Cases) == 0 || report.MissingDependency > 0 {
		output = sandbox.Clip(strings.TrimSpace(report.Output), 1000)
	}
	return slices.DeleteFunc(slices.Clone(x.hidden.FailToPass), p.passes), slices.DeleteFunc(slices.Clone(x.hidden.PassToPass), p.holds), output, nil
}

// calibrate proves that the task can be judged here: its tests fail on the base, and pass with its reference patch.
// It returns the PASS_TO_PASS tests that fail here regardless, which no fix is blamed for.
func (x *examination) calibrate(ctx context.Context) (ignored []string, err error) {
	toFix, ignored, output, err := x.failing(ctx, "")
	if err != nil {
		return nil, err
	}
	if len(toFix) == 0 {
		return nil, fault.New("the FAIL_TO_PASS tests pass here without a fix").Remedy("%s", environmentRemedy)
	}
	if x.hidden.Reference != "" {
		if toFix, ignored, output, err = x.failing(ctx, x.hidden.Reference); err != nil {
			return nil, err
		} else if len(toFix) > 0 {
			return nil, fault.New("the reference patch does not pass %s here", listed(toFix)).Remedy("%s%s", environmentRemedy, indented(output))
		}
	}
	if 2*len(ignored) > len(x.hidden.PassToPass) {
		return nil, fault.New("most PASS_TO_PASS tests fail here: %s", listed(ignored)).Remedy("%s%s", environmentRemedy, indented(output))
	}
	return ignored, nil
}

const environmentRemedy = "pass --images, or give the task a setup or an image with the versions that it was made for"

// grade says why a patch does not resolve the task, and nothing if it does.
func (x *examination) grade(ctx context.Context, patch string, ignored []string) (string, error) {
	if strings.TrimSpace(patch) == "" {
		return "there is no patch", nil
	}
	toFix, toKeep, output, err := x.failing(ctx, patch)
	switch toKeep = slices.DeleteFunc(toKeep, func(name string) bool { return slices.Contains(ignored, name) }); {
	case len(toFix) > 0:
		return "it does not fix " + listed(toFix) + indented(output), err
	case len(toKeep) > 0:
		return "it breaks " + listed(toKeep), err
	default:
		return "", err
	}
}

func listed(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}

func indented(output string) string {
	if output == "" {
		return ""
	}
	return strings.ReplaceAll("\n"+output, "\n", "\n    ")
}
