package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

var (
	taskFile   = flag.String("tasks", "", "SWE-bench tasks, one JSON object a line")
	taskRepos  = flag.String("repos", "", "a folder with a git clone of each project, as OWNER+NAME/repo")
	taskPython = flag.String("python", "", "the bin folder of a virtual environment with the projects' dependencies")
	taskIDs    = flag.String("ids", "django__django-16527,sympy__sympy-24152,pallets__flask-4992,pallets__flask-4045", "the tasks to run")
)

type task struct {
	ID        string `json:"instance_id"`
	Repo      string `json:"repo"`
	Commit    string `json:"base_commit"`
	Issue     string `json:"problem_statement"`
	Patch     string `json:"patch"`
	TestPatch string `json:"test_patch"`
}

func loadTasks(b *testing.B) map[string]task {
	if *taskFile == "" || *taskRepos == "" {
		b.Skip("pass -tasks, -repos and -python; docs/benchmarks.md says how")
	}
	content, err := os.ReadFile(*taskFile)
	require.NoError(b, err)
	tasks := map[string]task{}
	for line := range strings.Lines(string(content)) {
		var t task
		require.NoError(b, json.Unmarshal([]byte(line), &t))
		tasks[t.ID] = t
	}
	return tasks
}

// CheckOut replaces the user's repository with a task's, at its base commit.
func (u *user) CheckOut(t task) {
	clones, _ := filepath.Glob(filepath.Join(*taskRepos, "*+"+filepath.Base(t.Repo), "repo"))
	require.NotEmpty(u, clones, "no clone of %s", t.Repo)
	require.NoError(u, os.RemoveAll(u.repo))
	require.NoError(u, os.Mkdir(u.repo, 0o755))
	u.Git("clone", "-q", "--shared", "--no-checkout", clones[0], ".")
	u.Git("checkout", "-q", "--detach", t.Commit)
	u.env = append(u.env, "PATH="+*taskPython+":"+os.Getenv("PATH"))
}

func patchedFiles(patch string) []string {
	var files []string
	for _, match := range regexp.MustCompile(`(?m)^\+\+\+ b/(.*)$`).FindAllStringSubmatch(patch, -1) {
		files = append(files, match[1])
	}
	return files
}

// BenchmarkRealRepositories checks the machinery on real projects. The model is a script that holds
// the reference patch, so this is no solve rate.
func BenchmarkRealRepositories(b *testing.B) {
	tasks := loadTasks(b)
	for id := range strings.SplitSeq(*taskIDs, ",") {
		b.Run(id, func(b *testing.B) {
			t, patch := tasks[id], ""
			u := newSerialUser(b, "median", func(req model.Request) modeltest.Response {
				return replies("Hypothesis: the reference patch\n```diff\n" + patch + "```\n")(req)
			})
			u.CheckOut(t)
			fix := func(with string, verdict contract.Verdict, flags ...string) {
				state := func() string {
					index, _ := os.ReadFile(filepath.Join(u.repo, ".git", "index"))
					return u.Git("status", "--porcelain", "--ignored") + u.Git("diff") + u.Git("stash", "list", "--format=%H") + u.Git("rev-parse", "HEAD") + string(index)
				}
				before := state()
				patch = with
				p := u.Start(append([]string{"fix", "--json", "--repo", u.repo, "--issue", t.Issue, "--max-attempts", "1", "--max-steps", "4"}, flags...)...)
				<-p.exited
				r := p.Wait()
				u.Is(r, verdict)
				require.True(b, before == state(), "the checkout, its index and its stash are untouched")
				b.Logf("%s in %s: %+v", r.Verdict, r.Spent.Time.Round(1e9), r.Proof)
			}
			tests := patchedFiles(t.TestPatch)
			if strings.HasSuffix(id, "flask-4045") {
				fix(t.Patch+t.TestPatch, contract.Unverified)
				fix(t.Patch+t.TestPatch, contract.Verified, "--allow-test-change", tests[0], "--allow-test-change", tests[1])
				return
			}
			file := filepath.Join(b.TempDir(), "tests.patch")
			require.NoError(b, os.WriteFile(file, []byte(t.TestPatch), 0o600))
			u.Git("apply", "--index", file)
			u.Git("commit", "-qm", "Add the failing test")
			source := patchedFiles(t.Patch)[0]
			u.Git("rm", "-q", source)
			u.Git("stash", "-q")

			command := "python -m pytest " + tests[len(tests)-1]
			if t.Repo == "django/django" {
				command = "python tests/runtests.py --parallel 1 " + strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(tests[len(tests)-1], "tests/"), ".py"), "/", ".")
			}
			fix(t.Patch, contract.Verified, "--test", command)
			fix("--- /dev/null\n+++ b/"+filepath.Dir(source)+"/not_the_fix.py\n@@ -0,0 +1 @@\n+FIXED = True\n", contract.Failed, "--test", command)
		})
	}
}
