package inspection

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func options(t *testing.T, backend string) Options {
	o := Options{Dir: t.TempDir(), Home: rand.Text(), Backend: backend}
	if backend == sandbox.BackendDocker {
		o.Image = sandboxtest.Image
	}
	return o
}

func with(r Report, status Status) []string {
	var names []string
	for _, check := range r.Checks {
		if check.Status == status {
			names = append(names, check.Name)
		}
	}
	return names
}

func TestASoundSandboxPassesAndLeavesNothing(t *testing.T) {
	for backend, untested := range map[string][]string{
		sandbox.BackendDocker:     {"spend.model_cost"},
		sandbox.BackendBubblewrap: {"identity.digest", "spend.model_cost"},
	} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			o := options(t, backend)
			report := Run(t.Context(), o)
			require.True(t, report.Passed, report.Markdown())
			require.Empty(t, report.Problem())
			require.Equal(t, untested, with(report, NotTested))
			require.GreaterOrEqual(t, len(report.Cleanup), 7)
			for _, target := range report.Cleanup {
				require.Contains(t, report.Markdown(), "| "+target.ID+" | "+target.Action+" | removed |")
			}
			require.Empty(t, sandbox.List(t.Context(), o.Home))
			left, _ := os.ReadDir(o.Dir)
			require.Empty(t, left)

			encoded, err := json.Marshal(report)
			require.NoError(t, err)
			var again Report
			require.NoError(t, json.Unmarshal(encoded, &again))
			require.Equal(t, report.Markdown(), again.Markdown())
		})
	}
}

// weakened starts real sandboxes from a spec that has been tampered with.
type weakened struct {
	sandbox.Backend
	tamper func(*sandbox.Spec)
}

func (w weakened) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	w.tamper(&spec)
	box, err := w.Backend.Start(ctx, spec)
	return lenient{box}, err
}

// lenient ignores a short time limit.
type lenient struct{ sandbox.Sandbox }

func (l lenient) Exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	command.Timeout = 0
	return l.Sandbox.Exec(ctx, command)
}

// onTheHostsNetwork puts a proxy in front of the Docker engine that gives every container the host's network.
func onTheHostsNetwork(t *testing.T) {
	docker, err := sandbox.NewDocker(t.Context())
	require.NoError(t, err)
	defer docker.Close()
	engine, err := url.Parse(docker.Host())
	require.NoError(t, err)
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		_ = http.Serve(listener, &httputil.ReverseProxy{
			Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", engine.Path) }},
			Rewrite: func(r *httputil.ProxyRequest) {
				if r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker"; strings.HasSuffix(r.In.URL.Path, "/containers/create") {
					body, _ := io.ReadAll(r.In.Body)
					r.Out.Body = io.NopCloser(strings.NewReader(strings.Replace(string(body), `"NetworkMode":"none"`, `"NetworkMode":"host"`, 1)))
				}
			},
		})
	}()
	t.Setenv("DOCKER_HOST", "unix://"+socket)
}

func TestAWeakenedSandboxFailsEachCheckThatItShould(t *testing.T) {
	t.Setenv("HYDRA_PLANTED", "a-planted-value")
	onTheHostsNetwork(t)
	o := options(t, sandbox.BackendDocker)
	shared := sandboxtest.Folder(t, nil)
	in := newInspection(o)
	in.patience = 5 * time.Second
	require.True(t, in.connect(t.Context()))
	in.backend = weakened{in.backend, func(spec *sandbox.Spec) {
		spec.Limits, spec.Image = sandbox.Limits{CPUs: 2}, sandboxtest.BaseImage("python")
		spec.Env = []string{"HYDRA_PLANTED=a-planted-value"}
		spec.Mounts = []sandbox.Mount{{Source: shared, Target: "/mnt", Writable: true}}
		if name := filepath.Base(spec.Dir); name == "first" || name == "second" {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: shared, Target: "/dev/shm", Writable: true})
		}
	}}
	in.examine(t.Context())
	report := in.conclude(t.Context())

	require.False(t, report.Passed)
	require.Subset(t, with(report, Failed), []string{
		"identity.digest", "network.startup", "network.workload", "isolation.system", "isolation.host", "isolation.neighbours",
		"limits.memory", "limits.processes", "limits.scratch", "limits.disk", "limits.cpu", "lifecycle.time_to_live", "spend.hard_stop",
	}, report.Markdown())
	require.Contains(t, report.Markdown(), "reached the inspection's listener at 127.0.0.1:")
	require.NotContains(t, report.Markdown(), "a-planted-value")
	require.Contains(t, with(report, Passed), "cleanup.nothing_left")
}

func TestWhatCannotBeTestedIsNoPass(t *testing.T) {
	o := options(t, sandbox.BackendDocker)
	o.Image = "hydranet-test/absent:latest"
	report := Run(t.Context(), o)
	require.False(t, report.Passed)
	require.Contains(t, report.Problem(), "preflight.daemon failed: the engine does not hold the image")
	require.Contains(t, with(report, NotTested), "network.workload")

	o = options(t, sandbox.BackendBubblewrap)
	o.Budget = 500 * time.Millisecond
	report = Run(t.Context(), o)
	require.False(t, report.Passed)
	require.Contains(t, report.Markdown(), "stopped at its budget")
	require.Empty(t, sandbox.List(t.Context(), o.Home))
}

func TestSpendIsReconciledWithEachBudget(t *testing.T) {
	budget := contract.Budget{Cost: 1, Tokens: 1000, Time: time.Minute}
	for name, c := range map[string]struct {
		call   contract.Call
		spent  contract.Spend
		failed []string
	}{
		"within":          {contract.Call{Cost: 0.5, Tokens: 10}, contract.Spend{Cost: 0.5, Tokens: 10}, nil},
		"a call left out": {contract.Call{Cost: 0.5, Tokens: 10}, contract.Spend{Cost: 0.2, Tokens: 10}, []string{"spend.model_cost"}},
		"over the cost":   {contract.Call{Cost: 1.5, Tokens: 10}, contract.Spend{Cost: 1.5, Tokens: 10}, []string{"spend.model_cost"}},
		"over the tokens": {contract.Call{Tokens: 1001}, contract.Spend{Tokens: 1001}, []string{"spend.model_cost"}},
		"over the time":   {contract.Call{}, contract.Spend{Time: time.Hour}, []string{"spend.sandbox_time"}},
	} {
		ledger := Ledger{Run: "r", Budget: budget}
		ledger.Add(contract.Event{Call: &c.call, Spent: c.spent})
		in := newInspection(Options{Runs: []Ledger{ledger}})
		in.reconcile()
		require.Equal(t, c.failed, with(in.report, Failed), name)
	}
}
