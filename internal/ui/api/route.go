package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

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
		return refuse(http.StatusRequestEntityTooLarge, "the body is over %d MB\n  cut its text down", maxBody>>20)
	case errors.As(err, &mistyped) && mistyped.Field != "" && mistyped.Type.Kind() == reflect.String:
		return refuse(http.StatusBadRequest, "%s holds a JSON %s where a string belongs\n  "+
			`put each value in quotes, as in {"heads": "2", "reaper.enabled": "false"}`, mistyped.Field, mistyped.Value)
	case errors.Is(err, io.EOF):
		return refuse(http.StatusBadRequest, "the body is empty\n  send a JSON object; GET /api/openapi.json has its fields")
	case err != nil:
		return refuse(http.StatusBadRequest, "the body cannot be read: %s\n  send a JSON object; GET /api/openapi.json has its fields", strings.TrimPrefix(err.Error(), "json: "))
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
			respond(w, statusOf(err), Problem{secret.Redactor(s.Runs.Getenv)(err.Error())})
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

// Problem is the body of every refusal: the cause, and on a second line the remedy.
type Problem struct {
	Error string `json:"error"`
}

// refusal is an error that the caller can do something about.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func noRoute(r *http.Request) error {
	return refuse(http.StatusNotFound, "there is no route %s %s\n  GET /api/openapi.json lists them", r.Method, r.URL.Path)
}

func statusOf(err error) int {
	var refused refusal
	if errors.As(err, &refused) {
		return refused.status
	}
	return http.StatusInternalServerError
}
