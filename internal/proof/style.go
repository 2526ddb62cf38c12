package proof

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/text/shell"
)

// Stylist holds a patch to the project's own formatters and linters, as far as the base satisfies them.
type Stylist struct {
	prover *Prover
	pad    *executor.Scratchpad
	tools  []*styleTool
}

// styleTool is a tool with the changed files that it applies to. Old are those that the base has.
type styleTool struct {
	lang.StyleTool
	dir        string
	files, old []string
	// skipped says why the patch is not held to the tool, and mended is the tree that its Mend left.
	skipped, mended string
}

// maxFindings bounds a linter's output.
const maxFindings = 8 << 10

// Stylist finds the tools for a patch. The base declares them, so that a patch cannot. Close it after use.
func (p *Prover) Stylist(tree string) (*Stylist, error) {
	changes, err := p.changes(tree)
	s := &Stylist{prover: p, pad: p.Executor.Scratchpad()}
	base := lang.Tree{FS: p.Executor.Repo.FS(p.base())}
	for _, c := range changes {
		if c.After == nil {
			continue
		}
		if formatter := p.Settings.Formatter; formatter != "" {
			s.add(lang.StyleTool{Name: "the formatter", Mend: formatter}, ".", c)
		}
		if linter := p.Settings.Linter; linter != "" {
			s.add(lang.StyleTool{Name: "the linter", Check: linter}, ".", c)
		}
		language := languages.Of(c.Path)
		// Code among a test's data may be badly written on purpose.
		if language == nil || c.Before == nil && verdict.IsTest(c.Path) && !languages.HoldsTests(c.Path) && !besideTests(base, c.Path) {
			continue
		}
		var nearer []string
		for _, dir := range lang.Upwards(path.Dir(c.Path)) {
			for _, tool := range language.StyleTools(base, dir) {
				if p.Settings.Formatter != "" {
					tool.Mend = ""
				}
				if p.Settings.Linter != "" {
					tool.Check = ""
				}
				if !slices.Contains(nearer, tool.Name) && tool.Mend+tool.Check != "" {
					nearer = append(nearer, tool.Name)
					s.add(tool, dir, c)
				}
			}
		}
	}
	return s, err
}

// besideTests tells a helper of the tests from their data.
func besideTests(base lang.Tree, file string) bool {
	entries, _ := fs.ReadDir(base.FS, path.Dir(file))
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return languages.HoldsTests(path.Join(path.Dir(file), e.Name())) })
}

func (s *Stylist) add(tool lang.StyleTool, dir string, c lang.Change) {
	at := slices.IndexFunc(s.tools, func(t *styleTool) bool { return t.Name == tool.Name && t.dir == dir })
	if at < 0 {
		at, s.tools = len(s.tools), append(s.tools, &styleTool{StyleTool: tool, dir: dir})
	}
	t := s.tools[at]
	if t.files = append(t.files, c.Path); c.Before != nil {
		t.old = append(t.old, c.Path)
	}
}

// Close removes the tools' sandbox.
func (s *Stylist) Close() { s.pad.Close() }

// run also notes a tool that could not do its job, unless it has failed and may.
func (s *Stylist) run(ctx context.Context, t *styleTool, tree, script string, files []string) (executor.Effect, error) {
	line := "cd " + shell.Word(t.dir) + " && set --"
	for _, file := range files {
		line += " " + shell.Word("./"+lang.Relative(file, t.dir))
	}
	effect, err := s.pad.Exec(ctx, tree, sandbox.Command{Script: "exec 2>&1; " + line + "\n" + script, Timeout: s.prover.Settings.CommandTimeout, MaxOutput: maxFindings})
	if effect.ExitCode == 127 {
		t.skipped = "it is not in the sandbox"
	} else if effect.TimedOut || effect.OutOfMemory || effect.Lost {
		t.skipped = "it did not finish"
	}
	return effect, err
}

// Mend returns the tree as the formatters want it. Each takes only the files that it would have left alone before, so
// it changes nothing but what the patch has caused.
func (s *Stylist) Mend(ctx context.Context, tree string) (string, error) {
	p := s.prover
	for _, t := range s.tools {
		if t.Mend == "" {
			continue
		}
		files, err := s.wellFormed(ctx, t)
		if err != nil {
			return "", err
		} else if len(files) == 0 {
			continue
		}
		effect, err := s.run(ctx, t, tree, t.Mend, files)
		if err != nil {
			return "", err
		} else if effect.ExitCode != 0 {
			continue
		}
		contents := map[string][]byte{}
		for _, name := range files {
			if content := p.read(effect.Tree, name); content != nil && !bytes.Equal(content, p.read(tree, name)) {
				contents[name] = content
			}
		}
		if tree, err = p.with(tree, contents); err != nil {
			return "", err
		}
		t.mended = tree
	}
	return tree, nil
}

// wellFormed returns those of a tool's files that are new, or that its Mend does not change in the base.
func (s *Stylist) wellFormed(ctx context.Context, t *styleTool) ([]string, error) {
	if len(t.old) == 0 {
		return t.files, nil
	}
	p := s.prover
	effect, err := s.run(ctx, t, p.base(), t.Mend, t.old)
	if err != nil || effect.ExitCode != 0 {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(t.files), func(name string) bool { return !bytes.Equal(p.read(effect.Tree, name), p.read(p.base(), name)) }), nil
}

// Check says what the tools make of a tree, after Mend. formatted is false if the tree is not the one that Mend returned.
func (s *Stylist) Check(ctx context.Context, tree string, formatted bool) (style contract.StyleCheck, findings string, _ error) {
	for _, t := range s.tools {
		effect, err := s.lint(ctx, t, tree)
		switch {
		case err != nil:
			return style, "", err
		case t.skipped != "":
			style.Skipped = append(style.Skipped, t.Name+": "+t.skipped)
		case t.Check == "" && t.mended == "":
			style.Skipped = append(style.Skipped, t.Name+": "+failedBefore)
		case t.Check == "" && !formatted:
			style.Skipped = append(style.Skipped, t.Name+": the formatted fix is not verified")
		case effect.ExitCode != 0:
			style.Failed = append(style.Failed, t.Name)
			findings += fmt.Sprintf("%s:\n%s\n", t.Name, strings.TrimSpace(effect.Stdout))
		default:
			style.Passed = append(style.Passed, t.Name)
		}
	}
	style.Passed, style.Failed, style.Skipped = distinct(style.Passed), distinct(style.Failed), distinct(style.Skipped)
	return style, strings.TrimSpace(findings), nil
}

const failedBefore = "it did not pass on these files before"

// lint asks about the base only if the tool objects to the patch.
func (s *Stylist) lint(ctx context.Context, t *styleTool, tree string) (effect executor.Effect, err error) {
	if t.Check == "" || t.skipped != "" {
		return effect, nil
	}
	if effect, err = s.run(ctx, t, tree, t.Check, t.files); err != nil || effect.ExitCode == 0 || t.skipped != "" || len(t.old) == 0 {
		return effect, err
	}
	before, err := s.run(ctx, t, s.prover.base(), t.Check, t.old)
	if before.ExitCode != 0 {
		t.skipped = failedBefore
	}
	return effect, err
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
