// Command guard measures how many real commands the guard blocks, and prints each of them. It runs none.
//
//	go run ./benchmarks/guard RUNS.jsonl.gz
//
// A line of the file is a recorded run, {"agent": NAME, "steps": [{"command": TEXT}]}.
package main

import (
	"flag"
	"fmt"
	"log"

	"hydranet/benchmarks/jsonl"
	"hydranet/internal/sandbox/guard"
)

func main() {
	agent := flag.String("agent", "mini-swe-agent", "count the runs of this agent, whose commands must be plain shell")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("no data file was named\n  run: go run ./benchmarks/guard RUNS.jsonl.gz")
	}
	if err := measure(flag.Arg(0), *agent); err != nil {
		log.Fatalf("cannot measure %s: %v\n  give a gzipped file with a recorded run on each line", flag.Arg(0), err)
	}
}

func measure(name, agent string) error {
	runs, err := jsonl.Read[struct {
		Agent string
		Steps []struct{ Command string }
	}](name)
	if err != nil {
		return err
	}
	var total, blocked int
	for _, run := range runs {
		if run.Agent != agent {
			continue
		}
		for _, step := range run.Steps {
			total++
			if decision := guard.Check(step.Command); !decision.Allowed {
				blocked++
				fmt.Printf("%.200q\n  %s\n", step.Command, decision.Reason)
			}
		}
	}
	if total == 0 {
		return fmt.Errorf("it holds no command of %s", agent)
	}
	fmt.Printf("blocked %d of %d commands (%.2f%%)\n", blocked, total, 100*float64(blocked)/float64(total))
	return nil
}
