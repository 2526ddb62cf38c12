package proxy

import (
	"net/http"
	"sync"
)

// Call is a request whose agent waits for the reply. Begin and Finish never wait for the agent, and do nothing on nil.
type Call struct {
	Request
	// left is closed when the agent no longer waits.
	left  <-chan struct{}
	grown chan struct{}

	mu       sync.Mutex
	reply    Reply
	finished bool
}

// Begin gives the agent as much of a reply as has come. Each later call must hold all that the earlier ones did.
func (c *Call) Begin(reply Reply) { c.update(reply, false) }

// Finish gives the agent all of a reply.
func (c *Call) Finish(reply Reply) { c.update(reply, true) }

func (c *Call) update(reply Reply, finished bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	c.reply, c.finished = reply, finished
	c.mu.Unlock()
	select {
	case c.grown <- struct{}{}:
	default:
	}
}

// Begun reports whether the agent has been given anything.
func (c *Call) Begun() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reply.Status != 0
}

// Waiting reports whether the agent still listens.
func (c *Call) Waiting() bool {
	select {
	case <-c.left:
		return false
	default:
		return true
	}
}

func (c *Call) serve(w http.ResponseWriter) {
	for sent, begun := 0, false; ; begun = true {
		select {
		case <-c.left:
			return
		case <-c.grown:
		}
		c.mu.Lock()
		reply, finished := c.reply, c.finished
		c.mu.Unlock()
		if !begun {
			w.Header().Set("Content-Type", reply.ContentType)
			w.WriteHeader(reply.Status)
		}
		_, _ = w.Write(reply.Body[sent:]) // a failure closes left
		if sent = len(reply.Body); finished && !reply.Broken {
			return
		}
		if _ = http.NewResponseController(w).Flush(); finished {
			panic(http.ErrAbortHandler) // net/http's way to break a connection off
		}
	}
}
