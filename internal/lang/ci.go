package lang

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// CIJob is a job of a project's own CI. It is a source of hints, and is never run.
type CIJob struct {
	// Script holds all its commands.
	Script string
	// Settings holds the plain values under each key, such as the entries of a matrix.
	Settings map[string][]string
}

// CIJobs returns the jobs of GitHub Actions, GitLab and Travis in which a command matches.
func (t Tree) CIJobs(command *regexp.Regexp) []CIJob {
	var jobs []CIJob
	add := func(node *yaml.Node) {
		job := CIJob{Settings: map[string][]string{}}
		if job.read("", node); command.MatchString(job.Script) {
			jobs = append(jobs, job)
		}
	}
	workflows, _ := fs.Glob(t.FS, ".github/workflows/*.y*ml")
	for _, name := range workflows {
		var workflow struct{ Jobs yaml.Node }
		_ = yaml.Unmarshal([]byte(t.Read(name)), &workflow) // a broken file gives no hints
		for _, job := range workflow.Jobs.Content {
			add(job)
		}
	}
	for _, name := range []string{".travis.yml", ".gitlab-ci.yml"} {
		var whole yaml.Node
		_ = yaml.Unmarshal([]byte(t.Read(name)), &whole)
		add(&whole)
	}
	return jobs
}

func (j *CIJob) read(key string, node *yaml.Node) {
	switch {
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			j.read(pair[0].Value, pair[1])
		}
	case node.Kind != yaml.ScalarNode:
		for _, child := range node.Content {
			j.read(key, child)
		}
	case slices.Contains([]string{"run", "script", "install", "before_script", "before_install"}, key):
		j.Script += node.Value + "\n"
	default:
		j.Settings[key] = append(j.Settings[key], node.Value)
	}
}

var ciExpression = regexp.MustCompile(`\$\{\{.*?\}\}`)

// ShellCalls returns the words of each simple command in a script. A word that is not known until the script runs
// holds a "$". A line that cannot be parsed is left out.
func ShellCalls(script string) [][]string {
	var calls [][]string
	script = strings.ReplaceAll(ciExpression.ReplaceAllString(script, "$$UNKNOWN"), "\\\n", " ")
	unknown := &expand.Config{Env: expand.FuncEnviron(func(string) string { return "$" })}
	for line := range strings.Lines(script) {
		file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		if err != nil {
			continue
		}
		syntax.Walk(file, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				var words []string
				for _, arg := range call.Args {
					word, err := expand.Literal(unknown, arg)
					if err != nil {
						word = "$"
					}
					words = append(words, word)
				}
				calls = append(calls, words)
			}
			return true
		})
	}
	return calls
}
