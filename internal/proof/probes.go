package proof

import (
	"context"
	"fmt"
	"slices"

	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/syntax"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// probes are the statements that a patch changes, and what is known of whether they run. Putting a call in front of
// each needs no coverage tool, and disturbs none that the project uses.
type probes struct {
	files []probedFile
	// opaque means that the patch also changes something that no probe can watch, such as a constant or a C file.
	opaque bool
	ran    map[int]bool
}

type probedFile struct {
	name    string
	content []byte
	sites   []syntax.Site
	// first is the number of its first site.
	first int
}

func (v *verification) probes() *probes {
	p, count := &probes{ran: map[int]bool{}}, 0
	for _, name := range v.patch.Source {
		c, language := v.patch.files[name], languages.Of(name)
		if language == nil || c.After == nil || v.patch.IsAllowedTest(name) {
			p.opaque = true
			continue
		}
		if halves, mixed := v.patch.Mixed[name]; mixed {
			c.Before = halves.Tests
		}
		sites, opaque := language.Grammar(name).Sites(c.Before, c.After)
		inTest := languages.InTestCode(name, c.After)
		sites = slices.DeleteFunc(sites, func(s syntax.Site) bool { return inTest(s.Statement.Line) })
		if p.opaque = p.opaque || opaque; len(sites) > 0 {
			p.files, count = append(p.files, probedFile{name, c.After, sites, count}), count+len(sites)
		}
	}
	p.opaque = p.opaque || len(v.patch.Source) == 0
	return p
}

// contents are the changed files with their probes.
func (p *probes) contents() map[string][]byte {
	contents := map[string][]byte{}
	for _, f := range p.files {
		contents[f.name] = languages.Of(f.name).Probe(f.name, f.content, f.sites, f.first)
	}
	return contents
}

func (p *probes) record(report testreport.Report) {
	for _, probe := range report.Ran {
		p.ran[probe] = true
	}
}

func (p *probes) showsPatchRan() bool { return p.opaque || len(p.ran) > 0 }

// unrun lists the changed lines whose probes have not run, as "file:line" or "file:first-last".
func (p *probes) unrun() (places []string) {
	for _, f := range p.files {
		var lines []int
		for i, site := range f.sites {
			if !p.ran[f.first+i] {
				lines = append(lines, site.Lines...)
			}
		}
		slices.Sort(lines)
		for len(lines) > 0 {
			n := 1
			for n < len(lines) && lines[n] == lines[0]+n {
				n++
			}
			place := fmt.Sprintf("%s:%d", f.name, lines[0])
			if n > 1 {
				place += fmt.Sprintf("-%d", lines[n-1])
			}
			places, lines = append(places, place), lines[n:]
		}
	}
	return places
}

// maxUnrun bounds the places that a result lists.
const maxUnrun = 50

// findUnrun runs all the tests with probes, if the proof has left changed lines out. Probes that have run are taken
// away first, so that none slows a hot loop. It names no line if the probes keep the tests from passing.
func (v *verification) findUnrun(ctx context.Context, p *probes) error {
	rest := &probes{ran: map[int]bool{}}
	count := 0
	for _, f := range p.files {
		var sites []syntax.Site
		for i, site := range f.sites {
			if !p.ran[f.first+i] && len(site.Lines) > 0 {
				sites = append(sites, site)
			}
		}
		if len(sites) > 0 {
			rest.files, count = append(rest.files, probedFile{f.name, f.content, sites, count}), count+len(sites)
		}
	}
	tree, err := v.with(v.exact, rest.contents())
	for _, check := range v.facts.Checks {
		if err != nil || len(rest.ran) == count {
			return err
		}
		if check.Final().TimedOut || !check.IsSuite && len(v.suites) > 0 {
			continue
		}
		trial := verdict.Trial{Before: check.Final()}
		err = v.run(ctx, job{tree: tree, command: check.Command, into: &trial.After})
		if rest.record(trial.After); trial.After.Problem != trial.Before.Problem {
			return err
		}
	}
	v.notRun = rest.unrun()
	v.notRun = v.notRun[:min(len(v.notRun), maxUnrun)]
	return err
}
