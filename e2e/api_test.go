package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs"
	"hydranet/internal/ui/api"
)

type keyed = map[string]string

func TestTheAPIStartsReadsAndForksARunAsDescribed(t *testing.T) {
	u := newUser(t, demo.Example, steerable)
	c := u.ServeAPI().As("--role", "operator")
	require.Empty(t, ask[[]runs.Summary](c, "listRuns", nil))
	run := ask[api.Started](c, "startRun", api.NewRun{Repo: u.repo, Issue: "The receipt shows the wrong total\n\nBy three cents."}).Run

	events := c.Follow(run, 0)
	require.Equal(t, u.Events(), events)
	require.Equal(t, events[10:], c.Follow("last", 10))
	_, exported := c.Try("exportEvents", nil, run)
	require.Equal(t, u.OK("log", run, "--json"), exported)

	shown := ask[api.Run](c, "showRun", nil, run[:4])
	require.Equal(t, contract.Verified, shown.Verdict)
	require.Contains(t, shown.Issue, "By three cents.")
	require.Len(t, ask[[]runs.Summary](c, "listRuns", nil, "verdict=verified"), 1)
	require.Empty(t, ask[[]runs.Summary](c, "listRuns", nil, "state=running"))
	require.Equal(t, u.OK("diff", run), ask[runs.Diff](c, "showDiff", nil, run).Patch)
	require.Equal(t, []string{"shop/receipt.py", "shop/units.py"}, ask[runs.Diff](c, "showDiff", nil, run, "from=1", "at=2").Files)

	long := events[slices.IndexFunc(events, func(e contract.Event) bool { return e.Detail.Ref != "" && e.Tool == contract.Retrieve })]
	require.Contains(t, ask[api.LongText](c, "showText", nil, run, string(long.Detail.Ref)).Text, "render_receipt")
	call := events[slices.IndexFunc(events, func(e contract.Event) bool { return e.Call != nil })].Call
	require.Contains(t, prompt(model.Request{Messages: ask[[]model.Message](c, "showConversation", nil, run, string(call.Conversation))}), "By three cents.")
	require.NotNil(t, ask[[]contract.Node](c, "listNodes", nil))
	require.Equal(t, api.Operator, ask[api.Session](c, "openSession", nil).Role)

	fork := ask[api.Started](c, "forkRun", api.NewFork{At: "base", Instruction: unitHint}, run).Run
	c.Follow(fork, 0)
	forked := ask[api.Run](c, "showRun", nil, fork)
	require.Equal(t, []any{contract.Verified, 0, run + "@" + shown.Start}, []any{forked.Verdict, forked.Firings, forked.ForkOf})

	c.Refused(404, `there is no run "zz"`, "showRun", nil, "zz")
	c.Refused(404, "names no checkpoint", "showDiff", nil, run, "at="+strings.Repeat("f", 40))
	c.Refused(404, "holds nothing", "showText", nil, run, "..%2Frun.json")
	c.Refused(400, "there is no verdict", "listRuns", nil, "verdict=good")
	c.Refused(400, "after cannot be", "exportEvents", nil, run, "after=-1")
	c.Refused(426, "is a WebSocket", "streamEvents", nil, run)
	c.Refused(400, `unknown field "isue"`, "startRun", keyed{"isue": "x"})
	c.Refused(400, "no absolute path", "startRun", api.NewRun{Repo: ".", Issue: "x"})
	untested := newSerialUser(t, "median", noModel)
	untested.Commit(map[string]string{"hydra.config.json": "{}"})
	c.Refused(422, "the issue is missing", "startRun", api.NewRun{Repo: untested.repo, Issue: " "})
	c.Refused(400, `heads cannot be "0"`, "startRun", api.NewRun{Repo: u.repo, Issue: "x", Settings: keyed{"heads": "0"}})
	c.Refused(403, "only an admin may set secret", "startRun", api.NewRun{Repo: u.repo, Issue: "x", Settings: keyed{"secret": "OPENAI_API_KEY"}})
	c.Refused(400, "keeps its parent's test", "forkRun", api.NewFork{At: "base", Settings: keyed{"test": "true"}}, run)
	c.Refused(400, "there is no signal", "signalRun", api.NewSignal{Signal: "stop"}, run)
	c.Refused(409, "the run has ended", "signalRun", api.NewSignal{Signal: "pause"}, run)
	c.Refused(400, "put each value in quotes", "startRun", object{"repo": u.repo, "issue": "x", "settings": object{"heads": 2}})
	require.Len(t, ask[[]runs.Summary](c, "listRuns", nil), 2)

	u.env = append(u.env, "SHOP_KEY=made-up-for-this-test")
	c.Refused(403, "was given a secret", "forkRun", api.NewFork{At: "base"}, u.Fix("--secret", "SHOP_KEY", "--max-steps", "1").Run)
}

func TestTheAPIVerifiesAPatchAndHandsItBackByteForByte(t *testing.T) {
	u := newGuest(t, "median", nil)
	u.env = append(u.env, "SHOP_KEY=made-up-for-this-test")
	c := u.ServeAPI().As("--role", "operator")
	patch := []byte("--- /dev/null\n+++ b/latin1.txt\n@@ -0,0 +1 @@\n+caf\xe9\n")
	c.Refused(400, "named more than once", "verifyChange", api.NewVerification{Repo: u.repo, Head: "HEAD", Patch: &patch})
	c.Refused(400, "model has no effect", "verifyChange", api.NewVerification{Repo: u.repo, Patch: &patch, Settings: keyed{"model": "ollama/other"}})
	c.Refused(403, "only an admin may set setup", "verifyChange", api.NewVerification{Repo: u.repo, Patch: &patch, Settings: keyed{"setup": "true"}})
	c.Refused(422, "nothing to verify", "verifyChange", api.NewVerification{Repo: u.repo})

	require.NoError(t, os.WriteFile(filepath.Join(u.home, "hydra.config.json"), []byte(`{"secret": ["SHOP_KEY"]}`), 0o600))
	started := ask[api.Started](c, "verifyChange", api.NewVerification{Repo: u.repo, Patch: &patch})
	require.Empty(t, c.Follow(started.Run, 0)[0].Settings.Secrets, "what an operator starts gets no secret")
	require.NotEmpty(t, ask[api.Run](c, "showRun", nil, started.Run).Doubts)
	_, exported := c.Try("exportPatch", nil, started.Run)
	require.Contains(t, exported, "+caf\xe9\n")
}

func TestEveryRouteChecksTheTokenTheRoleTheOriginAndTheHost(t *testing.T) {
	u := newGuest(t, demo.Example, steerable)
	admin := u.ServeAPI()
	run := ask[api.Started](admin, "startRun", api.NewRun{Repo: u.repo, Issue: dawdle + unitHint, Settings: keyed{"approve": "final"}}).Run
	u.Until("the run waits", func() bool { return ask[api.Run](admin, "showRun", nil, run).State == contract.Awaiting })

	viewer, brief, nobody, stranger, ticket := admin.As("--role", "viewer"), admin.As("--role", "admin", "--expires", "1s"), admin, admin, admin
	nobody.token = ""
	stranger.token = strings.TrimSpace(newSerialUser(t, demo.Example, steerable).OK("dashboard-token", "--role", "admin"))
	_, ticket.token, _ = strings.Cut(strings.TrimSpace(u.OK("dashboard", "--no-open")), "#token=")
	u.Until("the token expires", func() bool { status, _ := brief.Try("listNodes", nil); return status != http.StatusOK })

	admin.Switch(true)
	approve := api.NewSignal{Signal: contract.SignalApprove}
	for name, op := range admin.operations {
		arguments := slices.Repeat([]string{run}, strings.Count(op.path, "{"))
		nobody.Refused(401, "no token", name, approve, arguments...)
		nobody.With("Cookie", "token="+admin.token).Refused(401, "no token", name, approve, append(arguments, "token="+admin.token)...)
		brief.Refused(401, "has expired", name, approve, arguments...)
		stranger.Refused(401, "not one of this server's", name, approve, arguments...)
		admin.With("Origin", "http://127.0.0.1:1").Refused(403, "may not call this server", name, approve, arguments...)
		admin.With("Host", "rebound.example").Refused(403, "does not answer to the name", name, approve, arguments...)
		if name == "openSession" {
			continue
		}
		ticket.Refused(401, "only for signing in", name, approve, arguments...)
		if op.method != "get" || op.Role != api.Viewer {
			viewer.Refused(403, "the role viewer may not", name, approve, arguments...)
		}
	}
	require.Equal(t, contract.Awaiting, ask[api.Run](viewer, "showRun", nil, run).State)
	require.Empty(t, ask[[]api.BatchSummary](viewer, "listBatches", nil))
	viewer.Refused(404, "there is no batch", "showBatch", nil, run)
	require.Empty(t, u.Events(contract.HumanInput))
	require.Equal(t, api.Admin, ask[api.Session](ticket, "openSession", nil).Role)
	ticket.Refused(401, "used already", "openSession", nil)

	page, err := http.Get(admin.url + "/runs/" + run)
	require.NoError(t, err)
	defer page.Body.Close()
	html, err := io.ReadAll(page.Body)
	require.NoError(t, err)
	require.NotContains(t, string(html), run)
	require.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")

	stream := viewer.Stream(run, 0)
	u.OK("dashboard-token", "--revoke-all")
	admin.Refused(401, "revoked", "listRuns", nil)
	u.Until("the stream ends", func() bool { _, _, err = stream.Read(t.Context()); return err != nil })
	require.Equal(t, websocket.StatusPolicyViolation, websocket.CloseStatus(err))
}

func TestTheServerSteersAndTakesOverARunWhoseWorkerIsGone(t *testing.T) {
	u := newGuest(t, demo.Example, steerable)
	fix := u.Start("fix", "--repo", u.repo, "--issue", dawdle, "--reaper=false", "--max-steps", "100000")
	u.Until("the model is called", func() bool { return len(u.server.Requests()) > 1 })
	fix.Kill()
	c := u.ServeAPI().As("--role", "operator", "--name", "on call")
	require.Equal(t, contract.Interrupted, ask[api.Run](c, "showRun", nil, "last").State)

	calls := len(u.server.Requests())
	require.Equal(t, contract.Interrupted, ask[contract.Status](c, "signalRun", api.NewSignal{Signal: "override", Text: unitHint}, "last").State)
	c.Refused(409, "not waiting for approval", "signalRun", api.NewSignal{Signal: "approve"}, "last")
	require.Len(t, u.server.Requests(), calls)

	ask[contract.Status](c, "signalRun", api.NewSignal{Signal: "resume"}, "last")
	c.Follow("last", 0)
	shown := ask[api.Run](c, "showRun", nil, "last")
	require.Equal(t, contract.Verified, shown.Verdict)
	require.Equal(t, "on call", shown.Inputs[0].Sender)
}

func TestAClientThatReadsNothingHoldsUpNeitherAnotherNorARun(t *testing.T) {
	u := newGuest(t, demo.Example, steerable)
	long := u.LongRun()
	c := u.ServeAPI()
	// The long run is far more than a socket's buffers hold.
	stalled := c.Stream(long, 0)
	require.Len(t, c.Follow(long, 0), longRun)

	run := ask[api.Started](c, "startRun", api.NewRun{Repo: u.repo, Issue: dawdle + unitHint}).Run
	c.Stream(run, 0)
	events := c.Follow(run, 0)
	require.Equal(t, contract.Verified, events[len(events)-1].Outcome.Verdict)

	_, data, err := stalled.Read(t.Context())
	require.NoError(t, err)
	var frame api.Frame
	require.NoError(t, json.Unmarshal(data, &frame))
	require.Equal(t, 1, frame.Events[0].Seq)
}
