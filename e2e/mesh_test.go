package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestCanonicalReaperAcrossFourMachinesLeavesNothingBehind(t *testing.T) {
	c := newTeam(newUser(t, "receipt", fallsForTheSymptom))
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox),
		c.Machine("two", contract.RoleSandbox, "--sandbox", "docker", "--image", sandboxtest.Image))
	c.env = append(c.env, "HYDRA_SANDBOX=")

	var used []string
	for range 2 {
		r := c.Fix("--history-limit", "100")
		c.Is(r, contract.Verified)
		require.Equal(t, []int{2, 1}, []int{r.Attempts, r.Firings})
		require.Equal(t, "shop/units.py", c.Git("diff", "--name-only", "HEAD", r.Branch))
		on := placements(c.Events(), contract.RoleSandbox)
		require.Len(t, on, 1, "a head stays on its node, also across continue-as-new")
		require.Contains(t, r.Sandbox, map[string]string{"one": "bubblewrap", "two": "Docker"}[on[0]])
		used = append(used, on[0])
		c.Git("--git-dir", r.GitDir, "fsck", "--strict")
		for _, m := range c.nodes {
			require.Empty(t, m.leftovers(), m.name)
		}
	}
	require.ElementsMatch(t, []string{"one", "two"}, used, "runs spread over the nodes")
	c.Record("mesh")
	require.NoDirExists(t, filepath.Join(c.Named("mind").home, "cache", "slices"), "an inference node gets no copy")

	ports := []string{c.address}
	for _, m := range c.nodes {
		ports = append(ports, c.Node(m.name).Address)
		require.Equal(t, ports[len(ports)-1:], listening(t, m.running.cmd.Process.Pid))
	}
	require.Len(t, listening(t, c.serving.cmd.Process.Pid), 2)
	require.Positive(t, sockets(t, c.address))
	for _, m := range c.nodes {
		m.running.Signal(syscall.SIGTERM)
		require.Zero(t, m.running.Wait().Code)
		require.Equal(t, contract.NodeDown, c.Node(m.name).State)
		require.Empty(t, processesNaming(m.home))
		left, _ := filepath.Glob(filepath.Join(m.home, "node", "*", "work", "*"))
		require.Empty(t, left)
	}
	c.Until("the coordinator has closed its side of each connection", func() bool { return sockets(t, c.address) == 1 })
	c.serving.Signal(syscall.SIGTERM)
	require.Zero(t, c.serving.Wait().Code)
	for _, port := range ports {
		require.Zero(t, sockets(t, port), port)
	}
	c.Until("the engine has left", func() bool { _, running := engine.FilesIn(c.home).Running(); return !running })
}

func TestARunWaitsForANodeSaysWhyAndIsLeftWithTheServer(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(fixMedian)))
	c.env = append(c.env, "HYDRA_MODEL=")
	require.Zero(t, c.Fix("--detach").Code)
	log := c.Start("log", "last", "--follow")
	log.Prints("role inference: none has joined")
	require.Contains(t, c.OK("show", "last"), "none has joined")

	require.Regexp(t, `FAIL sandbox +a run would wait for a node`, c.Hydra("doctor").Stdout)

	sick := c.Machine("sick", contract.RoleInference, "--model", "ollama/unknown")
	sick.Boot()
	log.Prints(`sick is unfit: Ollama at`)
	c.Join(c.Machine("mind", contract.RoleInference, "--model", "ollama/chosen-by-the-node"))
	log.Prints("role sandbox: none has joined")

	c.serving.Kill()
	c.Serve()
	c.Join(c.Machine("one", contract.RoleSandbox))
	log.Prints("RUN_COMPLETE")
	r := c.Hydra("show", "last", "--json")
	require.Equal(t, contract.Verified, r.Verdict)
	require.Equal(t, "ollama/chosen-by-the-node", r.Model)
	require.Equal(t, []string{"mind", "one"}, r.Nodes)
	c.OK("doctor")
	require.Contains(t, c.Fix("--local").Stderr, "no model is set")
}

func TestHeadsSpreadOverTheNodesAndTakeTurnsWhereThereIsNoRoom(t *testing.T) {
	c := newTeam(newUser(t, "median", threeHeads))
	c.JoinThree("--capacity", "1")
	r := c.Fix("--heads", "3", "--reaper=false", "--max-steps", "5000", "--history-limit", "400")
	c.Is(r, contract.Verified)
	require.Equal(t, "1\n2", c.Git("show", r.Branch+":ledger.txt"))
	require.ElementsMatch(t, []string{"one", "two"}, placements(c.Events(), contract.RoleSandbox)[:2])
	require.Contains(t, r.Stderr, "one is full; two is full")
	for _, m := range c.nodes {
		c.Until(m.name+" is clean", func() bool { return len(m.leftovers()) == 0 })
	}
}

// waitsFor is a command that runs until the test lets it end.
func waitsFor(name string) string {
	return fmt.Sprintf("touch %s.pyc; until test -e %[1]s-over.pyc; do sleep 0.05; done", name)
}

func (m *machine) Let(name string) {
	for _, marker := range m.Wrote(name + ".pyc") {
		require.NoError(m, os.WriteFile(strings.TrimSuffix(marker, ".pyc")+"-over.pyc", nil, 0o644))
	}
}

func TestADrainedNodeFinishesItsStepAndARevokedOneIsShutOut(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(bash("echo 1 >> ledger.txt; "+waitsFor("first")), bash("echo 2 >> ledger.txt; "+waitsFor("second")), fixMedian)))
	c.JoinThree()
	fix := c.StartFix()
	first := c.During("first.pyc")
	drain := c.Start("cluster", "drain", first.name)
	first.running.Sees("draining=true")
	first.Let("first")
	require.Equal(t, first.name+" is drained\n", drain.Wait().Stdout)
	require.Empty(t, first.leftovers())

	second := c.During("second.pyc")
	require.NotEqual(t, first, second)
	require.Empty(t, c.Events(contract.NodeLost))
	c.OK("cluster", "drain", first.name, "--undo")
	c.OK("cluster", "revoke", second.name)
	gone := second.running.Wait()
	require.Equal(t, 2, gone.Code)
	require.Contains(t, gone.Stderr, "has been revoked")
	require.Empty(t, second.leftovers())
	require.Equal(t, first, c.During("second.pyc"))
	first.Let("second")

	r := fix.Wait()
	c.Is(r, contract.Verified)
	require.Equal(t, "1\n2", c.Git("show", r.Branch+":ledger.txt"))
	require.Equal(t, second.name, c.Events(contract.NodeLost)[0].Node)
	c.Record("mesh-moved")
	require.Contains(t, second.Hydra(second.args...).Stderr, "refuses the join token")
	c.Init()
	second.env = append(second.env, c.join[0])
	c.Join(second)
}

func TestAFixIsJudgedAgainstTheBaselineOfTheNodeThatVerifiesIt(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(bash(waitsFor("moving")), harmless)))
	// The test fails where a tool is missing, whatever the code does.
	tools := t.TempDir()
	sandboxtest.Write(t, tools, map[string]string{"Dockerfile": "FROM " + sandboxtest.Image + "\nUSER 0\nRUN touch /only-here\n"})
	image := docker(t, "build", "--quiet", "--network", "none", tools)
	defer docker(t, "rmi", "--force", image)
	c.Commit(map[string]string{"tests/test_median.py": "import os\n\ndef test_machine():\n    assert os.path.exists('/only-here')\n"})
	c.env = append(c.env, "HYDRA_SANDBOX=")
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox, "--sandbox", "bubblewrap"))
	fix := c.StartFix()
	one := c.During("moving.pyc")
	c.Join(c.Machine("two", contract.RoleSandbox, "--image", image))
	one.running.Signal(syscall.SIGTERM)
	one.running.Wait()
	c.During("moving.pyc").Let("moving")
	c.Is(fix.Wait(), contract.Unverified)
}

func TestACoordinatorCanBeItsOwnNodeAndShowsWhatEachSandboxUses(t *testing.T) {
	const busy = "dd if=/dev/zero of=big.pyc bs=1M count=8 conv=fsync; python3 -c \"import os\nheld = 'x' * 80_000_000\nopen('busy.pyc', 'w')\nwhile not os.path.exists('busy-over.pyc'): pass\""
	for backend, flags := range map[string][]string{"bubblewrap": nil, "docker": {"--sandbox", "docker", "--image", sandboxtest.Image}} {
		t.Run(backend, func(t *testing.T) {
			c := newTeam(newUser(t, "median", replies(bash(busy), fixMedian)), "--roles", "inference,sandbox")
			own := &machine{user: c.user}
			c.nodes = []*machine{own}
			fix := c.StartFix(flags...)
			c.During("busy.pyc")

			var status struct{ Nodes []contract.Node }
			working := func(u contract.SandboxUsage) bool { return u.CPU > 1 && u.Memory > 80e6 && u.DiskWritten >= 8<<20 }
			c.Until("the telemetry shows the command and the model", func() bool {
				require.NoError(t, json.Unmarshal([]byte(c.OK("cluster", "status", "--json")), &status))
				return slices.ContainsFunc(status.Nodes[1].Sandboxes, working) && status.Nodes[0].VRAM == modeltest.VRAM
			})
			mind, box := status.Nodes[0], status.Nodes[1]
			require.Equal(t, []any{true, "ollama/scripted", 1}, []any{mind.Healthy, mind.Model, box.Load})
			require.Regexp(t, `inference +ready +1 +ollama/scripted +5GiB`, c.OK("cluster", "status"))
			top := c.Start("cluster", "top", box.Name, "--json")
			top.Prints(box.Sandboxes[slices.IndexFunc(box.Sandboxes, working)].ID)

			var served []contract.Node
			require.NoError(t, json.Unmarshal([]byte(c.Get("/api/nodes")), &served))
			require.Equal(t, []string{mind.Name, box.Name}, []string{served[0].Name, served[1].Name})
			metrics := c.Get("/metrics")
			require.Contains(t, metrics, fmt.Sprintf(`hydra_node_healthy{node=%q,role="sandbox"} 1`, box.Name))
			require.Regexp(t, `hydra_sandbox_memory_bytes\{.*\} \d`, metrics)
			require.Contains(t, metrics, `hydra_runs{state="running",verdict=""} 1`)
			own.Let("busy")
			c.Is(fix.Wait(), contract.Verified)
		})
	}
}

func (c *team) Get(path string) string {
	var server struct{ URL string }
	var grant struct{ Token string }
	require.NoError(c, json.Unmarshal([]byte(c.serving.stdout.String()), &server))
	require.NoError(c, json.Unmarshal([]byte(c.OK("dashboard-token", "--role", "viewer", "--json")), &grant))
	request, _ := http.NewRequestWithContext(c.Context(), http.MethodGet, server.URL+path, nil)
	request.Header.Set("Authorization", "Bearer "+grant.Token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(c, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	require.Equal(c, http.StatusOK, response.StatusCode, string(body))
	return string(body)
}

func TestACommandOnANodeStreamsAndItsFolderGoesEvenIfTheNodeIsKilled(t *testing.T) {
	c := newTeam(newUser(t, "median", replies()))
	c.Git("tag", "v1.2")
	one := c.Machine("one", contract.RoleSandbox)
	c.Join(one)
	on := func(script string, flags ...string) *process {
		return c.Start(slices.Concat([]string{"sandbox", "run", "--repo", c.repo, "--node", "one"}, flags, []string{"--", script})...)
	}
	const flood = "git describe; git status --short; seq 900000; echo oh >&2; exit 7"
	there := on(flood, "--json").Wait()
	require.Equal(t, 7, there.Code, there.Stderr)
	require.Contains(t, there.Stdout, "bytes omitted")
	require.True(t, there.Stdout == c.Hydra("sandbox", "run", "--repo", c.repo, "--json", "--", flood).Stdout, "the same result as on this machine")
	require.Equal(t, 124, on("sleep 60", "--command-timeout", "1s").Wait().Code)
	require.Empty(t, one.leftovers())
	require.Contains(t, c.Hydra("sandbox", "run", "--node", "three", "--repo", c.repo, "--", "true").Stderr, `there is no node "three"`)

	interrupted := on("printf early; sleep 3600")
	interrupted.Prints("early")
	interrupted.Kill()
	c.Until("the node has cleaned up after its caller", func() bool { return len(one.leftovers()) == 0 })

	killed := on("mkdir shut; touch shut/x; chmod 0 shut; echo started; sleep 3600")
	killed.Prints("started")
	require.NotEmpty(t, one.leftovers())
	one.running.Kill()
	require.Contains(t, killed.Wait().Stderr, "does not answer")
	c.Until("nothing of the node is left", func() bool { return len(one.leftovers())+len(processesNaming(one.home)) == 0 })
}

func TestWhatANodeCannotDoEndsOrSuspendsTheRunWithItsName(t *testing.T) {
	down := filepath.Join(t.TempDir(), "down")
	c := newTeam(newUser(t, "median", func(req model.Request) modeltest.Response {
		if _, up := os.Stat(down); up == nil && turn(req) > 0 {
			return modeltest.Response{Status: 402, Content: "no credit"}
		}
		return replies(fixMedian)(req)
	}))
	blank := c.Machine("blank", contract.RoleInference)
	blank.env = append(blank.env, "OLLAMA_HOST="+deadAddress(t), "OPENAI_BASE_URL=", "ANTHROPIC_BASE_URL=", "OPENAI_API_KEY=", "ANTHROPIC_API_KEY=",
		"GOOGLE_GEMINI_BASE_URL=", "AZURE_OPENAI_ENDPOINT=", "GEMINI_API_KEY=")
	blank.Boot()
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
	c.Until("a node without any model says so", func() bool { return strings.Contains(c.Node("blank").Problem, "no model is set") })
	for want, flags := range map[string][]string{
		`on the node mind, Ollama at`:                  {"--model", "ollama/unknown"},
		"on the node one, the secret UNSET is not set": {"--secret", "UNSET"},
		"the test command cannot start":                {"--test", "no-such-runner"},
	} {
		r := c.Fix(flags...)
		require.Equal(t, 2, r.Code, r.Stderr)
		require.Contains(t, r.Stderr, want)
	}
	require.Empty(t, c.server.Requests())

	require.NoError(t, os.WriteFile(down, nil, 0o600))
	require.Equal(t, 75, c.Fix().Code)
	require.NoError(t, os.Remove(down))
	c.Until("the nodes have let go of a run that nobody works on", func() bool { return len(c.Named("one").leftovers()) == 0 })
	c.Is(c.Resume(), contract.Verified)
	require.Empty(t, c.Events(contract.NodeLost))
}
