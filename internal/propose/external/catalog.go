// Package external runs another maker's agent as a proposer. It knows how to install and start each one, follows its
// process from one model call to the next, and brings it back to its last call when the process is lost.
package external

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/propose/proxy"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/text"
	"hydranet/internal/text/shell"
)

//go:embed agents.toml
var agentsFile string

// Program is an entry of agents.toml, or the user's own command.
type Program struct {
	Name    string `toml:"-"`
	Aliases []string
	// One of Npm and Pip names its package, and Python the versions that such a package runs on.
	Npm, Pip, Python string
	Version          string
	// Protocols are those that Script can speak.
	Protocols []proxy.Protocol
	Script    string
	// Resumes says that it can go on with a saved session, and Saves that it writes that before each model call.
	Resumes, Saves bool
	// State and Litter are lines of a .gitignore file: for what its session is in its state folder, and for what it
	// drops into the working folder.
	State, Litter []string
}

var catalog = sync.OnceValue(func() (programs map[string]Program) {
	if err := toml.NewDecoder(strings.NewReader(agentsFile)).DisallowUnknownFields().Decode(&programs); err != nil {
		panic(err) // the file is compiled in
	}
	return programs
})

// Names lists the known agents.
func Names() []string { return slices.Sorted(maps.Keys(catalog())) }

// Find returns the program of an outside agent.
func Find(agent contract.Agent) (Program, error) {
	if agent.Command != "" {
		return Program{Name: agent.Name, Script: agent.Command}, nil
	}
	for name, p := range catalog() {
		if name == agent.Name || slices.Contains(p.Aliases, agent.Name) {
			p.Name, p.Version = name, cmp.Or(agent.Version, p.Version)
			return p, nil
		}
	}
	return Program{}, fault.New("there is no agent called %q", text.Brief(agent.Name)).
		Remedy("give {agent} one of %s, or run any other with {agent_command}", strings.Join(Names(), ", "))
}

// Settle gives each agent its full name and its version, so that a later release runs the same one.
// It refuses an agent that cannot speak to its model.
func Settle(s *contract.Settings) error {
	s.Agents = slices.Clone(s.Agents)
	for i, agent := range s.Agents {
		if !agent.Outside() {
			continue
		}
		p, err := Find(agent)
		if err != nil {
			return err
		}
		s.Agents[i].Name, s.Agents[i].Version = p.Name, p.Version
		for _, model := range []string{cmp.Or(agent.Model, s.Model), cmp.Or(agent.Model, s.Escalate)} {
			if model != "" && len(p.Protocols) > 0 && !slices.ContainsFunc(p.Protocols, func(each proxy.Protocol) bool { return proxy.Serves(model, each) }) {
				return fault.New("%s cannot use %s, whose server speaks none of its protocols", p.Name, text.Brief(model)).
					Remedy("name a model of %s, as in {agent} %s=%s/NAME", strings.Join(proxy.Providers(p.Protocols), " or "), p.Name, proxy.Providers(p.Protocols)[0])
			}
		}
	}
	if len(s.Agents) > s.Budget.Attempts {
		return fault.New("%d agents race, and the budget has only %d attempts", len(s.Agents), s.Budget.Attempts).Remedy("raise {max_attempts} to %d", len(s.Agents))
	}
	s.Heads = max(s.Heads, len(s.Agents))
	return nil
}

const (
	dir = environment.ToolDir

	// npmInstall brings a Node of its own only if the sandbox's is too old. That one is never put on the agent's PATH.
	npmInstall = `cd ` + dir + `
if node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then ln -s "$(node -p process.execPath)" node; else
	npm install --prefix runtime --loglevel error node@24 && ln -s runtime/node_modules/node/bin/node node
fi
PATH=$PWD:$PATH npm install --prefix . --loglevel error %s`

	// pipInstall goes through uv, which finds or fetches a Python that the package runs on.
	pipInstall = `cd ` + dir + `
python3 -m venv ` + lang.DownloadsDir + `/installer && ` + lang.DownloadsDir + `/installer/bin/pip install --quiet uv
export UV_PYTHON_INSTALL_DIR=$PWD/runtime UV_LINK_MODE=copy
` + lang.DownloadsDir + `/installer/bin/uv venv --quiet --python %s venv
` + lang.DownloadsDir + `/installer/bin/uv pip install --quiet --python venv --compile-bytecode %s`
)

// Tool says how to install the program. The user's own command needs nothing.
func (p Program) Tool() (_ environment.Tool, needed bool) {
	if p.Npm != "" {
		return environment.Tool{
			Name: p.String(), Install: fmt.Sprintf(npmInstall, shell.Quote(p.Npm+"@"+p.Version)), Installer: "npm --version", Packages: []string{"nodejs", "npm"},
		}, true
	}
	return environment.Tool{
		Name: p.String(), Install: fmt.Sprintf(pipInstall, shell.Quote(p.Python), shell.Quote(p.Pip+"=="+p.Version)),
		Installer: "python3 -c 'import ensurepip'", Packages: []string{"python3", "python3-venv"},
	}, p.Pip != ""
}

func (p Program) String() string {
	if p.Version == "" {
		return "the agent's command"
	}
	return p.Name + " " + p.Version
}

// stateLitter turns the list of what to keep into one of what to leave out.
func (p Program) stateLitter() (lines []string) {
	for _, kept := range p.State {
		lines = append(lines, "!/"+kept, "!/"+kept+"**")
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]string{"/*"}, lines...)
}

const taskFile = "/tmp/hydra-task.md"

// script starts the program on a task.
func (p Program) script(task string, resume bool) string {
	script := "printf %s " + shell.Quote(strings.ReplaceAll(task, "\x00", "")) + " >" + taskFile + "\n"
	if _, installed := p.Tool(); installed {
		script += "bin=" + dir + "/node_modules/.bin node=" + dir + "/node python=" + dir + "/venv/bin/python resume=" + map[bool]string{true: "1"}[resume] + "\n"
	}
	return script + p.Script
}

// noKey satisfies the clients that refuse to start without a key.
const noKey = "hydra-holds-the-key"

// Variables are those of every agent. The model is named as PROVIDER/NAME.
func Variables(model string, facts contract.ModelFacts, settings contract.Settings) []string {
	provider, name, _ := strings.Cut(model, "/")
	route := map[string]string{"anthropic": "anthropic", "gemini": "gemini"}[provider]
	return []string{
		"HYDRA_TASK_FILE=" + taskFile, "HYDRA_STATE_DIR=" + executor.StateDir,
		"HYDRA_MODEL_PROVIDER=" + provider, "HYDRA_MODEL_NAME=" + name, "HYDRA_LITELLM_MODEL=" + cmp.Or(route, "openai") + "/" + name,
		"HYDRA_CONTEXT_WINDOW=" + strconv.Itoa(facts.Window), "HYDRA_MAX_OUTPUT=" + strconv.Itoa(facts.MaxOutput),
		"HYDRA_COMMAND_TIMEOUT=" + strconv.Itoa(int(settings.CommandTimeout.Seconds())),
		"ANTHROPIC_BASE_URL=" + proxy.URL, "ANTHROPIC_API_BASE=" + proxy.URL, "ANTHROPIC_API_KEY=" + noKey,
		"OPENAI_BASE_URL=" + proxy.URL + "/v1", "OPENAI_API_BASE=" + proxy.URL + "/v1", "OPENAI_API_KEY=" + noKey,
		"GOOGLE_GEMINI_BASE_URL=" + proxy.URL, "GEMINI_API_BASE=" + proxy.URL + "/v1beta", "GEMINI_API_KEY=" + noKey,
	}
}
