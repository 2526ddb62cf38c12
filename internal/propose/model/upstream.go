package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

// Upstream is a model's server, for requests that another program has written.
type Upstream struct {
	// Name is the model as its server calls it, and Prices are those of the built-in list.
	Name   string
	Prices []Price
	// ServedByOpenAI says that the server takes only the newer names of OpenAI's parameters.
	ServedByOpenAI bool

	client *client
}

// UpstreamOf returns the server behind a client. A scripted model has none.
func UpstreamOf(c Client) (Upstream, bool) {
	served, is := c.(*client)
	if !is {
		return Upstream{}, false
	}
	e := served.endpoint
	listed, _ := e.listing()
	return Upstream{Name: e.model, Prices: listed.prices, ServedByOpenAI: e.servedByOpenAI(), client: served}, true
}

// Foreign is such a request.
type Foreign struct {
	// Path begins with the API's version, and may end in a query.
	Path   string
	Header http.Header
	// Prompt is its estimated size, and Wanted the longest reply that it asks for.
	Prompt, Wanted int
	// Body writes it with a cap on the reply.
	Body  func(maxOutput int) ([]byte, error)
	Meter Meter
}

// Post sends a request with the key, and retries as Complete does until the server begins to answer. A refusal of
// this one request is a response like any other. The caller charges the meter for a response of 200, and no other.
func (u Upstream) Post(ctx context.Context, f Foreign) (*http.Response, error) {
	e, p := u.client.endpoint, u.client.patience
	return retry(ctx, e, p, func() (*http.Response, error) {
		request, err := u.request(ctx, f)
		if err != nil {
			return nil, meterError{err}
		}
		var sent atomic.Bool
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
		response, err := newHTTPClient(e, p).Do(request.WithContext(traced))
		if err == nil {
			return response, nil
		}
		failure, usage := e.classify(err), Usage{}
		if sent.Load() && !failure.unread {
			usage = Usage{Input: f.Prompt, Estimated: true}
		}
		if err := f.Meter.Charge(usage); err != nil {
			return nil, meterError{err}
		}
		if refusal, is := errors.AsType[*serverError](err); is && (failure.ofRequest || failure.Kind == Overflow) {
			body := strings.NewReader(e.withoutKey(refusal.body))
			return &http.Response{StatusCode: refusal.status, Header: refusal.header, Body: io.NopCloser(body)}, nil
		}
		return nil, err
	})
}

func (u Upstream) request(ctx context.Context, f Foreign) (*http.Request, error) {
	e := u.client.endpoint
	maxOutput, err := f.Meter.Admit(f.Prompt, f.Wanted)
	if err != nil {
		return nil, err
	}
	body, err := f.Body(maxOutput)
	if err != nil {
		return nil, errors.Join(err, f.Meter.Charge(Usage{}))
	}
	path, query, _ := strings.Cut(f.Path, "?")
	if e.provider == "openai" || e.provider == "azure" {
		path = strings.TrimPrefix(path, "/v1") // their addresses end in the version
	}
	address := e.url.JoinPath(path)
	address.RawQuery = strings.Trim(address.RawQuery+"&"+query, "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, innermost(err)
	}
	for name, values := range f.Header {
		request.Header[name] = values
	}
	request.Header.Set("Content-Type", "application/json")
	if name, own := keyHeaders[e.provider]; e.key != "" && own {
		request.Header.Set(name, e.key)
	} else if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	return request, nil
}

var keyHeaders = map[string]string{"anthropic": "X-Api-Key", "gemini": "X-Goog-Api-Key", "azure": "Api-Key"}
