package e2e

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/runs/engine"
	"hydranet/internal/sandbox/sandboxtest"
)

// temporal runs Temporal's own CLI as docs/operations.md describes.
func (u *user) temporal(args ...string) string {
	u.Helper()
	cmd := exec.Command("sh", append([]string{"-c", `eval "$("$0" cluster env)" && exec "$@"`, binary, sandboxtest.Tool(u, "bin/temporal")}, args...)...)
	cmd.Env = u.env
	out, err := cmd.CombinedOutput()
	require.NoError(u, err, "%v: %s", args, out)
	return string(out)
}

func TestTemporalsOwnCLIListsShowsQueriesAndSignalsARun(t *testing.T) {
	u := newUser(t, "median", wanders)
	fix := u.StartFix(endless...)
	fix.Sees("exit code 0")
	id := "--workflow-id=hydra-" + u.Hydra("show", "last", "--json").Run
	signal := func(name string, input ...string) {
		u.temporal(append([]string{"workflow", "signal", id, "--name", name}, input...)...)
	}

	signal("pause")
	require.Contains(t, u.temporal("workflow", "query", id, "--name", "status"), `"state":"paused"`)
	signal("override", "--input", `[1, 2]`)
	signal("approve", "--input", `{"commit": "0123456789"}`)
	signal("no-such-signal", "--input", `{}`)
	signal("override", "--input", fmt.Sprintf(`{"id": "1", "sender": "ops", "text": %q, "signature": "AAAA"}`, hint))
	signal("resume")
	u.Is(fix.Wait(), contract.Verified)

	var applied []bool
	for _, e := range u.Events(contract.HumanInput) {
		applied = append(applied, e.Input.Applied)
		require.False(t, e.Input.Authenticated)
	}
	require.Equal(t, []bool{true, false, false, true, true}, applied)
	query := fmt.Sprintf("HydraVerdict='verified' AND HydraState='complete' AND HydraFirings=0 AND HydraModel='ollama/scripted' AND HydraRepo='%s'", u.repo)
	u.Until("the run is listed", func() bool { return strings.Contains(u.temporal("workflow", "list", "--query", query), "hydra-") })
	require.NotContains(t, u.temporal("workflow", "list", "--query", "HydraVerdict='failed'"), "hydra-")
	require.Contains(t, u.temporal("workflow", "show", id, "--output", "json"), `"name": "Verify"`)

	u.OK("gc", "--older-than", "0s")
	u.Until("its history is gone", func() bool { return !strings.Contains(u.temporal("workflow", "list"), "hydra-") })
}

func TestCancellingInTemporalCleansUp(t *testing.T) {
	u := newUser(t, "median", replies(bash("touch started; sleep 3600")))
	fix := u.StartFix()
	u.DuringCommand("started")
	u.temporal("workflow", "cancel", "--workflow-id=hydra-"+u.Hydra("show", "last", "--json").Run)
	r := fix.Wait()
	u.Is(r, contract.Failed)
	require.Equal(t, contract.EndedAborted, r.Ending)
	u.Record("cancelled")
	require.Equal(t, contract.RunComplete, slices.MaxFunc(u.Events(), func(a, b contract.Event) int { return a.Seq - b.Seq }).Type)
	u.LeftNothing()
}

func TestARunWorksOnAnExistingClusterAndOutlivesItsRetention(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	address := deadAddress(t)
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command(sandboxtest.Tool(t, "bin/temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port)
	server.Env = u.env
	require.NoError(t, server.Start())
	stop := func() { _ = server.Process.Kill(); _ = server.Wait() }
	t.Cleanup(stop)
	u.env = append(u.env, "HYDRA_TEMPORAL_ADDRESS="+address)
	u.Until("the cluster answers", func() bool { return u.Hydra("doctor").Code == 0 })

	fix := u.StartFix("--approve", "final", "--history-limit", "40")
	fix.Sees("waiting")
	fix.Kill()
	u.env = append(u.env, "HYDRA_TEMPORAL_ADDRESS=")
	require.Contains(t, u.Resume().Stderr, "is in "+address)
	u.env = u.env[:len(u.env)-1]
	u.OK("approve", "last")

	stop()
	require.Equal(t, contract.Verified, u.Hydra("show", "last", "--json").Verdict)
	require.Len(t, u.Events(contract.RunComplete), 1)
	require.NoDirExists(t, engine.FilesIn(u.home).Dir)
}

func TestEveryPortOfTheEngineIsOnLoopbackAndNeedsItsCertificate(t *testing.T) {
	u := newUser(t, "median", replies())
	var variables map[string]string
	require.NoError(t, json.Unmarshal([]byte(u.OK("cluster", "env", "--json")), &variables))
	files := engine.FilesIn(u.home)
	endpoint, _ := files.Running()
	client, err := tls.LoadX509KeyPair(variables["TEMPORAL_TLS_CLIENT_CERT_PATH"], variables["TEMPORAL_TLS_CLIENT_KEY_PATH"])
	require.NoError(t, err)
	admits := func(address string, certificates ...tls.Certificate) bool {
		conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}, Certificates: certificates})
		if err != nil {
			return false
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, err = conn.Read(make([]byte, 1))
		return err == nil
	}
	addresses := listening(t, endpoint.PID)
	require.Contains(t, addresses, endpoint.Address)
	require.Greater(t, len(addresses), 1)
	for _, address := range addresses {
		require.False(t, admits(address), address)
		require.Equal(t, address == endpoint.Address, admits(address, client), address)
	}
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", endpoint.PID))
	require.NoError(t, err)
	require.NotContains(t, string(environment), "API_KEY")

	u.OK("cluster", "env", "--keep", "0s")
	u.Until("the engine exits by itself", func() bool { _, running := files.Running(); return !running })
}

// listening returns the TCP addresses that a process listens on, and fails unless all are on 127.0.0.1.
func listening(t *testing.T, pid int) []string {
	sockets, err := exec.Command("ls", "-l", fmt.Sprintf("/proc/%d/fd", pid)).Output()
	require.NoError(t, err)
	table, err := exec.Command("sh", "-c", "cat /proc/net/tcp*").Output()
	require.NoError(t, err)
	var addresses []string
	for _, row := range regexp.MustCompile(`(?m)^ *\d+: (\w+):(\w+) \S+ 0A(?: +\S+){5} +(\d+)`).FindAllStringSubmatch(string(table), -1) {
		if strings.Contains(string(sockets), "socket:["+row[3]+"]") {
			require.Equal(t, "0100007F", row[1])
			var port int
			_, _ = fmt.Sscanf(row[2], "%X", &port)
			addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
		}
	}
	return addresses
}
