package proof

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/environment"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// explainDependencies tells a failure for want of a package from a wrong fix. Set-up never runs on a model's
// output, so a fix that declares a new dependency can be neither proved nor refuted, and no further try would help.
func (v *verification) explainDependencies(d *verdict.Decision) error {
	if d.Verdict != contract.Failed {
		return nil
	}
	var manifests []string
	var before, after []byte
	for _, change := range v.patch.changes {
		if environment.DeclaresDependencies(change.Path) {
			was, now, err := v.Executor.Repo.Contents(change)
			if err != nil {
				return err
			}
			manifests, before, after = append(manifests, change.Path), append(before, was...), append(after, now...)
		}
	}
	wanted := v.missing(func(name string) bool { return bytes.Count(after, []byte(name)) > bytes.Count(before, []byte(name)) })
	unexplained := slices.ContainsFunc(d.Failing, func(c testreport.Case) bool {
		return c.Status != verdict.Missing && !slices.Contains(wanted, testreport.MissingModule(c.Message))
	})
	names, files := strings.Join(wanted, ", "), strings.Join(manifests, ", ")
	switch {
	case names != "" && files != "" && !unexplained:
		d.Verdict, d.Curable = contract.Unverified, true
		d.Reasons = []string{fmt.Sprintf("the fix needs a new dependency (%s), and a run installs nothing that a model chose; "+
			"to have it proved, make the patch's change to %s yourself and run again", names, files)}
	case names != "":
		d.Reasons = append(d.Reasons, fmt.Sprintf("the fix imports %s, which is not installed, and a run installs nothing that a model chose; "+
			"it must do without, or declare the dependency in the project's manifest", names))
	case files != "":
		d.Reasons = append(d.Reasons, fmt.Sprintf("the tests ran with the dependencies of the base: a change to %s installs nothing during a run", files))
	}
	return nil
}

// missing names the modules that tests want only since the patch, and those that they lack and the patch declares.
func (v *verification) missing(declared func(string) bool) []string {
	var names []string
	for _, trial := range []*verdict.Trial{v.facts.Target, v.facts.Suite, v.facts.Added} {
		if trial == nil {
			continue
		}
		for _, name := range trial.After.Missing {
			if !slices.Contains(names, name) && (declared(name) || !slices.Contains(trial.Before.Missing, name)) {
				names = append(names, name)
			}
		}
	}
	return names
}
