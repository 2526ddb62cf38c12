package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// actionStep returns a step of action.yml as a runner starts it, given the values of its expressions.
func actionStep(t testing.TB, index int, values map[string]string) *exec.Cmd {
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	root, _ := filepath.Abs("..")
	source, err := os.ReadFile(filepath.Join(root, "action.yml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(source, &action))
	step := action.Runs.Steps[index]
	require.NotContains(t, step.Run, "${{", "an expression in a script would make text into code")
	var evaluate func(string) string
	evaluate = func(text string) string {
		name, is := strings.CutPrefix(strings.TrimSuffix(text, " }}"), "${{ ")
		if value, given := values[name]; given && is {
			return value
		} else if is {
			input, declared := action.Inputs[strings.TrimPrefix(name, "inputs.")]
			require.True(t, declared, name)
			return evaluate(input.Default)
		}
		return text
	}
	cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	cmd.Env = []string{"GITHUB_ACTION_PATH=" + root}
	for name, value := range step.Env {
		cmd.Env = append(cmd.Env, name+"="+evaluate(value))
	}
	return cmd
}

// readOnlyToken is what a job gets for a pull request from a fork.
const readOnlyToken = "stand-in-read-only-token"

// hostedGitHub adds what a workflow meets to the stand-in: git over HTTP, rights, logs, reviews and comments. The
// repository is private, its default branch is release, and hydra's pull request is number 9.
type hostedGitHub struct {
	*standInGitHub
	user    *user
	address string
	// log is that of the failed job of the build 40.
	log               string
	reviews, onLines  []object
	comments, remarks []object
}

func (u *user) HostOnGitHub() *hostedGitHub {
	g := &hostedGitHub{standInGitHub: u.ConnectGitHub(), user: u}
	g.outsider, g.unforkable = true, true // a job's token shows no permissions, and cannot fork
	u.Git("--git-dir", g.remote, "symbolic-ref", "HEAD", "refs/heads/release")
	server := httptest.NewServer(g)
	u.Cleanup(server.Close)
	g.address = server.URL
	return g
}

func (g *hostedGitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if _, password, is := r.BasicAuth(); is {
		token = password
	}
	gitPath, isGit := strings.CutPrefix(r.URL.Path, "/acme/stats")
	writes := strings.Contains(r.URL.String(), "git-receive-pack") || !isGit && r.Method != http.MethodGet
	switch {
	case r.URL.Path == "/signed/log" && token == "":
		g.Set(func() {
			fmt.Fprint(w, "\ufeff"+regexp.MustCompile(`(?m)^`).ReplaceAllString(g.log, "2026-03-01T10:00:00.1234567Z "))
		})
	case token != githubToken && token != readOnlyToken:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
	case token == readOnlyToken && writes:
		http.Error(w, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
	case isGit:
		git, _ := exec.LookPath("git")
		r.URL.Path = "/" + filepath.Base(g.remote) + gitPath
		(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(g.remote), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=job"}}).ServeHTTP(w, r)
	default:
		var answer any
		if g.Set(func() { answer = g.answer(w, r) }); answer == nil {
			r.Header.Set("Authorization", "Bearer "+githubToken) // it knows no other
			g.standInGitHub.ServeHTTP(w, r)
		} else {
			_ = json.NewEncoder(w).Encode(answer)
		}
	}
}

// answer returns nil for a route of the plain stand-in.
func (g *hostedGitHub) answer(w http.ResponseWriter, r *http.Request) any {
	var sent object
	switch route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/repos/acme/stats"); {
	case route == "GET /collaborators/maintainer/permission":
		return object{"permission": "write", "role_name": "maintain"}
	case route == "GET /collaborators/reporter/permission":
		return object{"permission": "read", "role_name": "triage"}
	case route == "GET /issues/5/comments":
		return g.remarks
	case route == "GET /actions/runs/40/jobs":
		return object{"total_count": 2, "jobs": []object{{"id": 1, "name": "lint", "conclusion": "success"}, {"id": 2, "name": "test", "conclusion": "failure"}}}
	case route == "GET /actions/jobs/2/logs":
		w.Header().Set("Location", g.address+"/signed/log")
		w.WriteHeader(http.StatusFound)
		return ""
	case route == "GET /pulls" && r.URL.Query().Get("head") == "" && len(g.pulls) > 0:
		return []object{g.ownPull()}
	case route == "GET /pulls/9":
		return g.ownPull()
	case route == "GET /pulls/9/reviews":
		return g.reviews
	case route == "GET /pulls/9/comments":
		return g.onLines
	case route == "PATCH /pulls/9" && json.NewDecoder(r.Body).Decode(&sent) == nil:
		maps.Copy(g.pulls[0], sent)
		return g.ownPull()
	case (route == "POST /issues/5/comments" || route == "POST /issues/9/comments") && json.NewDecoder(r.Body).Decode(&sent) == nil:
		g.comments = append(g.comments, sent)
		w.WriteHeader(http.StatusCreated)
		return sent
	}
	return nil
}

var ownRepository = object{"full_name": "acme/stats", "default_branch": "release"}

func (g *hostedGitHub) ownPull() object {
	pull := g.pulls[0]
	head, _ := exec.Command("git", "--git-dir", g.remote, "rev-parse", fmt.Sprint(pull["head"])).Output()
	return object{
		"number": 9, "state": "open", "body": pull["body"], "html_url": "https://github.invalid/acme/stats/pull/9",
		"base": object{"ref": pull["base"]}, "head": object{"ref": pull["head"], "sha": strings.TrimSpace(string(head)), "repo": ownRepository},
	}
}

// Git asks the server's repository.
func (g *hostedGitHub) Git(args ...string) string {
	return g.user.Git(append([]string{"--git-dir", g.remote}, args...)...)
}

// finishedJob is what a runner shows of one.
type finishedJob struct {
	code         int
	log, summary string
	// commands are the lines of the log that the runner obeys.
	commands string
	outputs  map[string]string
}

// RunJob runs the action's last step for an event, on a runner that keeps nothing but the engine. Inputs are names and values.
func (g *hostedGitHub) RunJob(name string, event object, inputs ...string) (job finishedJob) {
	u, temp := g.user, g.user.TempDir()
	values := map[string]string{"github.token": githubToken}
	for i := 0; i < len(inputs); i += 2 {
		values["inputs."+inputs[i]] = inputs[i+1]
	}
	event["repository"] = ownRepository
	encoded, _ := json.Marshal(event)
	require.NoError(u, os.WriteFile(filepath.Join(temp, "event.json"), encoded, 0o600))
	require.NoError(u, os.Mkdir(filepath.Join(temp, "hydra-bin"), 0o700))
	require.NoError(u, os.Symlink(binary, filepath.Join(temp, "hydra-bin", "hydra")))
	step := actionStep(u, 1, values)
	step.Dir, step.Env = u.repo, append(append(step.Env, u.env...),
		"GITHUB_TOKEN=", "GITHUB_API_URL="+g.address, "GITHUB_SERVER_URL="+g.address, "GITHUB_REPOSITORY=acme/stats", "GITHUB_WORKFLOW=hydra", "GITHUB_EVENT_NAME="+name,
		"GITHUB_REF=refs/heads/release", "GITHUB_SHA="+g.Git("rev-parse", "release"), "RUNNER_TEMP="+temp,
		"GITHUB_EVENT_PATH="+temp+"/event.json", "GITHUB_STEP_SUMMARY="+temp+"/summary", "GITHUB_OUTPUT="+temp+"/outputs")
	log, _ := step.CombinedOutput()
	summary, _ := os.ReadFile(temp + "/summary")
	outputs, _ := os.ReadFile(temp + "/outputs")
	job = finishedJob{code: step.ProcessState.ExitCode(), log: string(log), summary: string(summary), outputs: map[string]string{}}
	for _, match := range regexp.MustCompile(`(?m)^(\S+)<<\w+\n(.*)\n`).FindAllStringSubmatch(string(outputs), -1) {
		job.outputs[match[1]] = match[2]
	}
	resume := ""
	for line := range strings.Lines(job.log) {
		if word, is := strings.CutPrefix(line, "::stop-commands::"); is && resume == "" {
			resume = "::" + strings.TrimSpace(word) + "::\n"
		} else if line == resume {
			resume = ""
		} else if resume == "" && strings.TrimSpace(line) != "" {
			job.commands += line
		}
	}
	require.NotContains(u, job.log+job.summary, githubToken)
	return job
}

// Ignores checks that an event costs nothing, and why.
func (g *hostedGitHub) Ignores(why, name string, event object, inputs ...string) {
	g.user.Helper()
	calls := len(g.user.server.Requests())
	job := g.RunJob(name, event, append(inputs, "job", "fix")...)
	require.Zero(g.user, job.code, job.log)
	require.Regexp(g.user, "::notice .*nothing to do: .*"+why, job.commands)
	require.Len(g.user, g.user.server.Requests(), calls)
}
