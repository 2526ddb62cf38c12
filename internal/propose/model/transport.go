package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"syscall"
	"time"

	"hydranet/internal/fault"
)

// maxBody stops a server that streams without end. Streams spend a few hundred bytes on each token.
const maxBody = 128 << 20

// transport gives all providers one reading of HTTP errors, and a deadline on silence.
type transport struct{ firstByte, idle time.Duration }

func newHTTPClient(e endpoint, p patience) *http.Client {
	t := &transport{firstByte: p.idle, idle: p.idle}
	if e.provider == "ollama" || e.local() {
		t.firstByte = p.localFirstByte
	}
	return &http.Client{Transport: t, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		// Go would hand a key in a custom header, and the user's code, to whichever host is named.
		if len(via) > 5 || req.URL.Host != via[0].URL.Host || req.URL.Scheme != via[0].URL.Scheme {
			return &Error{Kind: Rejected, Cause: e.String() + " redirects to " + req.URL.Scheme + "://" + req.URL.Host, Remedy: fault.Advise("set %s to the server's final address", e.urlVar)}
		}
		return nil
	}}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, idle: t.idle}
	body.timer = time.AfterFunc(t.firstByte, func() { cancel(errStalled) })
	body.broken, _ = ctx.Value(brokenKey{}).(*error)
	resp, err := http.DefaultTransport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		if err = body.explain(err); errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
			err = errNoAnswer
		}
		body.release()
		return nil, err
	}
	body.inner, resp.Body = resp.Body, body
	if resp.StatusCode < 400 {
		return resp, nil
	}
	defer body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, 64<<10)) // the status alone is still worth reporting
	refusal := parseServerError(text)
	refusal.status, refusal.header, refusal.body = resp.StatusCode, resp.Header, string(text)
	return nil, refusal
}

type brokenKey struct{}

// withBreakReported makes a response that breaks off seem to end, and puts the error in broken. Google's SDK would print it.
func withBreakReported(ctx context.Context, broken *error) context.Context {
	return context.WithValue(ctx, brokenKey{}, broken)
}

// watchedBody cancels its request when no byte has arrived for too long.
type watchedBody struct {
	inner  io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	idle   time.Duration
	size   int
	broken *error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.inner.Read(p)
	if n > 0 {
		b.timer.Reset(b.idle)
	}
	if b.size += n; b.size > maxBody {
		err = errors.New("the reply has no end")
	}
	if err = b.explain(err); b.broken != nil && err != nil && !errors.Is(err, io.EOF) {
		*b.broken, err = err, io.EOF
	}
	return n, err
}

func (b *watchedBody) explain(err error) error {
	if err != nil && errors.Is(context.Cause(b.ctx), errStalled) {
		return errStalled
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errUnfinished
	}
	return err
}

func (b *watchedBody) release() {
	b.timer.Stop()
	b.cancel(nil)
}

func (b *watchedBody) Close() error {
	defer b.release()
	return b.inner.Close()
}

// parseServerError reads {"error": "text"}, {"error": {...}}, a bare {"message": ...}, a list of such, or anything else as text.
func parseServerError(body []byte) *serverError {
	var fields struct {
		Error   json.RawMessage `json:"error"`
		Message string          `json:"message"`
		Type    string          `json:"type"`
		Code    any             `json:"code"`
	}
	var text string
	var list []json.RawMessage
	switch {
	case json.Unmarshal(body, &list) == nil && len(list) > 0:
		return parseServerError(list[0])
	case json.Unmarshal(body, &text) == nil:
		return &serverError{message: text}
	case json.Unmarshal(body, &fields) != nil:
		return &serverError{message: string(body)}
	case len(fields.Error) > 0:
		return parseServerError(fields.Error)
	}
	out := &serverError{code: fields.Type, message: cmp.Or(fields.Message, string(body))}
	switch code := fields.Code.(type) {
	case string:
		out.code += " " + code
	case float64: // routers put the status here once a stream has begun
		if code >= 400 && code < 600 {
			out.status = int(code)
		}
	}
	return out
}

// statusOf returns the HTTP status that err reports, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*serverError](err); ok {
		return refusal.status
	}
	return 0
}
