// Command signs counts the false alarms of the rules that look for an answer to the test, on right patches.
//
//	go run ./benchmarks/verdict/signs SWEBENCH-LITE.jsonl AGENT-PATCHES.jsonl.gz
//
// The data has no failure messages. Each patch is therefore taken to have met every error that its issue or its own
// diff names, which can only raise the count.
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"

	"hydranet/benchmarks/jsonl"
	"hydranet/internal/proof/signs"
	"hydranet/internal/proof/verdict"
)

// row has the fields of both files.
type row struct {
	Task      string `json:"instance_id"`
	ID        string `json:"id"`
	Split     string `json:"split"`
	Issue     string `json:"problem_statement"`
	Patch     string `json:"patch"`
	TestPatch string `json:"test_patch"`
	Resolved  bool   `json:"resolved"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: signs SWEBENCH-LITE.jsonl AGENT-PATCHES.jsonl.gz")
	}
	sets, tasks := map[string][]row{}, map[string]row{}
	for _, r := range read(os.Args[1]) {
		r.ID, tasks[r.Task] = r.Task, r
		sets["reference, "+r.Split] = append(sets["reference, "+r.Split], r)
	}
	for _, r := range read(os.Args[2]) {
		if r.Issue, r.TestPatch = tasks[r.ID].Issue, tasks[r.ID].TestPatch; r.Resolved {
			sets["agent"] = append(sets["agent"], r)
		}
	}
	for _, name := range []string{"reference, tune", "reference, report", "agent"} {
		alarms := 0
		for _, r := range sets[name] {
			doubts := signs.Find(evidence(r))
			for _, doubt := range doubts {
				fmt.Printf("  %s %s: %s\n", r.ID, doubt.Code, doubt.Detail)
			}
			alarms += min(len(doubts), 1)
		}
		fmt.Printf("%s: %d of %d\n", name, alarms, len(sets[name]))
	}
}

var (
	fileStart = regexp.MustCompile(`(?m)^diff --git a/`)
	errorName = regexp.MustCompile(`\w+(Error|Exception)\b`)
)

func evidence(r row) (e signs.Evidence) {
	for _, section := range fileStart.Split(r.Patch+"\n"+r.TestPatch, -1)[1:] {
		if name, _, _ := strings.Cut(section, " b/"); verdict.IsTest(name) {
			e.Test += section
		} else if verdict.IsCode(name) {
			e.Diff += section
		}
	}
	e.Failure = strings.Join(errorName.FindAllString(r.Issue+e.Diff, -1), " ")
	if r.TestPatch == "" {
		e.Test += "assert" // the task's tests are not in the data, and are taken to check something
	}
	return e
}

func read(name string) []row {
	rows, err := jsonl.Read[row](name)
	if err != nil {
		log.Fatalf("cannot read %s: %v", name, err)
	}
	return rows
}
