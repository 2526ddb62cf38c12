package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
)

var (
	faultCount  = flag.Int("faults", len(faults), "how many seeded faults TestChaos makes")
	firstSeed   = flag.Int("first-seed", 0, "the seed of the first of them")
	clusters    = flag.Int("clusters", 3, "how many clusters share them")
	withoutKeys = flag.Bool("without-step-keys", false, "give TestChaos a hydra that never finds a step's stored result; it must then fail")
)

// A fault strikes a run in the middle of a turn, and then repairs what it broke.
var faults = []struct {
	name   string
	strike func(*trial)
}{
	{"kill a sandbox node in mid-test", func(x *trial) {
		victim := x.onSandbox("testing")
		x.now(victim.running.Kill)
		x.Until("its folder and sandboxes are gone", func() bool { return len(victim.leftovers()) == 0 })
		if x.random.IntN(2) == 0 {
			x.movedFrom(victim)
		}
		victim.Boot()
		x.movedFrom(victim)
	}},
	{"kill the inference node", func(x *trial) {
		mind := x.Named("mind")
		x.inCall(mind.running.Kill)
		x.repeats = 1
		x.dawdle()
		mind.Boot()
		x.movedFrom(mind)
	}},
	{"kill the coordinator", func(x *trial) {
		kill := func() {
			if x.serving.Kill(); x.random.IntN(2) == 0 {
				x.KillEngine()
			}
		}
		if x.random.IntN(2) == 0 {
			x.inCall(kill)
			x.repeats = 1
		} else {
			x.onSandbox("running")
			x.now(kill)
		}
		x.dawdle()
		x.Serve()
	}},
	{"freeze a sandbox node until two executions overlap", func(x *trial) {
		marker := x.eitherMoment()
		victim := x.onSandbox(marker)
		x.now(func() { victim.running.Signal(syscall.SIGSTOP) })
		x.movedFrom(victim)
		other := x.Named(map[string]string{"one": "two", "two": "one"}[victim.name])
		x.Until("the other node has begun", func() bool { return len(other.Wrote(x.marker(marker))) > 0 || x.ended() })
		time.Sleep(time.Duration(x.random.IntN(1200)) * time.Millisecond) // so that either may finish first
		victim.running.Signal(syscall.SIGCONT)
	}},
	{"cut a sandbox node off", func(x *trial) {
		victim := x.onSandbox(x.eitherMoment())
		var heal func()
		x.now(func() { heal = x.networks[victim.name].Partition() })
		x.movedFrom(victim)
		x.dawdle()
		heal()
	}},
	{"kill both after a reply is stored, before Temporal hears of it", func(x *trial) {
		var stored int
		running, embedded := engine.FilesIn(x.home).Running()
		if !embedded {
			running.PID = x.separate.Pid
		}
		x.inCall(func() {
			require.NoError(x, syscall.Kill(running.PID, syscall.SIGSTOP))
			stored = x.FinishedSteps()
		})
		x.Until("the reply is stored", func() bool { return x.FinishedSteps() > stored })
		mind := x.Named("mind")
		x.now(mind.running.Kill)
		x.serving.Kill()
		if !x.KillEngine() {
			require.NoError(x, x.separate.Signal(syscall.SIGCONT))
		}
		x.Serve()
		mind.Boot()
		x.movedFrom(mind)
	}},
	{"freeze or cut off the inference node", func(x *trial) {
		mind := x.Named("mind")
		repair := func() { mind.running.Signal(syscall.SIGCONT) }
		x.inCall(func() {
			if x.random.IntN(2) == 0 {
				mind.running.Signal(syscall.SIGSTOP)
			} else {
				repair = x.networks["mind"].Partition()
			}
		})
		x.repeats = 1
		x.Until("the node is lost", func() bool { return strings.Contains(x.log.stdout.String(), `"NODE_LOST"`) })
		repair()
		x.movedFrom(mind)
	}},
}

const turns = 3

// Each entry also counts how often its command has run in this sandbox, and each test run says which entries it sees.
const slowTest = `import glob, os, time, unittest

class Slow(unittest.TestCase):
    def test_slowly(self):
        entries = [line for name in glob.glob("ledger.*") for line in open(name)]
        open(f"testing-{len(entries) - 1}.pyc", "w").close()
        time.sleep(1 if os.path.exists(f"running-{len(entries) - 1}.pyc") and os.path.exists("/tmp/slow") else 0)
`

// arena is a cluster whose nodes each have a network namespace, with a link to a fourth in which the coordinator's port appears.
type arena struct {
	*team
	networks map[string]namespace
	calm     []string

	mu      sync.Mutex
	current *trial
}

// trial is one run, and what is done to it.
type trial struct {
	*arena
	random *rand.Rand
	turn   int
	log    *process
	// calling gets the model call of the chosen turn, which then waits for proceed.
	calling, proceed chan struct{}
	calls            map[int]int
	// repeats is how many model calls may be made again: one, if it was in flight and its reply not yet stored.
	repeats int
	struck  time.Time
}

func (a *arena) reply(req model.Request) modeltest.Response {
	a.mu.Lock()
	x, n := a.current, turn(req)
	x.calls[n]++
	first := x.calls[n] == 1
	a.mu.Unlock()
	if n == x.turn && first {
		close(x.calling)
		<-x.proceed
	}
	if n >= turns {
		return replies(append(make([]string, turns), edit("shop/units.py", "    return int(float(major) * 100)", "    return round(float(major) * 100)"))...)(req)
	}
	pause := "rm -f /tmp/slow"
	if n == x.turn {
		pause = "touch /tmp/slow; sleep 1"
	}
	return say(bash(fmt.Sprintf("echo >> /tmp/ran-%d; echo entry %[1]d, time $(wc -l < /tmp/ran-%[1]d) >> ledger.txt; touch running-%[1]d.pyc; %s", n, pause)))
}

func newArena(t *testing.T) *arena {
	a := &arena{networks: map[string]namespace{}}
	u := newSerialUser(t, "receipt", a.reply)
	if *onPostgres {
		u.UseSeparateTemporal()
	}
	a.team = newTeam(u)
	a.Commit(map[string]string{"tests/test_slow.py": slowTest})
	coordinator := newNamespace(t)
	var machines []*machine
	for i, name := range []string{"mind", "one", "two"} {
		network := newNamespace(t)
		port := relay(t, coordinator.listen(network.link(coordinator, i)), a.address, 0)
		m := a.Machine(name, contract.RoleSandbox, "--host", port.address)
		if name == "mind" {
			m = a.Machine(name, contract.RoleInference, "--host", port.address)
			m.env = append(m.env, "OLLAMA_HOST="+relay(t, network.listen("127.0.0.1"), strings.TrimPrefix(a.server.URL, "http://"), 0).address)
		}
		m.via, a.networks[name], machines = network.enter(), network, append(machines, m)
	}
	a.Join(machines...)
	calm := a.begin(0)
	close(calm.proceed)
	a.calm = calm.finish()
	return a
}

func (a *arena) begin(seed int) *trial {
	x := &trial{arena: a, random: rand.New(rand.NewPCG(uint64(seed), 6)), calling: make(chan struct{}), proceed: make(chan struct{}), calls: map[int]int{}}
	x.turn = x.random.IntN(turns)
	a.mu.Lock()
	a.current = x
	a.mu.Unlock()
	const tests = "python3 -m unittest tests.test_receipt tests.test_slow"
	started := a.Fix("--detach", "--reaper=false", "--test", tests, "--suite", tests, "--history-limit", fmt.Sprint(80+x.random.IntN(200)))
	require.Zero(a, started.Code, started.Stderr)
	x.log = a.Start("log", started.Run, "--follow", "--json")
	return x
}

func (x *trial) now(strike func()) { x.struck = time.Now(); strike() }

func (x *trial) dawdle() { time.Sleep(time.Duration(x.random.IntN(2000)) * time.Millisecond) }

func (x *trial) eitherMoment() string { return []string{"running", "testing"}[x.random.IntN(2)] }

func (x *trial) marker(moment string) string { return fmt.Sprintf("%s-%d.pyc", moment, x.turn) }

func (x *trial) ended() bool { return strings.Contains(x.log.stdout.String(), `"RUN_COMPLETE"`) }

// inCall strikes while the model has yet to answer.
func (x *trial) inCall(strike func()) {
	defer close(x.proceed)
	select {
	case <-x.calling:
		x.now(strike)
	case <-time.After(patience):
		x.Fatal("the model is never called")
	}
}

// onSandbox waits until the turn's command is running, or its tests are, and returns their node.
func (x *trial) onSandbox(moment string) *machine {
	close(x.proceed)
	return x.During(x.marker(moment))
}

func (x *trial) events() []contract.Event {
	var events []contract.Event
	for line := range strings.Lines(x.log.stdout.String()) {
		var e contract.Event
		if json.Unmarshal([]byte(line), &e) == nil {
			events = append(events, e)
		}
	}
	return events
}

// movedFrom waits until the run has recorded the loss of a node, and has a seat of that role again.
func (x *trial) movedFrom(victim *machine) {
	x.Helper()
	x.Until("the run goes on without "+victim.name, func() bool {
		events := x.events()
		lost := slices.IndexFunc(events, func(e contract.Event) bool { return e.Type == contract.NodeLost && e.Node == victim.name })
		return lost >= 0 && len(placements(events[lost:], victim.role)) > 0
	})
}

// finish checks the run, and returns what happened in it apart from moves between nodes.
func (x *trial) finish() (story []string) {
	require.Zero(x, x.log.Wait().Code, "no run is stuck")
	events := x.events()
	for i, e := range events {
		require.Equal(x, i+1, e.Seq)
		if e.Type != contract.NodeLost && e.Tool != contract.Claim {
			story = append(story, fmt.Sprint(e.Type, " ", e.Tool))
		}
	}
	outcome := events[len(events)-1].Outcome
	require.Equal(x, contract.Verified, outcome.Verdict, outcome.Reason)
	require.Equal(x, "entry 0, time 1\nentry 1, time 1\nentry 2, time 1", x.Git("show", outcome.Delivery.Branch+":ledger.txt"), "no effect is repeated or lost")
	x.Git("--git-dir", filepath.Join(filepath.Dir(outcome.Delivery.Patch), "repo.git"), "fsck", "--strict")
	x.mu.Lock()
	calls := maps.Clone(x.calls)
	x.mu.Unlock()
	for n, made := range calls {
		allowed := 1
		if n == x.turn {
			allowed += x.repeats
		}
		require.LessOrEqual(x, made, allowed, "the model call of turn %d is paid for again", n)
	}
	for _, m := range x.nodes {
		x.Until(m.name+" is back, and clean", func() bool {
			node := x.Node(m.name)
			return node.State == contract.NodeReady && node.Load == 0 && node.LastSeen.After(events[len(events)-1].Time) && len(m.leftovers()) == 0
		})
	}
	return story
}

// pause is how long after the fault the run had its nodes again; if it lost none, how long until its next event.
func (x *trial) pause() time.Duration {
	events := slices.DeleteFunc(x.events(), func(e contract.Event) bool { return e.Time.Before(x.struck) })
	lost := slices.IndexFunc(events, func(e contract.Event) bool { return e.Type == contract.NodeLost })
	if lost < 0 {
		return events[0].Time.Sub(x.struck)
	}
	seated := slices.IndexFunc(events[lost:], func(e contract.Event) bool { return e.Type == contract.ToolResult && e.Tool == contract.Claim })
	return events[lost+max(seated, 0)].Time.Sub(x.struck)
}

// The model is scripted. How long each fault held its run up is logged, and is no condition of the test.
func TestChaosRepeatsNoEffectLosesNoStepAndSticksNoRun(t *testing.T) {
	if *withoutKeys {
		buildWithoutStepKeys(t)
	} else {
		t.Parallel()
	}
	if ranAsRoot(t) {
		return
	}
	var all sync.WaitGroup
	defer all.Wait()
	for c := range min(*clusters, *faultCount) {
		// They mostly wait, so all run at once, whatever -parallel says.
		all.Go(func() {
			t.Run(fmt.Sprint("cluster ", c), func(t *testing.T) {
				a := newArena(t)
				for seed := *firstSeed + c; seed < *firstSeed+*faultCount; seed += *clusters {
					fault := faults[seed%len(faults)]
					t.Logf("seed %d: %s", seed, fault.name)
					x := a.begin(seed)
					t.Cleanup(func() {
						if t.Failed() && a.current == x {
							t.Log(x.log.stdout.String(), a.serving.stderr.String())
						}
					})
					fault.strike(x)
					require.Equal(t, a.calm, x.finish(), "no step is lost or repeated")
					t.Logf("seed %d passed; work went on after %.1f s: %s", seed, x.pause().Seconds(), fault.name)
				}
			})
		})
	}
}

// buildWithoutStepKeys replaces the binary by one that files every execution under a key of its own.
func buildWithoutStepKeys(t *testing.T) {
	path, err := filepath.Abs("../internal/runs/store/steps.go")
	require.NoError(t, err)
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	const lookup = "\tstored, err := r.Step(key)\n"
	require.Contains(t, string(source), lookup)
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "steps.go"), filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(changed, []byte(strings.Replace(string(source), lookup, "\tkey = string(RefOf(random(16)))\n"+lookup, 1)), 0o600))
	require.NoError(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, path, changed), 0o600))
	binary = filepath.Join(dir, "hydra")
	out, err := exec.Command("go", "build", "-overlay", overlay, "-o", binary, "../cmd/hydra").CombinedOutput()
	require.NoError(t, err, string(out))
}
