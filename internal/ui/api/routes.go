package api

import (
	_ "embed"
	"net/http"
	"reflect"
	"slices"

	"hydranet/internal/contract"
)

//go:embed openapi.json
var description []byte

// routes is the whole API. openapi.json and the dashboard's types are generated from it, by `make web`.
func (s *server) routes() []route {
	after := parameter{"after", "Only events with a higher `seq`."}
	return append([]route{
		get("/api/runs", "listRuns", "List the runs, newest first", s.listRuns,
			parameter{"state", "Only runs in this state."}, parameter{"verdict", "Only runs that ended with this verdict."}),
		post("/api/runs", "startRun", "Start a run, with this server as its worker", Operator, s.startRun).creates(),
		post("/api/verifications", "verifyChange", "Start a run that gives the verdict on a change, with no model", Operator, s.verifyChange).creates(),
		get("/api/runs/{run}", "showRun", "Show a run: its issue and its post-mortem so far", s.showRun),
		post("/api/runs/{run}/signals", "signalRun", "Steer a run, and wait until it has heard", Operator, s.signalRun),
		post("/api/runs/{run}/forks", "forkRun", "Start a new run from a checkpoint", Operator, s.forkRun).creates(),
		{
			method: http.MethodGet, path: "/api/runs/{run}/events", name: "exportEvents", summary: "Export the events so far, one a line",
			role: Viewer, status: http.StatusOK, media: "application/jsonl", response: reflect.TypeFor[contract.Event](), serve: s.exportEvents,
			query: []parameter{after, {"full", "With `true`, long texts are in place instead of referred to."}},
		},
		{
			method: http.MethodGet, path: "/api/runs/{run}/stream", name: "streamEvents", summary: "Follow the events over a WebSocket, one Frame a message",
			role: Viewer, status: http.StatusSwitchingProtocols, media: jsonMedia, response: reflect.TypeFor[Frame](), serve: s.streamEvents,
			query: []parameter{after},
		},
		get("/api/runs/{run}/diff", "showDiff", "Show what a checkpoint changes", s.showDiff,
			parameter{"at", "A commit or an attempt's number. The default is the run's result, or its newest work."},
			parameter{"from", "The checkpoint to compare with. The default is the checkout that the run began with."}),
		{
			method: http.MethodGet, path: "/api/runs/{run}/patch", name: "exportPatch", summary: "Export the run's result, or its newest work, as `git apply` takes it",
			role: Viewer, status: http.StatusOK, media: patchMedia, serve: s.exportPatch,
		},
		get("/api/runs/{run}/texts/{ref}", "showText", "Read a long text that an event's `detail.ref` names", s.showText),
		get("/api/runs/{run}/conversations/{ref}", "showConversation", "Read the prompt and reply that an event's `call.conversation` names", s.showConversation),
		get("/api/agents", "listAgents", "List the names that the setting `agent` takes", listAgents),
		get("/api/batches", "listBatches", "List the batches, newest first, each against the one before", s.listBatches),
		get("/api/batches/{batch}", "showBatch", "Show a batch's report so far, with its tasks", s.showBatch),
		get("/api/nodes", "listNodes", "List the cluster's nodes, with their load", s.listNodes),
		get("/api/previews", "listPreviews", "List the previews that are switched on", s.listPreviews),
		get("/api/settings", "showSettings", "Show the server's settings", s.showSettings).needs(Admin),
		post("/api/settings", "changeSettings", "Change the server's settings, with effect on the next request", Admin, s.changeSettings).by(http.MethodPut),
		post("/api/session", "openSession", "Say what a token allows, and exchange a single-use one for a lasting one", Viewer, s.openSession).takesTickets(),
		{
			method: http.MethodGet, path: "/api/openapi.json", name: "describe", summary: "Read this description",
			role: Viewer, status: http.StatusOK, media: jsonMedia, serve: func(w http.ResponseWriter, _ *request) error {
				w.Header().Set("Content-Type", jsonMedia)
				_, _ = w.Write(description)
				return nil
			},
		},
		{
			method: http.MethodGet, path: "/metrics", name: "metrics", summary: "Read the metrics, in Prometheus's format",
			role: Viewer, status: http.StatusOK, media: "text/plain", serve: func(w http.ResponseWriter, r *request) error {
				s.metrics.ServeHTTP(w, r.Request)
				return nil
			},
		},
	}, s.sandboxRoutes()...)
}

// listNodes leaves app sandboxes out while their preview is off, since no route would then show what they are.
func (s *server) listNodes(*request) ([]contract.Node, error) {
	nodes, err := s.nodes()
	if !s.offersSandboxes() {
		for i, node := range nodes {
			nodes[i].Sandboxes = slices.DeleteFunc(node.Sandboxes, func(u contract.SandboxUsage) bool { return s.Runs.Home.Run(u.Run).IsApp() })
		}
	}
	return append([]contract.Node{}, nodes...), err
}
