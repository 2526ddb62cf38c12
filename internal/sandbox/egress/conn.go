package egress

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// socketPair is net.Pipe with buffers, so that a client which sends ahead holds up no other on the same gateway.
func socketPair() (a, b net.Conn, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock() // no child may inherit the descriptors before they are closed
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	open := func(end int) (net.Conn, error) {
		file := os.NewFile(uintptr(end), "gateway")
		defer file.Close()
		return net.FileConn(file)
	}
	a, errA := open(ends[0])
	b, errB := open(ends[1])
	return a, b, errors.Join(errA, errB)
}

// readAhead is a connection of which a reader has already taken the start.
type readAhead struct {
	net.Conn
	reader io.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.reader.Read(p) }

// oneConnection is a listener that yields a single connection, and then fails.
type oneConnection struct {
	conn     net.Conn
	accepted bool
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return l.conn.LocalAddr() }
