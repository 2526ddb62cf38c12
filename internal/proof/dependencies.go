package proof

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox/environment"
)

// explainDependencies tells a failure for want of a package from a wrong fix. Set-up never runs on a patch, so a fix
// that declares a new dependency can be neither proved nor refuted, and no further try would help.
func (v *verification) explainDependencies(d *verdict.Decision) {
	if d.Verdict != contract.Failed {
		return
	}
	var manifests []string
	var before, after []byte
	for _, change := range v.patch.changes {
		if c := v.patch.files[change.Path]; environment.DeclaresDependencies(c.Path) {
			manifests, before, after = append(manifests, c.Path), append(before, c.Before...), append(after, c.After...)
		}
	}
	wanted := v.missing(func(name string) bool { return bytes.Count(after, []byte(name)) > bytes.Count(before, []byte(name)) })
	unexplained := slices.ContainsFunc(d.Failing, func(c lang.Case) bool {
		return c.Status != verdict.Missing && !slices.Contains(wanted, testreport.MissingModule(c.Message))
	})
	names, files := strings.Join(wanted, ", "), strings.Join(manifests, ", ")
	switch {
	case names != "" && files != "" && !unexplained:
		d.Verdict, d.Curable, d.Doubts, d.Reasons = contract.Unverified, true, nil, nil
		d.Doubt(contract.DoubtNewDependency, fmt.Sprintf("the fix needs a new dependency (%s), and a run installs nothing that a patch chose; "+
			"to have it proved, commit the patch's change to %s on the base and run again", names, files))
	case names != "":
		d.Doubt(contract.DoubtNewDependency, fmt.Sprintf("the fix imports %s, which is not installed, and a run installs nothing that a patch chose; "+
			"it must do without, or declare the dependency in the project's manifest", names))
	case files != "":
		d.Doubt(contract.DoubtNewDependency, fmt.Sprintf("the tests ran with the dependencies of the base: a change to %s installs nothing during a run", files))
	}
}

// missing names the modules that tests want only since the patch, and those that they lack and the patch declares.
func (v *verification) missing(declared func(string) bool) []string {
	var names []string
	for _, check := range v.facts.Checks {
		for _, name := range check.Final().Missing {
			if !slices.Contains(names, name) && (declared(name) || !slices.Contains(check.Before.Missing, name)) {
				names = append(names, name)
			}
		}
	}
	return names
}
