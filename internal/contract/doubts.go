package contract

import "hydranet/internal/fault"

// Doubt is a reason why a patch is not verified.
type Doubt struct {
	// Code is stable: scripts, the dashboard and the batch report switch on it.
	Code DoubtCode `json:"code"`
	// Detail is for people. It says what was found, and what to do.
	Detail string `json:"detail"`
	// Fault is Detail as data, where the way out is a setting.
	Fault fault.Fault `json:"fault,omitzero"`
}

// DoubtCode names a kind of doubt. docs/verdict.md lists them.
type DoubtCode string

// These make a verdict failed.
const (
	DoubtNoFix        DoubtCode = "no_fix"
	DoubtBuildFails   DoubtCode = "build_fails"
	DoubtTargetFails  DoubtCode = "target_fails"
	DoubtTestBroke    DoubtCode = "test_broke"
	DoubtNewTestFails DoubtCode = "new_test_fails"
	DoubtAppUnhealthy DoubtCode = "app_unhealthy"
)

// These make a verdict unverified.
const (
	DoubtNoProof         DoubtCode = "no_proof"
	DoubtMissingName     DoubtCode = "fails_by_missing_name"
	DoubtPatchNotRun     DoubtCode = "patch_not_run"
	DoubtTestChanged     DoubtCode = "test_changed"
	DoubtRunnerChanged   DoubtCode = "runner_changed"
	DoubtDataChanged     DoubtCode = "expected_data_changed"
	DoubtCannotFail      DoubtCode = "tests_cannot_fail"
	DoubtSpecialCase     DoubtCode = "special_cased_input"
	DoubtSwallowedError  DoubtCode = "swallowed_error"
	DoubtTrivialEquality DoubtCode = "trivial_comparison"
	DoubtKnowsTests      DoubtCode = "aware_of_tests"
	DoubtStillRed        DoubtCode = "target_partly_red"
	DoubtRedTestWorse    DoubtCode = "red_test_worse"
	DoubtIncomplete      DoubtCode = "results_incomplete"
	DoubtNoSuite         DoubtCode = "no_suite"
	DoubtStepFails       DoubtCode = "other_step_fails"
	DoubtExitCodeOnly    DoubtCode = "exit_code_only"
	DoubtNewDependency   DoubtCode = "new_dependency"
)

// Doubt adds a reason why the verdict is not higher.
func (p *Proof) Doubt(code DoubtCode, detail string) { p.Add(Doubt{Code: code, Detail: detail}) }

// Add is Doubt for one that is whole.
func (p *Proof) Add(doubt Doubt) {
	p.Doubts, p.Reasons = append(p.Doubts, doubt), append(p.Reasons, doubt.Detail)
}
