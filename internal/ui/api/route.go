package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/secret"
)

const (
	jsonMedia = "application/json"
	// maxBody leaves room for the longest issue that `hydra fix` takes.
	maxBody = 5 << 20
)

// route is one operation, with all that its description needs.
type route struct {
	method, path, name, summary string
	// role is the least that a token must have.
	role    Role
	tickets bool
	// preview routes exist only while enableSandboxes is on.
	preview bool
	query   []parameter
	// body and response are nil where there is no JSON to describe.
	body, response reflect.Type
	status         int
	media          string

	// A route has either answer, whose result is sent as JSON, or serve, which writes for itself.
	answer func(*request) (any, error)
	serve  func(http.ResponseWriter, *request) error
}

type parameter struct{ name, meaning string }

// request has passed its route's checks.
type request struct {
	*http.Request
	token string
	grant Grant
}

// nothing is the body of a POST that needs none.
type nothing struct{}

func get[Out any](path, name, summary string, answer func(*request) (Out, error), query ...parameter) route {
	return route{
		method: http.MethodGet, path: path, name: name, summary: summary, role: Viewer, query: query,
		status: http.StatusOK, media: jsonMedia, response: reflect.TypeFor[Out](),
		answer: func(r *request) (any, error) { return answer(r) },
	}
}

func post[In, Out any](path, name, summary string, role Role, answer func(*request, In) (Out, error)) route {
	made := route{
		method: http.MethodPost, path: path, name: name, summary: summary, role: role,
		status: http.StatusOK, media: jsonMedia, response: reflect.TypeFor[Out](),
	}
	if body := reflect.TypeFor[In](); body != reflect.TypeFor[nothing]() {
		made.body = body
	}
	made.answer = func(r *request) (any, error) {
		var in In
		if made.body != nil {
			if err := decode(r.Body, &in); err != nil {
				return nil, err
			}
		}
		return answer(r, in)
	}
	return made
}

func (r route) creates() route         { r.status = http.StatusCreated; return r }
func (r route) by(method string) route { r.method = method; return r }
func (r route) needs(role Role) route  { r.role = role; return r }
func (r route) takesTickets() route    { r.tickets = true; return r }

func decode(body io.Reader, into any) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	var tooLarge *http.MaxBytesError
	var mistyped *json.UnmarshalTypeError
	switch err := decoder.Decode(into); {
	case errors.As(err, &tooLarge):
		return refusal{http.StatusRequestEntityTooLarge, fault.New("the body is over %d MB", maxBody>>20).Remedy("cut its text down")}
	case errors.As(err, &mistyped) && mistyped.Field != "" && mistyped.Type.Kind() == reflect.String:
		return refusal{http.StatusBadRequest, fault.New("%s holds a JSON %s where a string belongs", mistyped.Field, mistyped.Value).
			Remedy(`put each value in quotes, as in {"heads": "2", "reaper.enabled": "false"}`)}
	case errors.Is(err, io.EOF):
		return refusal{http.StatusBadRequest, fault.New("the body is empty").Remedy("send a JSON object; GET /api/openapi.json has its fields")}
	case err != nil:
		return refusal{http.StatusBadRequest, fault.New("the body cannot be read: %s", strings.TrimPrefix(err.Error(), "json: ")).Remedy("send a JSON object; GET /api/openapi.json has its fields")}
	}
	return nil
}

func (s *server) handler(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		raw.Body = http.MaxBytesReader(w, raw.Body, maxBody)
		r, err := s.admit(raw, route)
		switch {
		case err != nil:
		case route.serve != nil:
			err = route.serve(w, r)
		default:
			var answer any
			if answer, err = route.answer(r); err == nil {
				respond(w, route.status, answer)
			}
		}
		if err != nil {
			respond(w, statusOf(err), problemOf(err, secret.Redactor(s.Runs.Getenv)))
		}
	})
}

func respond(w http.ResponseWriter, status int, body any) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", jsonMedia)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Problem is the body of every refusal.
type Problem struct {
	// Error is the cause, and on a second line the remedy, as the command line prints them.
	Error string `json:"error"`
	Cause string `json:"cause"`
	// Remedy names each field or setting by its key, in backticks. Settings lists those keys.
	Remedy   string   `json:"remedy,omitempty"`
	Settings []string `json:"settings,omitempty"`
}

func problemOf(err error, redact func(string) string) Problem {
	cause, remedy := fault.Split(err)
	return Problem{redact(err.Error()), redact(cause), redact(remedy.Spelled(func(key string) string { return "`" + key + "`" })), remedy.Settings()}
}

// refusal is an error that the caller can do something about.
type refusal struct {
	status int
	error
}

func (r refusal) Unwrap() error { return r.error }

func noRoute(r *http.Request) error {
	return refusal{http.StatusNotFound, fault.New("there is no route %s %s", r.Method, r.URL.Path).Remedy("GET /api/openapi.json lists them")}
}

func statusOf(err error) int {
	var refused refusal
	if errors.As(err, &refused) {
		return refused.status
	}
	return http.StatusInternalServerError
}
