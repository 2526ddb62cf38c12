package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"hydranet/internal/text"
)

const (
	defaultMaxOutput = 4096
	// hostedWindow caps larger windows: every turn pays for the whole prompt again.
	hostedWindow = 128000
	// hostedMaxOutput leaves room for reasoning, which counts as part of a reply.
	hostedMaxOutput = 32000
)

// provider is one wire protocol. It makes one attempt, and leaves all judgement to client.
type provider interface {
	// stream returns what has arrived along with any error, since that much is paid for.
	stream(ctx context.Context, req Request) (draft, error)
	check(ctx context.Context) (Info, error)
}

type client struct {
	endpoint endpoint
	provider provider
	patience patience
}

// meterError is a Meter's own error, which reaches the caller as it is.
type meterError struct{ error }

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
	if req.MaxOutput = cmp.Or(req.MaxOutput, defaultMaxOutput); c.endpoint.paid() {
		req.Temperature = 0
	}
	for restart := false; ; {
		var history string
		req.Messages, history = withValidReasoning(req, c.endpoint.name())
		d, err := retry(ctx, c.endpoint, c.patience, func() (draft, error) { return c.attempt(ctx, req) })
		failure, _ := errors.AsType[*Error](err)
		switch {
		case err == nil:
			return c.judge(d, req, history, restart)
		case failure != nil && failure.staleReasoning && slices.ContainsFunc(req.Messages, func(m Message) bool { return m.Reasoning != nil }):
			restart = true
			for i := range req.Messages { // a copy, which withValidReasoning made
				req.Messages[i].Reasoning = nil
			}
		case failure != nil && lowerable(failure, req):
			req.MaxOutput = max(req.MaxOutput/2, defaultMaxOutput)
		default:
			return Reply{}, err
		}
	}
}

// lowerable reports whether a request may have been refused only for its limit on the reply.
func lowerable(failure *Error, req Request) bool {
	return failure.replyLimit && req.MaxOutput > defaultMaxOutput
}

// attempt sends a request once, and charges the meter whatever comes of it.
func (c *client) attempt(ctx context.Context, req Request) (d draft, err error) {
	if req.Meter != nil {
		if req.MaxOutput, err = req.Meter.Admit(EstimateTokens(req), req.MaxOutput); err != nil {
			return d, meterError{err}
		}
	}
	var sent atomic.Bool
	started := time.Now()
	d, err = c.provider.stream(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}), req)
	d.writing = cmp.Or(d.writing, time.Since(started))
	if req.Meter == nil {
		return d, err
	}
	var usage Usage
	if err == nil {
		usage = d.completeUsage(req)
	} else if failure := c.endpoint.classify(err); sent.Load() && !failure.unread && !lowerable(failure, req) {
		usage = d.completeUsage(req)
	}
	if failed := req.Meter.Charge(usage); failed != nil {
		return d, meterError{failed}
	}
	return d, err
}

// judge makes a reply of a finished stream, and binds its reasoning to the turn.
func (c *client) judge(d draft, req Request, history string, restart bool) (Reply, error) {
	if read := d.usage.Prompt(); read > 0 && read < fewestTokens(req) {
		return Reply{}, &Error{
			Kind:   Overflow,
			Cause:  fmt.Sprintf("%s dropped part of the prompt: it read %d tokens of about %d", c.endpoint, read, EstimateTokens(req)),
			Remedy: "raise the server's context length, or shorten the prompt",
		}
	}
	reply := d.reply(req)
	if r := d.reasoning; r != nil && reply.Flaw == "" {
		r.Turn, r.Restart = turnDigest(c.endpoint.name(), reply.Content, reply.ToolCalls), restart
		r.Tokens = cmp.Or(d.reasoningTokens, max(text.Tokens(d.thinking), reply.Usage.Output-d.answerTokens()))
		if r.API == apiAnthropic {
			r.History = history
		}
		reply.Reasoning = r
	}
	return reply, nil
}

func (c *client) Check(ctx context.Context) (Info, error) {
	// Somebody is waiting for this answer, so it gets one quick second try.
	p := c.patience
	p.attempts, p.backoff, p.maxRetryAfter, p.restart = 2, p.backoff/4, p.backoff, 0
	return retry(ctx, c.endpoint, p, func() (Info, error) {
		ctx, cancel := context.WithTimeout(ctx, p.check)
		defer cancel()
		return c.provider.check(ctx)
	})
}

// infoFor keeps at least three quarters of a window for the prompt.
func infoFor(window, maxOutput int, tools bool) Info {
	return Info{Window: window, MaxOutput: min(maxOutput, window/4), Tools: tools}
}

// hostedInfo describes a paid model by what its server states, where zero is nothing, and else by the price list.
func (e endpoint) hostedInfo(window, maxOutput int) Info {
	listed, found := e.listing()
	info := infoFor(min(cmp.Or(window, listed.window, hostedWindow), hostedWindow), min(cmp.Or(maxOutput, listed.maxOutput, hostedMaxOutput), hostedMaxOutput), true)
	info.Batches = true
	if info.Paid = found || e.paid(); found {
		info.Prices = listed.prices
	}
	return info
}
