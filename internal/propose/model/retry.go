package model

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"hydranet/internal/fault"
)

// patience bounds every wait.
type patience struct {
	attempts int
	// backoff is the first pause between attempts; each later one is twice as long.
	backoff time.Duration
	// maxRetryAfter is the longest pause that a server may ask for. Beyond it the call fails at once.
	maxRetryAfter time.Duration
	// restart is how long a local server may be down or loading its model before that counts as an attempt.
	restart time.Duration
	// idle is generous because reasoning, and on Ollama a tool call, are produced in silence.
	idle time.Duration
	// localFirstByte allows for loading a model and reading a long prompt on a CPU.
	localFirstByte time.Duration
	check          time.Duration
}

var defaultPatience = patience{
	attempts: 4, backoff: time.Second, maxRetryAfter: time.Minute, restart: 3 * time.Minute,
	idle: 5 * time.Minute, localFirstByte: 20 * time.Minute, check: 20 * time.Second,
}

func retry[T any](ctx context.Context, e endpoint, p patience, call func() (T, error)) (T, error) {
	var none T
	for attempt, waited := 1, time.Duration(0); ; {
		result, err := call()
		if err == nil {
			return result, nil
		}
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		if own, is := errors.AsType[meterError](err); is {
			return none, own.error
		}
		pause := p.backoff
		switch failure := e.classify(err); {
		case failure.starting && e.local() && waited < p.restart:
			waited += pause
		case failure.retryAfter > p.maxRetryAfter:
			failure.Remedy = fault.Advise("it asks for a wait of %s; resume after that", failure.retryAfter.Round(time.Second))
			return none, failure
		case !failure.transient || attempt >= p.attempts:
			return none, failure
		default:
			pause <<= attempt - 1
			pause = cmp.Or(failure.retryAfter, pause) + rand.N(pause/4+1)
			attempt++
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}
