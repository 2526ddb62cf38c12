package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/coder/websocket"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/ui/api"
)

const openAPIFile = "../internal/ui/api/openapi.json"

// caller uses the API of a running `hydra serve`, and holds every answer against openapi.json.
type caller struct {
	*user
	url, token string
	header     http.Header
	operations map[string]operation
	schemas    *jsonschema.Compiler
}

type operation struct {
	method, path string
	ID           string   `json:"operationId"`
	Role         api.Role `json:"x-role"`
	Responses    map[string]struct{ Content map[string]json.RawMessage }
}

// ServeAPI starts a server, and returns an admin of it.
func (u *user) ServeAPI() caller {
	server := u.Start("serve", "--json")
	u.Until("the server is ready", func() bool { return strings.HasSuffix(server.stdout.String(), "\n") })
	var ready struct{ URL string }
	require.NoError(u, json.Unmarshal([]byte(server.stdout.String()), &ready))
	c := caller{user: u, url: ready.URL, operations: map[string]operation{}, schemas: jsonschema.NewCompiler()}
	data, err := os.ReadFile(openAPIFile)
	require.NoError(u, err)
	var described struct {
		Paths map[string]map[string]operation
	}
	require.NoError(u, json.Unmarshal(data, &described))
	for path, methods := range described.Paths {
		for method, op := range methods {
			op.method, op.path = method, path
			c.operations[op.ID] = op
		}
	}
	return c.As("--role", "admin")
}

// As is a caller with a token that is made with these flags.
func (c caller) As(flags ...string) caller {
	var made struct{ Token string }
	require.NoError(c, json.Unmarshal([]byte(c.OK(append([]string{"dashboard-token", "--json"}, flags...)...)), &made))
	c.token = made.Token
	return c
}

func (c caller) With(header, value string) caller {
	c.header = http.Header{header: {value}}
	return c
}

// address fills in an operation's path. An argument beyond its parameters is the query.
func (c caller) address(op operation, arguments []string) string {
	require.NotEmpty(c, op.path, "openapi.json has no such operation")
	parts := strings.Split(op.path, "/")
	for i, part := range parts {
		if strings.HasPrefix(part, "{") {
			parts[i], arguments = arguments[0], arguments[1:]
		}
	}
	return c.url + strings.Join(parts, "/") + "?" + strings.Join(arguments, "&")
}

// Try calls an operation, and returns its status and body.
func (c caller) Try(name string, body any, arguments ...string) (int, string) {
	c.Helper()
	op := c.operations[name]
	encoded, err := json.Marshal(body)
	require.NoError(c, err)
	request, err := http.NewRequestWithContext(c.Context(), strings.ToUpper(op.method), c.address(op, arguments), bytes.NewReader(encoded))
	require.NoError(c, err)
	for key, values := range c.header {
		request.Header[key] = values
	}
	if request.Host = c.header.Get("Host"); c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	require.NoError(c, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c, err)
	media, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	for line := range bytes.Lines(answer) {
		c.conforms(op, response.StatusCode, media, line)
	}
	return response.StatusCode, string(answer)
}

func (c caller) conforms(op operation, status int, media string, data []byte) {
	c.Helper()
	escape := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace
	pointer := "/components/responses/Refusal"
	if status < http.StatusBadRequest {
		content := op.Responses[strconv.Itoa(status)].Content
		require.Contains(c, content, media, "%s answered %d", op.ID, status)
		if string(content[media]) == "{}" {
			return
		}
		pointer = fmt.Sprintf("/paths/%s/%s/responses/%d", escape(op.path), op.method, status)
	}
	schema, err := c.schemas.Compile(openAPIFile + "#" + pointer + "/content/" + escape(media) + "/schema")
	require.NoError(c, err, "%s answered %d: %s", op.ID, status, data)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	require.NoError(c, err)
	require.NoError(c, schema.Validate(value), "%s: %s", op.ID, data)
}

// ask calls an operation that must succeed.
func ask[T any](c caller, name string, body any, arguments ...string) (answer T) {
	c.Helper()
	status, text := c.Try(name, body, arguments...)
	require.Less(c, status, http.StatusBadRequest, "%s: %s", name, text)
	require.NoError(c, json.Unmarshal([]byte(text), &answer))
	return answer
}

// Refused calls an operation that must fail, with a cause and a remedy.
func (c caller) Refused(status int, cause, name string, body any, arguments ...string) {
	c.Helper()
	got, text := c.Try(name, body, arguments...)
	require.Equal(c, status, got, "%s: %s", name, text)
	var problem api.Problem
	require.NoError(c, json.Unmarshal([]byte(text), &problem))
	require.Contains(c, problem.Error, cause)
	require.Contains(c, problem.Error, problem.Cause+"\n  ")
	require.NotEmpty(c, problem.Remedy, problem.Error)
}

func (c caller) Stream(run string, after int) *websocket.Conn {
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + c.token}}}
	conn, _, err := websocket.Dial(c.Context(), c.address(c.operations["streamEvents"], []string{run, fmt.Sprint("after=", after)}), options) //nolint:bodyclose // Dial closes it
	require.NoError(c, err)
	conn.SetReadLimit(-1)
	c.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

// Follow reads a run's stream to its end, and checks that it has no gap.
func (c caller) Follow(run string, after int) (events []contract.Event) {
	c.Helper()
	conn := c.Stream(run, after)
	for {
		_, data, err := conn.Read(c.Context())
		if err != nil {
			require.Equal(c, websocket.StatusNormalClosure, websocket.CloseStatus(err), err)
			return events
		}
		var frame api.Frame
		require.NoError(c, json.Unmarshal(data, &frame))
		if frame.Head < longRun {
			c.conforms(c.operations["streamEvents"], http.StatusSwitchingProtocols, "application/json", data)
		}
		for _, e := range frame.Events {
			events = append(events, e)
			require.Equal(c, after+len(events), e.Seq)
		}
	}
}
