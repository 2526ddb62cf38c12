package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
	"hydranet/internal/secret"
)

const (
	maxFrameEvents = 1000
	// heartbeat is the longest silence on a stream, so that a client can tell a quiet run from a dead connection.
	heartbeat = 2 * time.Second
	// writePatience is how long a client may take over one frame. Then it is dropped, and may resume.
	writePatience = 30 * time.Second
)

// Frame is one message of a stream. Its events go on, without a gap, from those of the frame before.
type Frame struct {
	Events []contract.Event `json:"events"`
	// Head is the seq of the newest event that the run has. A client that has reached it is up to date.
	Head int `json:"head"`
	// Attended is false for a run that no process works on.
	Attended bool `json:"attended"`
	// Error says why the history cannot be read. It ends the stream.
	Error string `json:"error,omitempty"`
}

// position reads which run's events a request wants, and how many of them it has.
func (s *server) position(r *request) (run store.Run, after int, err error) {
	if given := r.FormValue("after"); given != "" {
		if after, err = strconv.Atoi(given); err != nil || after < 0 {
			return run, 0, refusal{http.StatusBadRequest, fault.New("after cannot be %q", given).Remedy("give the seq of the last event that you have, or 0")}
		}
	}
	run, err = s.find(r)
	return run, after, err
}

func (s *server) exportEvents(w http.ResponseWriter, r *request) error {
	run, after, err := s.position(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	encoder, begun, full := json.NewEncoder(w), false, r.FormValue("full") == "true"
	encoder.SetEscapeHTML(false)
	err = s.Runs.History.Events(r.Context(), run, false, func(e contract.Event) (err error) {
		if e.Seq <= after {
			return nil
		}
		if full {
			if e.Detail.Inline, err = run.Text(e.Detail); err != nil {
				return err
			}
		}
		begun = true
		return encoder.Encode(e)
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // the status is sent, and a short export must not pass for a whole one
	}
	return err
}

func (s *server) streamEvents(w http.ResponseWriter, r *request) error {
	run, after, err := s.position(r)
	if err != nil {
		return err
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return refusal{http.StatusUpgradeRequired, fault.New("this route is a WebSocket").Remedy("connect with a WebSocket client, or GET /api/runs/%s/events", run.ID)}
	}
	conn, err := websocket.Accept(w, r.Request, &websocket.AcceptOptions{Subprotocols: []string{subprotocol}})
	if err != nil {
		return nil // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // the stream is over either way
	feed, leave := s.feeds.follow(run)
	defer leave()
	ctx := conn.CloseRead(r.Context())
	for ctx.Err() == nil {
		if _, err := s.tokens.check(r.token); err != nil {
			_ = conn.Close(websocket.StatusPolicyViolation, "the token has expired, or has been revoked")
			break
		}
		now := feed.snapshot()
		if now.current || now.err != nil {
			frame := s.frame(run, now, after)
			if after += len(frame.Events); send(ctx, conn, frame) != nil {
				break
			}
			if frame.Error != "" {
				_ = conn.Close(websocket.StatusInternalError, "the history cannot be read")
				break
			}
			if after < frame.Head {
				continue
			}
			if now.complete() {
				_ = conn.Close(websocket.StatusNormalClosure, fmt.Sprintf("run %s has ended", run.ID))
				break
			}
		}
		select {
		case <-now.changed:
			// A step's events come in a burst, and are cheaper as one frame.
			time.Sleep(5 * time.Millisecond)
		case <-time.After(heartbeat):
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *server) frame(run store.Run, now snapshot, after int) Frame {
	frame := Frame{Events: []contract.Event{}, Head: len(now.events), Attended: run.HasWorker() || s.Runs.Home.IsAssigned(run)}
	if after < frame.Head {
		frame.Events = now.events[after:min(frame.Head, after+maxFrameEvents)]
	} else if now.err != nil {
		frame.Error = secret.Redactor(s.Runs.Getenv)(now.err.Error())
	}
	return frame
}

func send(ctx context.Context, conn *websocket.Conn, frame Frame) error {
	data, err := json.Marshal(frame)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	return conn.Write(ctx, websocket.MessageText, data)
}
