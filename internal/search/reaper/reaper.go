// Package reaper scores how far an attempt has converged on a dead end. It is pure: it sees steps
// and returns judgements, for the workflow and for recorded runs alike.
package reaper

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"hydranet/internal/contract"
)

// Kind is what a step did.
type Kind int

// The kinds of step. A Test is the workflow's own run, and never counts as a repeated command.
const (
	Command Kind = iota
	Look
	Edit
	Test
)

// Step is one action and its result.
type Step struct {
	Kind   Kind
	Action string
	Output string
	// Failed means a refused edit, a non-zero exit code or a failing test.
	Failed bool
	// Hunks are what this step changed, or what a refused edit would have.
	Hunks []Hunk
	// Patch identifies everything that the attempt has changed so far. It is empty if unknown.
	Patch string
	// Failing counts the failing tests of a Test. For a Command it is read from the output.
	Failing int
}

func (s Step) changedFiles() bool { return len(s.Hunks) > 0 && (s.Kind != Edit || !s.Failed) }

// Tracker is the Reaper's memory of one attempt. It is stored between turns, as JSON.
type Tracker struct {
	// Limits replace the calibrated ones, for the benchmark that chooses them.
	Limits Limits `json:"-"`

	Tries  []try `json:"tries,omitempty"`
	Count  int   `json:"count"`
	Open   try   `json:"open"`
	Stall  stall `json:"stall"`
	Warned bool  `json:"warned,omitempty"`
	// Printing says that the last change only added or removed prints.
	Printing bool           `json:"printing,omitempty"`
	Last     contract.Score `json:"last"`
}

// try is a change to the files and the result that followed it. Its likenesses are to the tries before it.
type try struct {
	Regions  []region `json:"regions,omitempty"`
	Commands []uint32 `json:"commands,omitempty"`
	Error    uint32   `json:"error,omitempty"`
	Failing  int      `json:"failing,omitempty"`
	Patch    string   `json:"patch,omitempty"`

	PatchLikeness   float64 `json:"patch_likeness"`
	CommandLikeness float64 `json:"command_likeness"`
	ErrorLikeness   float64 `json:"error_likeness"`
}

// Judgement is what to do after a turn.
type Judgement struct {
	Score contract.Score
	Warn  bool
	Fire  bool
}

// warnAt is the share of the threshold at which the model is warned.
const warnAt = 0.8

// Observe takes the steps of one turn. dead are the patches that earlier attempts died on.
// The model is warned once, and the Reaper fires only on what it does after that.
func (t *Tracker) Observe(settings contract.Reaper, dead []string, steps ...Step) Judgement {
	steps = t.investigating(steps)
	tested := slices.ContainsFunc(steps, func(s Step) bool { return s.Kind == Test })
	count, score := t.Count, t.Last
	score.Stall, score.Why = 0, ""
	for _, step := range steps {
		if step.Kind == Command && step.Failed {
			step.Failing = failingIn(step.Output)
		}
		if level, why := t.Stall.observe(cmp.Or(t.Limits, Calibrated), step, tested); level > score.Stall {
			score.Stall, score.Why = level, why
		}
		t.record(settings.Window, step, tested)
	}
	// Only this turn's evidence can warn or fire: reading a file after a warning is no further offence.
	fresh := score.Stall
	converged := t.converge(settings, &score)
	if t.Count > count && converged >= fresh {
		fresh = converged
		changed := "nothing"
		if slices.ContainsFunc(t.Tries, func(each try) bool { return len(each.Regions) > 0 }) {
			changed = "the same code"
		}
		score.Why = fmt.Sprintf("the last %d tries changed %s and failed the same way", len(t.Tries), changed)
	}
	score.Total = round(max(converged, score.Stall))
	var j Judgement
	switch last := t.latest(); {
	case !settings.Enabled:
	case t.Count > count && last.Error != 0 && last.Patch != "" && slices.Contains(dead, last.Patch):
		score.Total, score.Stall, score.Why, j.Fire = 1, 1, "it wrote the patch of a dead attempt again", true
	case t.Warned:
		j.Fire = round(fresh) >= settings.Threshold
	case round(fresh) >= round(warnAt*settings.Threshold):
		j.Warn, t.Warned = true, true
	}
	if !j.Warn && !j.Fire {
		score.Why = ""
	}
	score.Warned = t.Warned
	j.Score, t.Last = score, score
	return j
}

// record adds a step to the open try, and closes the try when the step shows how the change did.
func (t *Tracker) record(window int, step Step, tested bool) {
	if step.changedFiles() {
		t.Open.Regions = keepLast(append(t.Open.Regions, regionsOf(step.Hunks)...), 64)
	}
	if step.Kind == Command {
		t.Open.Commands = keepLast(append(t.Open.Commands, fingerprint(normalise(step.Action))), 64)
	}
	if step.Kind == Test || !tested && step.Kind == Command && len(t.Open.Regions) > 0 && runsCode(step.Action) {
		t.close(window, signature(step), step.Failing, step.Patch)
	}
}

func (t *Tracker) close(window int, failure uint32, failing int, patch string) {
	now := t.Open
	now.Error, now.Failing, now.Patch = failure, failing, patch
	earlier := keepLast(t.Tries, window-1)
	for _, before := range earlier {
		now.PatchLikeness = max(now.PatchLikeness, patchLikeness(now.Regions, before.Regions))
		now.CommandLikeness = max(now.CommandLikeness, overlap(now.Commands, before.Commands))
		if failure != 0 && failure == before.Error && failing >= before.Failing {
			now.ErrorLikeness = 1
		}
	}
	// A claim to be done that changes nothing is as stuck as the try before it, and a second one is a loop.
	if previous := t.latest(); len(now.Regions) == 0 && len(earlier) > 0 {
		if now.PatchLikeness = previous.PatchLikeness; len(previous.Regions) == 0 {
			now.PatchLikeness = 1
		}
	}
	t.Tries, t.Open = append(slices.Clone(earlier), now), try{}
	t.Count++
}

// converge fills in the three parts. Each is a mean over a full window, so few tries cannot score high.
func (t *Tracker) converge(settings contract.Reaper, score *contract.Score) float64 {
	score.Patches, score.Commands, score.Errors, score.Tries = 0, 0, 0, t.Count
	pairs := float64(settings.Window - 1)
	for _, each := range keepLast(t.Tries, settings.Window-1) {
		score.Patches += each.PatchLikeness / pairs
		score.Commands += each.CommandLikeness / pairs
		score.Errors += each.ErrorLikeness / pairs
	}
	score.Patches, score.Commands, score.Errors = round(score.Patches), round(score.Commands), round(score.Errors)
	return settings.Alpha*score.Patches + settings.Beta*score.Commands + settings.Gamma*score.Errors
}

func (t *Tracker) latest() try {
	if len(t.Tries) == 0 {
		return try{}
	}
	return t.Tries[len(t.Tries)-1]
}

// Circled returns the patches of the latest tries that failed, for later attempts to stay away from.
func (t *Tracker) Circled() []string {
	var patches []string
	for _, each := range t.Tries {
		if each.Error != 0 && each.Patch != "" && !slices.Contains(patches, each.Patch) {
			patches = append(patches, each.Patch)
		}
	}
	return patches
}

// Files returns the files that the latest tries changed, and those that recent refused edits meant to.
func (t *Tracker) Files() []string {
	var files []string
	for _, each := range t.Tries {
		for _, r := range each.Regions {
			files = append(files, r.File)
		}
	}
	for _, each := range t.Stall.Recent {
		if each.Meant != "" {
			files = append(files, each.Meant)
		}
	}
	return files
}

func keepLast[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

func round(x float64) float64 { return math.Round(x*1000) / 1000 }
