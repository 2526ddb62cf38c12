package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval/store/storetest"
	"hydranet/internal/contract"
	"hydranet/internal/runs/engine"
	"hydranet/internal/sandbox/sandboxtest"
)

type composeService struct {
	Image       string
	Command     []string
	Environment map[string]string
	Networks    map[string]any
	Healthcheck *struct{ Test []string }
	Restart     string
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

func compose(t testing.TB, env ...string) (map[string]composeService, error) {
	cmd := exec.Command(sandboxtest.Tool(t, "bin/docker-compose"), "--env-file", os.DevNull, "config", "--format", "json")
	var complaint strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = "..", append(env, "HOME="+t.TempDir()), &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &complaint)
	}
	var file struct{ Services map[string]composeService }
	require.NoError(t, json.Unmarshal(out, &file))
	return file.Services, nil
}

func TestTheComposeFileIsValidPinnedOnLoopbackAndHasNoDefaultPassword(t *testing.T) {
	_, err := compose(t, "HYDRA_REPOSITORIES=/repos", "HYDRA_UI_PASSWORD=chosen-as-well")
	require.ErrorContains(t, err, "POSTGRES_PASSWORD")
	_, err = compose(t, "HYDRA_REPOSITORIES=/repos", "POSTGRES_PASSWORD=chosen")
	require.ErrorContains(t, err, "HYDRA_UI_PASSWORD")
	services, err := compose(t, "HYDRA_REPOSITORIES=/repos", "POSTGRES_PASSWORD=chosen", "HYDRA_UI_PASSWORD=chosen-as-well")
	require.NoError(t, err)
	require.Len(t, services, 9)
	for name, s := range services {
		require.Regexp(t, `:\d+\.\d+\.\d+|^hydranet/hydra:local$`, s.Image, name)
		require.Equal(t, s.Restart == "unless-stopped", s.Healthcheck != nil, "%s: whatever stays up has a health check", name)
		for _, port := range s.Ports {
			require.Equal(t, "127.0.0.1", port.HostIP, name)
		}
	}
	require.Empty(t, slices.Concat(services["temporal"].Ports, services["postgres"].Ports, services["temporal-ui"].Ports))
	for _, worker := range []string{"inference", "sandbox"} {
		require.NotContains(t, services[worker].Networks, "engine")
	}
}

func TestTheComposeFilesHistoryUINeedsItsPassword(t *testing.T) {
	u := newUser(t, "median", replies())
	services, err := compose(t, "HYDRA_REPOSITORIES=/repos", "POSTGRES_PASSWORD=chosen", "HYDRA_UI_PASSWORD=chosen-as-well")
	require.NoError(t, err)
	ui := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	defer ui.Close()
	login, address := services["temporal-ui-login"], deadAddress(t)
	require.Contains(t, u.Hydra(login.Command[1], address, ui.URL).Stderr, "HYDRA_UI_PASSWORD")
	u.env = append(u.env, "HYDRA_UI_PASSWORD="+login.Environment["HYDRA_UI_PASSWORD"])
	u.Start(login.Command[1], address, ui.URL)
	status := func(credentials string) int {
		response, err := http.Get("http://" + credentials + address + "/api/v1/namespaces")
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	u.Until("it listens", func() bool { return status("") != 0 })
	require.Equal(t, []int{401, 401, 204}, []int{status(""), status("hydra:guess@"), status("hydra:chosen-as-well@")})
}

// temporalTools builds Temporal's own server and its schema tool, and returns their folder.
var temporalTools = sync.OnceValues(func() (string, error) {
	tools := filepath.Join(filepath.Dir(sharedHome), "temporal") + "/"
	if out, err := exec.Command("go", "build", "-o", tools, "go.temporal.io/server/cmd/server", "go.temporal.io/server/cmd/tools/sql").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return tools, os.Rename(filepath.Join(tools, "sql"), filepath.Join(tools, "temporal-sql-tool"))
})

// UseSeparateTemporal gives the user the shape of docker-compose.yml without its images: Temporal's own server on
// Postgres, made ready by the file's script and given the file's variables.
func (u *user) UseSeparateTemporal() *storetest.Server {
	t := u.TB
	tools, err := temporalTools()
	require.NoError(t, err)
	postgres := storetest.Start(t)
	port := func(address string) string { _, number, _ := net.SplitHostPort(address); return number }
	database, frontend := port(newWire(t, postgres.Socket(), 0).address), deadAddress(t)
	services, err := compose(t, "HYDRA_REPOSITORIES=/repos", "POSTGRES_PASSWORD=chosen", "HYDRA_UI_PASSWORD=chosen-as-well")
	require.NoError(t, err)
	deploy, _ := filepath.Abs("../deploy/temporal")
	as := func(service string, line []string, changes ...string) *exec.Cmd {
		cmd := exec.Command(line[0], strings.Fields(strings.ReplaceAll(strings.Join(line[1:], " "), "/hydra/", "./"))...)
		cmd.Dir, cmd.Env = deploy, []string{"HOME=" + tools, "PATH=" + tools + ":" + sandboxtest.Tool(t, "bin") + ":" + os.Getenv("PATH")}
		for name, value := range services[service].Environment {
			cmd.Env = append(cmd.Env, name+"="+strings.ReplaceAll(value, "/hydra/", "./"))
		}
		cmd.Env = append(cmd.Env, changes...)
		return cmd
	}
	prepare := func(service string, changes ...string) {
		for range 2 { // each `docker compose up` runs it again
			out, err := as(service, services[service].Command, changes...).CombinedOutput()
			require.NoError(t, err, string(out))
		}
	}
	prepare("temporal-schema", "SQL_HOST=127.0.0.1", "SQL_PORT="+database)
	changes := []string{"BIND_ON_IP=127.0.0.1", "POSTGRES_SEEDS=127.0.0.1", "DB_PORT=" + database, "FRONTEND_GRPC_PORT=" + port(frontend), "LOG_LEVEL=error"}
	for _, name := range strings.Fields("FRONTEND_HTTP FRONTEND_MEMBERSHIP HISTORY_GRPC HISTORY_MEMBERSHIP MATCHING_GRPC MATCHING_MEMBERSHIP WORKER_GRPC WORKER_MEMBERSHIP") {
		changes = append(changes, name+"_PORT="+lowPort(t))
	}
	server := as("temporal", []string{filepath.Join(tools, "server"), "--allow-no-auth", "start"}, changes...)
	var log syncBuffer
	server.Stdout, server.Stderr = &log, &log
	require.NoError(t, server.Start())
	u.separate = server.Process
	t.Cleanup(func() {
		if _, _ = server.Process.Kill(), server.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})
	u.Until("Temporal answers", func() bool {
		return as("", []string{sandboxtest.Tool(t, "bin/temporal"), "operator", "namespace", "list"}, "TEMPORAL_ADDRESS="+frontend).Run() == nil
	})
	prepare("temporal-namespace", "TEMPORAL_ADDRESS="+frontend)
	u.env = append(u.env, "HYDRA_TEMPORAL_ADDRESS="+frontend, "HYDRA_TEMPORAL_NAMESPACE=hydra")
	return postgres
}

func TestAClusterWorksOnASeparateTemporalServerWithPostgres(t *testing.T) {
	u := newUser(t, "receipt", fallsForTheSymptom)
	index := u.UseSeparateTemporal().Database(t)
	u.env = append(u.env, "HYDRA_DATABASE_URL="+index)
	c := newTeam(u)
	c.JoinThree()
	r := c.Fix()
	c.Is(r, contract.Verified)
	require.Equal(t, []int{2, 1}, []int{r.Attempts, r.Firings})
	require.Len(t, r.Nodes, 2)
	require.NoDirExists(t, engine.FilesIn(c.home).Dir)
	var tables int
	require.NoError(t, storetest.Exec(t, index, "SELECT count(*) FROM pg_stat_user_tables", &tables))
	require.Positive(t, tables)
	u.Until("the run is listed by its verdict", func() bool {
		return strings.Contains(c.temporal("workflow", "list", "--query", "HydraVerdict='verified'"), r.Run)
	})
}

func TestABackupOfTheCoordinatorIsRestoredAtANewAddressAndItsRunGoesOn(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(bash("echo 1 >> ledger.txt"), bash("echo 2 >> ledger.txt; "+waitsFor("second")), fixMedian)))
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
	require.Zero(t, c.Fix("--detach").Code)
	c.During("second.pyc")
	c.serving.Signal(syscall.SIGTERM)
	c.serving.Wait()
	c.Until("the engine has left", func() bool { _, running := engine.FilesIn(c.home).Running(); return !running })
	backup := filepath.Join(t.TempDir(), "backup.tar")
	mustRun(t, "tar", "-C", c.home, "--exclude", "./cache", "-cf", backup, ".")
	require.NoError(t, os.RemoveAll(c.home))

	require.NoError(t, os.Mkdir(c.home, 0o700))
	mustRun(t, "tar", "-C", c.home, "-xf", backup)
	c.Init("--listen", "127.0.0.1:"+lowPort(t))
	c.Serve()
	for _, m := range c.nodes {
		m.running.Kill()
		m.env, m.args = append(m.env, "HYDRA_JOIN_TOKEN="), []string{"join", "--role", string(m.role), "--host", c.address}
		m.Boot()
		m.running.Prints("joined as " + m.name)
	}
	c.During("second.pyc").Let("second")
	c.OK("log", "last", "--follow")
	require.Equal(t, "1\n2", c.Git("show", c.Hydra("show", "last", "--json").Branch+":ledger.txt"))
	require.Len(t, c.server.Requests(), 4)
}
