package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// Kind sorts failures by what the caller should do.
type Kind string

// The kinds of failure.
const (
	// Outage means that the same request may work later: a server is down, stalled or out of quota.
	Outage Kind = "outage"
	// Rejected means that the key, the model or the request is wrong.
	Rejected Kind = "rejected"
	// Overflow means that the prompt is too long, and a shorter one may work.
	Overflow Kind = "overflow"
)

// Error is a failed call. Its text never holds a key.
type Error struct {
	Kind   Kind         `json:"kind"`
	Cause  string       `json:"cause"`
	Remedy fault.Remedy `json:"remedy"`
	// Status is the HTTP status, or 0 if there was none.
	Status int `json:"status,omitempty"`

	transient  bool
	retryAfter time.Duration
	ofRequest  bool
	// unread says that the server turned the request away before a model saw it, which costs nothing.
	unread bool
	// starting says that the server is not up, or has yet to load its model.
	starting bool
	// staleReasoning and replyLimit say which part of a request was refused, where a client can change it.
	staleReasoning, replyLimit bool
}

func (e *Error) Error() string { return e.Unwrap().Error() }
func (e *Error) Unwrap() error { return fault.Fault{Cause: e.Cause, Remedy: e.Remedy}.Err() }

// KindOf returns the kind of a model error, and "" for any other error.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// Denied reports whether the key or the model is wrong, so that any other prompt would be refused too.
func Denied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == Rejected && !e.ofRequest
}

// serverError is a refusal in a provider's own words. Status is 0 when it came inside a stream.
type serverError struct {
	status  int
	header  http.Header
	code    string
	message string
	body    string
}

func (e *serverError) Error() string { return e.message }

var (
	errStalled    = errors.New("the connection went silent")
	errUnfinished = errors.New("the reply ended before it was finished")
	errNoAnswer   = errors.New("the connection was closed with no answer")

	// Servers agree on no status or code for these, so their wording is all there is to go by.
	overflowWords = regexp.MustCompile(`(?i)context[ _](length|window|size|limit)|exceed_context|prompt is too long|input is too long|request_too_large|maximum (prompt|model) length|reduce the length|max_model_len|input token count`)
	quotaWords    = regexp.MustCompile(`(?i)insufficient[_ ](quota|credits?|balance|funds)|exceeded your current quota|credit balance|billing_error|usage limits?|(monthly|daily|weekly) (\w+ )?(quota|limit)|quota (is |was |has been )?(exhausted|used up)`)
	memoryWords   = regexp.MustCompile(`(?i)requires more system memory|out of memory`)
	filterWords   = regexp.MustCompile(`(?i)invalid_prompt|content[_ ](filter|policy|management)|was flagged`)
	// No wait lets a single request through a limit that it alone exceeds.
	tooLargeWords   = regexp.MustCompile(`(?i)request too large`)
	keyWords        = regexp.MustCompile(`(?i)api key (is )?(not valid|expired)|pass a valid api key`)
	loadingWords    = regexp.MustCompile(`(?i)loading|starting|not ready`)
	replyLimitWords = regexp.MustCompile(`(?i)max_?(completion_?|output_?)?tokens.{0,80}(too large|range|at most|less than|maximum|<=)|invalid max_tokens|range of max_tokens`)
	// Some servers count the longest reply that is allowed against the window.
	countsReplyWords = regexp.MustCompile(`(?i)in the (completion|output)|output tokens|max_(new_|completion_)?tokens`)
	// Gemini words every limit as a quota. Only the details tell a minute's from a day's, or from one that is zero.
	spentQuota = regexp.MustCompile(`PerDay|limit: 0\b`)
	retryDelay = regexp.MustCompile(`(?i)(?:"retryDelay":\s*"|retry in )(\d+(?:\.\d+)?m?s)`)
)

// streamStatus gives errors that arrive inside a stream the status that they would have had before it.
var streamStatus = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
}

// classify turns whatever a provider returned into an *Error.
func (e endpoint) classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if refusal, ok := errors.AsType[*serverError](err); ok {
		return e.classifyRefusal(refusal)
	}
	verb := "does not answer"
	if errors.Is(err, errStalled) || errors.Is(err, errUnfinished) {
		verb = "broke off"
	}
	detail := innermost(err).Error()
	if errors.Is(err, context.DeadlineExceeded) {
		detail = "timed out"
	} else if strings.HasPrefix(detail, "expected destination type") { // both SDKs' words for a reply that is not JSON
		detail = "what it sends is not this API's JSON"
	}
	dial, _ := errors.AsType[*net.OpError](err)
	// A container's published port accepts and drops connections while the server behind it starts.
	starting := dial != nil && dial.Op == "dial" && !dial.Timeout() || errors.Is(err, errNoAnswer)
	return &Error{
		Kind: Outage, Cause: fmt.Sprintf("%s %s: %s", e, verb, e.clean(detail)), Remedy: e.downRemedy, transient: true,
		starting: starting, unread: starting && !e.paid(),
	}
}

func (e endpoint) classifyRefusal(s *serverError) *Error {
	status := s.status
	if status == 0 {
		kind, _, _ := strings.Cut(strings.TrimSpace(s.code), " ")
		status = streamStatus[kind]
	}
	out := &Error{Status: s.status, Kind: Rejected}
	words := s.code + " " + s.message
	// An error inside a stream, or a gateway's timeout, comes after the model has begun.
	read := s.header == nil || status == http.StatusGatewayTimeout
	out.staleReasoning = status < 500 && staleReasoningWords.MatchString(words)
	what := "refused the request"
	delay := retryDelay.FindStringSubmatch(s.body + s.message)
	switch {
	case status == http.StatusTooManyRequests && !spentQuota.MatchString(s.body+s.message) && (delay != nil || strings.Contains(s.body, "PerMinute")):
		out.Kind, what, out.Remedy, out.transient = Outage, "is limiting requests", "wait a while", true
		if delay != nil {
			out.retryAfter, _ = time.ParseDuration(delay[1])
		}
		out.retryAfter = cmp.Or(retryAfter(s.header), out.retryAfter)
	case status == http.StatusPaymentRequired || quotaWords.MatchString(words):
		out.Kind, what, out.Remedy = Outage, "is out of quota", "add credit or wait for the quota to renew"
	case status == http.StatusRequestEntityTooLarge || tooLargeWords.MatchString(words) ||
		status != http.StatusTooManyRequests && overflowWords.MatchString(words):
		out.Kind, what, out.Remedy = Overflow, "found the prompt too long", overflowRemedy
		read, out.replyLimit = true, countsReplyWords.MatchString(words)
	case filterWords.MatchString(words):
		out.ofRequest, what, out.Remedy = true, "refused what the prompt says", "reword the issue, or use another model"
		read = true
	case status == http.StatusUnauthorized || status == http.StatusForbidden || keyWords.MatchString(words):
		what, out.Remedy = "refused the credentials", fault.Advise("check %s", e.keyVar)
	case status == http.StatusNotFound:
		what, out.Remedy = fmt.Sprintf("does not know the model %q", e.model), e.modelRemedy
	case status == http.StatusTooManyRequests:
		out.Kind, what, out.Remedy = Outage, "is limiting requests", "wait a while"
		out.transient, out.retryAfter = true, retryAfter(s.header)
	case memoryWords.MatchString(words):
		out.Kind, what, out.Remedy = Outage, "is out of memory", "free some memory, or use a smaller model or window"
	case status == 0 || status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict:
		out.Kind, what, out.Remedy = Outage, "failed", "wait or check the server's log"
		out.starting = status == http.StatusBadGateway || status == http.StatusServiceUnavailable && loadingWords.MatchString(words)
		out.transient, out.retryAfter = true, retryAfter(s.header)
	case replyLimitWords.MatchString(words):
		out.ofRequest, out.replyLimit, out.Remedy = true, true, "lower {max_reply_tokens}"
	case strings.Contains(strings.ToLower(words), "tool"):
		out.ofRequest, out.Remedy = true, "if this model or server has no tool calls, pass {protocol} text"
	default:
		out.ofRequest, out.Remedy = true, fault.Advise("check the model's name and %s", e.urlVar)
	}
	if out.unread = !read; s.status != 0 {
		what += fmt.Sprintf(" (HTTP %d)", s.status)
	}
	out.Cause = fmt.Sprintf("%s %s", e, what)
	if message := e.clean(s.message); message != "" {
		out.Cause += ": " + message
	}
	return out
}

const overflowRemedy = "shorten the prompt, or use a model with a larger window"

func retryAfter(h http.Header) time.Duration {
	const year = 365 * 24 * 3600 // keeps an absurd value from overflowing a Duration
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, year) * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return max(time.Until(when), 0)
	}
	return 0
}

// innermost drops the wrappers, which repeat the URL and so may hold its credentials.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
