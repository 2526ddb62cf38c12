package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
)

var (
	soakFor   = flag.Duration("soak", 0, "how long BenchmarkSoak works in all, with what -soak-dir has done already")
	soakDir   = flag.String("soak-dir", "", "the folder of BenchmarkSoak's homes and of its rounds.jsonl, from which it goes on")
	soakPause = flag.Duration("soak-pause", 0, "the rest between two of its rounds")
)

// soakRound is a line of rounds.jsonl.
type soakRound struct {
	Elapsed time.Duration      `json:"elapsed"`
	Fault   string             `json:"fault"`
	Work    string             `json:"work"`
	Runs    int                `json:"runs"`
	Levels  map[string]float64 `json:"levels"`
}

// soak is a cluster that stays up from round to round.
type soak struct {
	*team
	mu sync.Mutex
	// calls counts the model's calls by the tag in their issue.
	calls map[string]int
}

var soakTag = regexp.MustCompile(`soak-\d+-\w+`)

const soakCalls = 4

func (s *soak) reply(req model.Request) modeltest.Response {
	s.mu.Lock()
	s.calls[soakTag.FindString(prompt(req))]++
	s.mu.Unlock()
	entry := func(n int) string { return bash(fmt.Sprintf("echo %d >> ledger.txt; sleep 0.3", n)) }
	return replies(entry(1), entry(2), entry(3), fixMedian)(req)
}

// A soakFault strikes at a seeded moment of a round. Those that would reset what is measured come only in the first quarter.
var soakFaults = []struct {
	name   string
	early  bool
	strike func(*soak)
}{
	{"none", false, func(*soak) {}},
	{"kill a sandbox node", false, func(s *soak) { s.Named("two").running.Kill(); s.Named("two").Boot() }},
	{"kill the inference node", false, func(s *soak) { s.Named("mind").running.Kill(); s.Named("mind").Boot() }},
	{"freeze a sandbox node", false, func(s *soak) { s.Named("one").running.Freeze(6 * time.Second) }},
	{"freeze the coordinator", false, func(s *soak) { s.serving.Freeze(6 * time.Second) }},
	{"kill the coordinator", true, func(s *soak) { s.serving.Kill(); s.Serve() }},
	{"kill the engine", true, func(s *soak) { s.KillEngine() }},
}

func (p *process) Freeze(d time.Duration) {
	p.Signal(syscall.SIGSTOP)
	time.Sleep(d)
	p.Signal(syscall.SIGCONT)
}

// soakWork runs beside each round's fix on the cluster. It is started, and returns how to finish it and its runs by their tags.
var soakWork = map[string]func(s *soak, tag string) func() map[string]string{
	"a batch": func(s *soak, tag string) func() map[string]string {
		first, second := plainTask(tag+"first"), plainTask(tag+"second")
		worker := s.Start("batch", "--json", s.Tasks(first, second), "--fresh", "--reaper=false")
		return func() map[string]string {
			runs := map[string]string{}
			for _, task := range s.report(worker.Wait(), 0).Tasks {
				require.Equal(s, batch.Resolved, task.Status)
				runs[task.ID] = task.Run
			}
			return runs
		}
	},
	"an approval": func(s *soak, tag string) func() map[string]string {
		run := s.detached(tag, "--approve", "final")
		return func() map[string]string {
			s.Until("it asks", func() bool { return s.Hydra("show", run, "--json").State == contract.Awaiting })
			s.OK("approve", run)
			return map[string]string{tag: run}
		}
	},
	"a local run, killed": func(s *soak, tag string) func() map[string]string {
		local := *s.user
		local.env = slices.Concat(s.env, s.modelEnv)
		worker := local.Start("fix", "--json", "--local", "--reaper=false", "--repo", s.repo, "--issue", tag+": the median is wrong")
		worker.Sees("ledger.txt")
		return func() map[string]string {
			worker.Kill()
			run := regexp.MustCompile(`run: (\w+)`).FindStringSubmatch(worker.stderr.String())[1]
			s.Is(local.Hydra("resume", run, "--json"), contract.Verified)
			return map[string]string{tag: run}
		}
	},
}

func (s *soak) detached(tag string, flags ...string) string {
	r := s.Hydra(append([]string{"fix", "--json", "--detach", "--reaper=false", "--repo", s.repo, "--issue", tag + ": the median is wrong"}, flags...)...)
	require.Zero(s, r.Code, r.Stderr)
	return r.Run
}

// check waits for a run, and fails if anything of it is lost or doubled.
func (s *soak) check(tag, run string) {
	var last contract.Event
	for i, line := range strings.Split(strings.TrimSpace(s.OK("log", run, "--follow", "--json")), "\n") {
		require.NoError(s, json.Unmarshal([]byte(line), &last))
		require.Equal(s, i+1, last.Seq)
	}
	require.Equal(s, contract.Verified, last.Outcome.Verdict, "%s: %s", run, last.Outcome.Reason)
	branch := last.Outcome.Delivery.Branch
	require.Equal(s, "1\n2\n3", s.Git("show", branch+":ledger.txt"), run)
	s.Git("branch", "-D", branch)
	s.mu.Lock()
	defer s.mu.Unlock()
	require.Contains(s, []int{soakCalls, soakCalls + 1}, s.calls[tag], "%s: only a call in flight is made again", run)
	delete(s.calls, tag)
}

func (s *soak) round(seed int, early bool) soakRound {
	random := rand.New(rand.NewPCG(uint64(seed), 21))
	fault := soakFaults[random.IntN(len(soakFaults))]
	for fault.early && !early {
		fault = soakFaults[random.IntN(len(soakFaults))]
	}
	work := slices.Sorted(maps.Keys(soakWork))[random.IntN(len(soakWork))]
	s.Commit(map[string]string{"NOTES.md": fmt.Sprintln(time.Now())})
	tag := fmt.Sprintf("soak-%d-", seed)
	finish := soakWork[work](s, tag+"beside")
	run := s.detached(tag + "cluster")
	time.Sleep(time.Duration(random.IntN(4000)) * time.Millisecond)
	fault.strike(s)
	runs := finish()
	runs[tag+"cluster"] = run
	for tag, run := range runs {
		s.check(tag, run)
	}
	for _, m := range s.nodes {
		s.Until(m.name+" is ready, and clean", func() bool { return s.Node(m.name).State == contract.NodeReady && len(m.leftovers()) == 0 })
	}
	return soakRound{Fault: fault.name, Work: work, Runs: len(runs), Levels: s.levels()}
}

// levels are those of the processes that outlive every late fault, and of all the homes.
func (s *soak) levels() map[string]float64 {
	running, _ := engine.FilesIn(s.home).Running()
	used, _ := disk.Usage(*soakDir + "/homes")
	levels := map[string]float64{"MB-disk": float64(used) / (1 << 20)}
	for name, pid := range map[string]int{"server": s.serving.cmd.Process.Pid, "engine": running.PID, "node": s.Named("one").running.cmd.Process.Pid} {
		open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		levels["MB-"+name], levels["files-"+name] = megabytes(pid, "RssAnon"), float64(len(open))
	}
	return levels
}

func newSoak(b *testing.B) *soak {
	s := &soak{calls: map[string]int{}}
	u := newSerialUser(b, "median", s.reply)
	moveHome := func(u *user, name string) {
		u.home = filepath.Join(*soakDir, "homes", name)
		u.env = append(u.env, "HYDRA_HOME="+u.home, "HYDRA_KEEP_RUNS=10m")
	}
	moveHome(u, "coordinator")
	kept := filepath.Join(*soakDir, "repo")
	if _, err := os.Stat(kept); err != nil {
		mustRun(b, "cp", "-a", u.repo, kept)
	}
	u.repo = kept
	s.team = newTeam(u)
	machines := []*machine{s.Machine("mind", contract.RoleInference), s.Machine("one", contract.RoleSandbox), s.Machine("two", contract.RoleSandbox)}
	for _, m := range machines {
		moveHome(m.user, m.name)
	}
	s.Join(machines...)
	// The round that was under way when the soak was stopped is done again.
	var all []contract.Status
	require.NoError(b, json.Unmarshal([]byte(s.OK("runs", "--json")), &all))
	for _, run := range all {
		if run.State != contract.Complete {
			s.Hydra("abort", run.Run)
		}
	}
	return s
}

// BenchmarkSoak reports each level's median in the last quarter of the time, and that over its median in the quarter before.
func BenchmarkSoak(b *testing.B) {
	require.True(b, *soakFor > 0 && filepath.IsAbs(*soakDir), "give it a time and a folder: -soak 2h -soak-dir /var/tmp/soak")
	require.NoError(b, os.MkdirAll(*soakDir, 0o755))
	path := filepath.Join(*soakDir, "rounds.jsonl")
	recorded, _ := os.ReadFile(path)
	var rounds []soakRound
	var last soakRound
	for line := range strings.Lines(string(recorded)) {
		last = soakRound{}
		require.NoError(b, json.Unmarshal([]byte(line), &last))
		rounds = append(rounds, last)
	}
	s := newSoak(b)
	for began := time.Now().Add(-last.Elapsed); last.Elapsed < *soakFor; time.Sleep(*soakPause) {
		last = s.round(len(rounds), last.Elapsed < *soakFor/4)
		last.Elapsed = time.Since(began)
		line, _ := json.Marshal(last)
		rounds, recorded = append(rounds, last), append(append(recorded, line...), '\n')
		require.NoError(b, disk.Write(path, recorded))
	}

	runs, faults, quarters := 0, 0, map[string][4][]float64{}
	for _, round := range rounds {
		if runs += round.Runs; round.Fault != "none" {
			faults++
		}
		for name, level := range round.Levels {
			of, quarter := quarters[name], min(3, 4*round.Elapsed / *soakFor)
			of[quarter] = append(of[quarter], level)
			quarters[name] = of
		}
	}
	median := func(levels []float64) float64 { return slices.Sorted(slices.Values(levels))[len(levels)/2] }
	for name, of := range quarters {
		require.NotEmpty(b, of[2], "the time is too short for a round in each quarter")
		b.ReportMetric(median(of[3]), name)
		b.ReportMetric(median(of[3])/median(of[2]), name+"/before")
	}
	b.ReportMetric(float64(runs), "runs")
	b.ReportMetric(float64(faults), "faults")
	b.ReportMetric(0, "ns/op")
}
