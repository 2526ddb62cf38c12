package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"google.golang.org/protobuf/proto"

	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

var playwright = flag.String("playwright", "--project=tests", "the arguments of `playwright test`; the other projects are measure, pictures and recording")

const (
	dawdle   = "The total is wrong. Take your time."
	unitHint = "the fault is in to_minor"
	longRun  = 50_000
)

// steerable is a scripted model that does only what a person tells it. Left alone, it dawdles over
// one issue for ever, and falls for the symptom of any other.
func steerable(req model.Request) modeltest.Response {
	const cut, rounded = "    return int(float(major) * 100)", "    return round(float(major) * 100)"
	heard := func(text string) bool { return strings.Contains(prompt(req), text) }
	switch gate := gateOrder.FindStringSubmatch(prompt(req)); {
	case gate != nil && turn(req) == 0:
		waitAtGate(gate[1])
		return say("Hypothesis: a file is missing\n\n" + bash("echo 'LIMIT = 1' > shop/forbidden.py"))
	case heard("Leave it as it is"):
		return say("NOT A BUG: prices are cut off on purpose.")
	case heard("Stop at once"):
		return say("CANNOT FIX: the rates are in another repository.")
	case heard("Print it too") && turn(req) == 0:
		return say("Hypothesis: to_minor cuts off a float\n\n" + edit("shop/units.py", cut, "    if not major: print('DEBUG')\n"+rounded))
	case heard("Print it too"):
		return say("Done.")
	case heard("Guard the input") && turn(req) == 0:
		return say("Hypothesis: to_minor cuts off a float\n\n" + edit("shop/units.py", cut, "    if major is None:\n        return 0\n"+rounded))
	case heard("Guard the input") && turn(req) == 1:
		return say(bash("cp shop/units.py shop/units.py.bak"))
	case heard("Guard the input"):
		return say("Cause: `int` cuts a float off.\nChange: It rounds instead.\nCaveats: <b>Refunds</b> were not tried.")
	case heard(unitHint) && !heard("=======\n"+rounded):
		return say("Hypothesis: to_minor cuts off a float\n\n" + edit("shop/units.py", cut, rounded))
	case heard("say why in a comment") && !heard("floats are inexact"):
		return say(edit("shop/units.py", rounded, rounded+"  # floats are inexact"))
	case heard(unitHint):
		return say("Done.")
	case heard(dawdle):
		return say("Hypothesis: <b>dawdling</b> helps\n\n" + bash(fmt.Sprint("sleep 0.2; echo ", turn(req))))
	default:
		return fallsForTheSymptom(req)
	}
}

// gateOrder in an issue lets a test act while the model's first reply is on its way.
var gateOrder = regexp.MustCompile(`Think while (\S+) is there`)

// waitAtGate makes a file, and waits until the test has removed it.
func waitAtGate(file string) {
	err := os.WriteFile(file, nil, 0o600)
	for deadline := time.Now().Add(patience); err == nil && time.Now().Before(deadline); _, err = os.Stat(file) {
		time.Sleep(10 * time.Millisecond)
	}
}

// TestTheWarRoomInChromium sets the stage for web/tests, where Playwright drives the page that the binary embeds.
func TestTheWarRoomInChromium(t *testing.T) {
	u := newUser(t, demo.Example, steerable)
	finished := u.Fix("--model", demo.Model)
	u.Is(finished, contract.Verified)
	spareHomes := map[string]string{}
	for _, name := range []string{"empty", "demo", "coordinator", "node"} {
		spareHomes[name] = newSerialUser(t, demo.Example, steerable).home
	}
	u.Browse(map[string]any{"spareHomes": spareHomes, "finished": finished.Run, "long": u.LongRun()}, strings.Fields(*playwright)...)
}

// TestBatchesInChromium lends web/tests/batches.ts a model and a repository, from which it makes its own batches.
func TestBatchesInChromium(t *testing.T) {
	u := newUser(t, "median", asTheIssueSays)
	u.Write(map[string]string{"agent.sh": medianAgent})
	u.Browse(map[string]any{}, "--project=batches", "--output="+t.TempDir())
}

// Browse runs Playwright, on a stage to which it adds the binary and this user's variables and repository.
func (u *user) Browse(stage map[string]any, arguments ...string) {
	env := map[string]string{}
	for _, pair := range u.env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	stage["binary"], stage["env"], stage["repo"] = binary, env, u.repo
	if strings.Contains(*playwright, "pictures") {
		stage["pictures"] = "test-results"
	}
	encoded, err := json.Marshal(stage)
	require.NoError(u, err)
	cmd := exec.Command("node_modules/.bin/playwright", append([]string{"test"}, arguments...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "../web", append(os.Environ(), "HYDRA_TEST_STAGE="+string(encoded)), os.Stdout, os.Stderr
	require.NoError(u, cmd.Run(), "Playwright's report is above; `make setup` installs it and Chromium")
}

// LongRun makes a run of the demo, and replaces its archived history with a synthetic one: its
// second try over and over, then a lost node, then its real ending.
func (u *user) LongRun() string {
	run := u.Fix("--model", demo.Model).Run
	recorded := u.Events()
	var thoughts []int
	for i, e := range recorded {
		if e.Call != nil {
			thoughts = append(thoughts, i)
		}
	}
	try, ending := recorded[thoughts[1]:thoughts[2]], recorded[thoughts[2]:]
	events := slices.Clone(recorded[:thoughts[1]])
	for len(events) < longRun {
		events = append(events, try...)
	}
	lost := contract.Event{Type: contract.NodeLost, State: contract.Running, Node: "synthetic", Summary: "it missed its heartbeats"}
	events = slices.Concat(events[:longRun-len(ending)-1], []contract.Event{lost}, ending)

	history := &historypb.History{}
	for i, e := range events {
		e.Seq, e.Time = i+1, recorded[0].Time.Add(time.Duration(i)*50*time.Millisecond)
		data, err := json.Marshal(e)
		require.NoError(u, err)
		marker := &historypb.MarkerRecordedEventAttributes{Details: map[string]*commonpb.Payloads{"data": {Payloads: []*commonpb.Payload{{Data: data}}}}}
		history.Events = append(history.Events, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_MarkerRecordedEventAttributes{MarkerRecordedEventAttributes: marker}})
	}
	history.Events = append(history.Events, &historypb.HistoryEvent{EventType: enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED})
	data, err := proto.Marshal(history)
	require.NoError(u, err)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err = w.Write(data)
	require.NoError(u, err)
	require.NoError(u, w.Close())
	require.NoError(u, os.WriteFile(filepath.Join(u.home, "runs", run, "history", "000001.v1.pb.gz"), zipped.Bytes(), 0o600))
	return run
}
