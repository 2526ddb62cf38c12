package egress

import (
	"io"
	"net"
	"sync"
)

// readAhead is a connection of which a reader has already taken the start.
type readAhead struct {
	net.Conn
	reader io.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.reader.Read(p) }

// oneConnection is a listener that yields a single connection, and fails once that has been closed.
type oneConnection struct {
	conn     net.Conn
	accepted bool
	done     chan struct{}
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.done
		return nil, net.ErrClosed
	}
	l.accepted = true
	return closeNotifier{l.conn, sync.OnceFunc(func() { close(l.done) })}, nil
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }

type closeNotifier struct {
	net.Conn
	notify func()
}

func (c closeNotifier) Close() error {
	defer c.notify()
	return c.Conn.Close()
}
