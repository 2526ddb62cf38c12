// Package config reads a run's settings: flags, then the environment, then the repository's file,
// then the user's. One table gives each setting its flag, its variable and its key.
package config

import (
	"strings"
	"time"

	"github.com/spf13/pflag"

	"hydranet/internal/contract"
)

// FileName is the settings file, in a repository's root, in one of its packages and in HYDRA_HOME.
const FileName = "hydra.config.json"

// trust says what a repository's file may do with a setting.
type trust int

const (
	userOnly trust = iota
	lowerOnly
	anyone
	// homeOnly is for what is no setting of a run, and so has no flag.
	homeOnly
)

type option struct {
	key   string
	trust trust
	value pflag.Value
	usage string
}

// flag is the key with dashes. The Reaper's switch reads better as --reaper=false.
func (o option) flag() string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.TrimSuffix(o.key, ".enabled"))
}

func (o option) variable() string {
	return "HYDRA_" + strings.ToUpper(strings.ReplaceAll(o.flag(), "-", "_"))
}

// Defaults are the settings of a run that sets nothing.
func Defaults() contract.Settings {
	return contract.Settings{
		CommandTimeout: 5 * time.Minute,
		SuiteTimeout:   time.Hour,
		TestTimeout:    2 * time.Minute,
		Memory:         2 << 30,
		Disk:           20 << 30,
		Budget:         contract.Budget{Attempts: 4, Steps: 200, Tokens: 2_000_000, Time: 2 * time.Hour},
		Reaper:         contract.Reaper{Enabled: true, Alpha: 0.45, Beta: 0.15, Gamma: 0.40, Threshold: 0.75, Window: 3},
		App:            contract.App{StartTimeout: 5 * time.Minute},
		Search:         contract.SearchAuto,
		Warm:           1,
		Heads:          1,
		Approve:        contract.ApproveNone,
		HistoryLimit:   2000,
	}
}

func options(s *contract.Settings) []option {
	proposers := &agentList{to: &s.Agents}
	return []option{
		{"model", userOnly, plain{&s.Model, "NAME"}, "ollama/NAME, openai/NAME, anthropic/NAME, gemini/NAME or azure/DEPLOYMENT (default: a running Ollama)"},
		{"escalate", userOnly, plain{&s.Escalate, "NAME"}, "the model to move to after the Reaper fires"},
		{"agent", userOnly, agents{proposers}, "another maker's agent to write the fix: claude-code, codex, gemini-cli, opencode, aider or mini-swe-agent; repeat it for a race"},
		{"agent_command", userOnly, agentCommand{proposers}, "the shell command of any other agent, whose task is in the file $HYDRA_TASK_FILE; repeatable"},
		{"protocol", userOnly, choice{(*string)(&s.Protocol), []string{"tools", "text"}}, "how the model acts (default: chosen for the model)"},
		{"search", anyone, choice{&s.Search, []string{"auto", "sample", "converse"}}, "begin with samples, or with a conversation; auto samples with a small model"},
		{"context_window", userOnly, count{&s.Window, 2048, 10_000_000}, "tokens that a prompt and its reply may take (default: asked of the server)"},
		{"max_reply_tokens", userOnly, count{&s.MaxReplyTokens, 256, 1_000_000}, "tokens that one reply may take, reasoning included (default: chosen for the model)"},
		{"prices", userOnly, prices{&s.Prices}, `dollars per million tokens: {"openai/NAME": {"input": 1, "output": 8}} (default: a built-in list)`},

		{"test", anyone, plain{&s.Test, "CMD"}, "the command that shows the bug: it fails now and must pass"},
		{"good", anyone, plain{&s.Good, "REVISION"}, "a commit at which the test passed, from which to bisect"},
		{"suite", anyone, plain{&s.Suite, "CMD"}, "the regression suite (default: detected)"},
		{"formatter", anyone, plain{&s.Formatter, "CMD"}, `a command that formats the changed files, which are in "$@" (default: detected)`},
		{"linter", anyone, plain{&s.Linter, "CMD"}, `a command that fails if it objects to the changed files, which are in "$@" (default: detected)`},
		{"allow_test_change", userOnly, paths{&s.AllowTestChange, "PATH"}, "an existing test file, folder or hook that the fix may change; repeatable"},
		{"trust_exit_code", anyone, toggle{&s.TrustExitCode}, "accept an exit code as proof from a runner that reports no tests"},
		{"command_timeout", lowerOnly, duration{&s.CommandTimeout}, "time limit of one command"},
		{"suite_timeout", lowerOnly, duration{&s.SuiteTimeout}, "time limit of one test run"},
		{"test_timeout", anyone, duration{&s.TestTimeout}, "time after which a single test counts as hung"},

		{"sandbox", userOnly, choice{&s.Sandbox, []string{"docker", "bubblewrap"}}, "the back end (default: Docker if it answers)"},
		{"image", anyone, plain{&s.Image, "REF"}, "the Docker image to run in"},
		{"memory", lowerOnly, size{&s.Memory}, "memory limit of a sandbox, such as 4g"},
		{"disk", lowerOnly, size{&s.Disk}, "how much a sandbox may write to its working folder, such as 50g; /tmp gets a share"},
		{"path", userOnly, paths{&s.Paths, "SUBDIR"}, "limit the run to this folder, with the manifests and packages that it needs; repeatable"},
		{"setup", anyone, plain{&s.Setup, "CMD"}, "the command that installs the project's dependencies (default: detected)"},
		{"build", anyone, plain{&s.Build, "CMD"}, "a command to run before each test run"},
		{"env", anyone, variables{&s.Env}, "a plain variable for every command, stored with the run; repeatable"},
		{"services", anyone, paths{&s.Services, "NAME"}, "postgres, redis or PORT:CMD, started afresh for each test run; repeatable"},
		{"system_packages", anyone, paths{&s.SystemPackages, "NAME"}, "a Debian package that the project needs; repeatable"},
		{"secret", userOnly, paths{&s.Secrets, "NAME"}, "a variable of yours that commands may use, and that is never stored or shown; repeatable"},
		{"warm", lowerOnly, count{&s.Warm, 0, 16}, "sandboxes to keep started ahead of need"},
		{"offline", userOnly, toggle{&s.Offline}, "install and build nothing that needs a network"},
		{"allow_host", userOnly, paths{&s.AllowHosts, "HOST[:PORT]"}, "a host or network on your machine or private network that set-up may reach; repeatable"},
		{"registry_credentials", userOnly, toggle{&s.RegistryCredentials}, "let set-up, and so the project's install scripts, read your registry passwords"},

		{"app", anyone, choice{&s.App.Mode, []string{"validate", "watch"}}, "a fix must leave the app healthy; watch also runs it at each checkpoint"},
		{"app_start", anyone, plain{&s.App.Start, "CMD"}, "the command that starts the app (default: detected)"},
		{"app_port", anyone, count{&s.App.Port, 1, 65535}, "the port that the app must listen on, also in $PORT (default: whichever it opens)"},
		{"app_health", anyone, plain{&s.App.Health, "PATH"}, "a path that must answer with success (default: / must give no server error)"},
		{"app_e2e", anyone, plain{&s.App.E2E, "CMD"}, "end-to-end tests to run against the healthy app, which is at $APP_URL"},
		{"app_ignore_log", anyone, plain{&s.App.IgnoreLog, "REGEXP"}, "errors in the app's log that are not fatal"},
		{"app_start_timeout", lowerOnly, duration{&s.App.StartTimeout}, "time limit of the app's build, and of its start"},
		{"app_listen", userOnly, plain{&s.App.Listen, "ADDRESS"}, "where the app is reached (default: a free port of 127.0.0.1)"},
		{"app_public", userOnly, toggle{&s.App.Public}, "allow an address beyond loopback"},

		{"max_attempts", lowerOnly, count{&s.Budget.Attempts, 1, 999}, "budget of hypotheses"},
		{"max_steps", lowerOnly, count{&s.Budget.Steps, 1, 1 << 30}, "budget of model calls and their actions"},
		{"max_tokens", lowerOnly, count{&s.Budget.Tokens, 1, 1 << 50}, "budget of tokens, read and written"},
		{"max_cost", userOnly, dollars{&s.Budget.Cost}, "budget in US dollars (default: 10 for a model that costs money)"},
		{"timeout", lowerOnly, duration{&s.Budget.Time}, "budget of working time; waiting is free"},

		{"heads", lowerOnly, count{&s.Heads, 1, 16}, "hypotheses to pursue at once"},
		{"approve", userOnly, choice{&s.Approve, []string{"none", "final", "each"}}, "wait for a person: never, before the result, or after each change"},
		{"apply", userOnly, toggle{&s.Apply}, "also write a verified fix to the working tree"},

		{"reaper.enabled", anyone, toggle{&s.Reaper.Enabled}, "end attempts that circle; --reaper=false turns it off"},
		{"reaper.alpha", anyone, fraction{&s.Reaper.Alpha}, "weight of patch similarity"},
		{"reaper.beta", anyone, fraction{&s.Reaper.Beta}, "weight of command repetition"},
		{"reaper.gamma", anyone, fraction{&s.Reaper.Gamma}, "weight of the error-signature match"},
		{"reaper.threshold", anyone, fraction{&s.Reaper.Threshold}, "score at which the Reaper fires"},
		{"reaper.window", anyone, count{&s.Reaper.Window, 2, 20}, "tries that the score looks at"},
		{"history_limit", userOnly, count{&s.HistoryLimit, 20, 20_000}, "history events after which the workflow continues as new"},
	}
}
