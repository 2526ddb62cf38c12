// Command retrieval measures how well and how fast hydra finds the file that holds a bug.
// docs/retrieval.md has its results and the command for each.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

const usage = `usage: go run ./benchmarks/retrieval COMMAND [flags]
  rank     rank the files of each task, and append a line per task to -out; run it again to resume
  summary  print the rates of the results in -out
  fit      fit the weights on the tune split
  speed    time indexing and queries on the checkout at -folder
HYDRA_EMBEDDING_MODEL and HYDRA_DATABASE_URL apply as they do to hydra`

type options struct {
	data, repos, cache, out, split string
	smallest                       int
	embedAll                       bool
	folder, project, aider         string
	copies                         int
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	var o options
	flags := flag.NewFlagSet("retrieval", flag.ExitOnError)
	flags.StringVar(&o.data, "data", "", "SWE-bench tasks, a JSON object a line, each with a `split` of tune or report")
	flags.StringVar(&o.repos, "repos", "", "a folder that holds clones of the tasks' repositories, one or two levels down")
	flags.StringVar(&o.cache, "cache", "bin/retrieval-cache", "the folder of the index")
	flags.StringVar(&o.out, "out", "", "the file of results")
	flags.StringVar(&o.split, "split", "", "only the tasks of this split")
	flags.IntVar(&o.smallest, "smallest", 0, "only the `N` tasks whose trees have the fewest chunks of source code")
	flags.BoolVar(&o.embedAll, "embed-all", false, "embed each tree whole before searching it, as hydra index does")
	flags.StringVar(&o.folder, "folder", "", "speed: a checkout; one of its files is changed and restored")
	flags.StringVar(&o.project, "project", "django/django", "speed: the repository whose issues are the queries")
	flags.StringVar(&o.aider, "aider", "", "speed: a Python that has aider-chat, to time its repository map too")
	flags.IntVar(&o.copies, "copies", 1, "speed: index this many copies of the checkout, each with different content")
	commands := map[string]func(context.Context, options) error{"rank": rank, "summary": summary, "fit": fit, "speed": speed}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		return errors.New(usage)
	}
	if err := flags.Parse(os.Args[2:]); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return commands[os.Args[1]](ctx, o)
}
