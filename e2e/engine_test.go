package e2e

import (
	"encoding/json"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
)

// sharedHome holds the engine of the stories that are not about an engine.
var sharedHome string

var sharedEngine = sync.OnceValues(func() (variables map[string]string, err error) {
	cmd := exec.Command(binary, "cluster", "env", "--json", "--keep", "2h")
	cmd.Env = []string{"HYDRA_HOME=" + sharedHome}
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &variables)
	}
	return variables, err
})

func stopSharedEngine() {
	if endpoint, running := engine.FilesIn(sharedHome).Running(); running {
		_ = syscall.Kill(endpoint.PID, syscall.SIGKILL)
	}
}

// newGuest is newUser on the shared engine. A story that kills an engine, searches its files, or has a cluster's task
// queues to itself needs one of its own.
func newGuest(t *testing.T, example string, script func(model.Request) modeltest.Response) *user {
	u := newUser(t, example, script)
	v, err := sharedEngine()
	require.NoError(t, err)
	u.guest, u.env = true, append(u.env,
		"HYDRA_TEMPORAL_ADDRESS="+v["TEMPORAL_ADDRESS"], "HYDRA_TEMPORAL_NAMESPACE="+v["TEMPORAL_NAMESPACE"],
		"HYDRA_TEMPORAL_TLS_SERVER_NAME="+v["TEMPORAL_TLS_SERVER_NAME"], "HYDRA_TEMPORAL_TLS_CA="+v["TEMPORAL_TLS_SERVER_CA_CERT_PATH"],
		"HYDRA_TEMPORAL_TLS_CERT="+v["TEMPORAL_TLS_CLIENT_CERT_PATH"], "HYDRA_TEMPORAL_TLS_KEY="+v["TEMPORAL_TLS_CLIENT_KEY_PATH"])
	return u
}
