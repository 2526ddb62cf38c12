package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"
)

const defaultMaxOutput = 4096

// patience bounds every wait.
type patience struct {
	attempts int
	// backoff is the first pause between attempts; each later one is twice as long.
	backoff time.Duration
	// maxRetryAfter is the longest pause that a server may ask for. Beyond it the call fails at once.
	maxRetryAfter time.Duration
	// idle is generous because reasoning, and on Ollama a tool call, are produced in silence.
	idle time.Duration
	// localFirstByte allows for loading a model and reading a long prompt on a CPU.
	localFirstByte time.Duration
	check          time.Duration
}

var defaultPatience = patience{
	attempts: 4, backoff: time.Second, maxRetryAfter: time.Minute,
	idle: 5 * time.Minute, localFirstByte: 20 * time.Minute, check: 20 * time.Second,
}

// provider is one wire protocol. It makes one attempt, and leaves all judgement to client.
type provider interface {
	stream(ctx context.Context, req Request) (draft, error)
	check(ctx context.Context) (Info, error)
}

type client struct {
	endpoint endpoint
	provider provider
	patience patience
}

func (c *client) Complete(ctx context.Context, req Request) (Reply, error) {
	for _, tool := range req.Tools {
		if !json.Valid(tool.Schema) {
			return Reply{}, &Error{Kind: Rejected, Cause: "the schema of the tool " + tool.Name + " is not JSON", Remedy: "correct the tool's definition"}
		}
	}
	if estimate := EstimateTokens(req); req.Window > 0 && estimate >= req.Window {
		return Reply{}, &Error{Kind: Overflow, Cause: fmt.Sprintf("the prompt is about %d tokens, and the window is %d", estimate, req.Window), Remedy: overflowRemedy}
	}
	req.Messages = normalize(req.Messages, len(req.Tools) > 0)
	req.MaxOutput = cmp.Or(req.MaxOutput, defaultMaxOutput)
	d, err := retry(ctx, c.endpoint, c.patience, func() (draft, error) { return c.provider.stream(ctx, req) })
	if err != nil {
		return Reply{}, err
	}
	if read := d.usage.Prompt(); read > 0 && read < fewestTokens(req) {
		return Reply{}, &Error{
			Kind:   Overflow,
			Cause:  fmt.Sprintf("%s dropped part of the prompt: it read %d tokens of about %d", c.endpoint, read, EstimateTokens(req)),
			Remedy: "raise the server's context length, or shorten the prompt",
		}
	}
	return d.reply(req), nil
}

func (c *client) Check(ctx context.Context) (Info, error) {
	// Somebody is waiting for this answer, so it gets one quick second try.
	p := c.patience
	p.attempts, p.backoff, p.maxRetryAfter = 2, p.backoff/4, p.backoff
	return retry(ctx, c.endpoint, p, func() (Info, error) {
		ctx, cancel := context.WithTimeout(ctx, p.check)
		defer cancel()
		return c.provider.check(ctx)
	})
}

func retry[T any](ctx context.Context, e endpoint, p patience, call func() (T, error)) (T, error) {
	var none T
	for attempt := 1; ; attempt++ {
		result, err := call()
		if err == nil {
			return result, nil
		}
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		failure := e.classify(err)
		if failure.retryAfter > p.maxRetryAfter {
			failure.Remedy = fmt.Sprintf("it asks for a wait of %s; resume after that", failure.retryAfter.Round(time.Second))
			return none, failure
		}
		if !failure.transient || attempt >= p.attempts {
			return none, failure
		}
		backoff := p.backoff << (attempt - 1)
		select {
		case <-time.After(cmp.Or(failure.retryAfter, backoff+rand.N(backoff/4+1))):
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// infoFor keeps at least three quarters of a window for the prompt.
func infoFor(window, maxOutput int, tools bool) Info {
	return Info{Window: window, MaxOutput: min(maxOutput, window/4), Tools: tools}
}
