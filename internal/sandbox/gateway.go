package sandbox

import (
	"bufio"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"hydranet/internal/fault"
	"hydranet/internal/text/shell"
)

// Gateway is the only way out of a sandbox, which never has a network: some ports on its loopback lead to the host
// process, which decides what answers.
//
// A relay in the sandbox accepts the connections and carries them over one pair of pipes, so that nothing but
// standard streams need cross the boundary. A frame is a connection's number, a length, both as 32 bits in network
// order, and that many bytes. A connection's first frame holds its port in decimal, and an empty frame ends it. An
// empty frame with the number 0 says that the relay listens.
type Gateway struct {
	// Ports that the sandbox's user may not bind are left out.
	Ports []int
	// Dial is called for each connection that a command makes to one of the ports.
	Dial func(port int) (net.Conn, error) `json:"-"`
	// Ended, if set, is called once the relay has gone.
	Ended func() `json:"-"`
}

const (
	maxFrame       = 64 << 10
	maxConnections = 1024
)

// The relay exists in three languages, since an image may have any one of them.
var (
	//go:embed relay/relay.pl
	perlRelay string
	//go:embed relay/relay.py
	pythonRelay string
	//go:embed relay/relay.cjs
	nodeRelay string
)

// ErrNoRelay means that a sandbox cannot have a Gateway.
var ErrNoRelay = fault.New("the sandbox has none of perl, python3 and node, one of which must relay its downloads and model calls").Remedy("install one, or add it to the image")

// relayScript runs the first relay that the sandbox can.
func (g *Gateway) relayScript() string {
	var ports string
	for _, port := range g.Ports {
		ports += " " + strconv.Itoa(port)
	}
	return fmt.Sprintf(`cd /; unset NODE_OPTIONS PERL5OPT
perl -MIO::Socket::INET -e '' </dev/null >/dev/null && exec perl -e %[2]s%[1]s
python3 -I -c '' </dev/null >/dev/null && exec python3 -I -c %[3]s%[1]s
node -e '' </dev/null >/dev/null && exec node -e %[4]s%[1]s
printf none....`, ports, shell.Quote(perlRelay), shell.Quote(pythonRelay), shell.Quote(nodeRelay))
}

// connect waits until the relay listens, and then serves its connections until its output ends.
func (g *Gateway) connect(fromRelay io.Reader, toRelay io.Writer) error {
	ready := make(chan error, 1)
	go func() {
		m := multiplexer{gateway: g, toRelay: toRelay, open: map[uint32]net.Conn{}}
		m.serve(bufio.NewReader(fromRelay), ready)
		if g.Ended != nil {
			g.Ended()
		}
		_, _ = io.Copy(io.Discard, fromRelay)
	}()
	select {
	case err := <-ready:
		return err
	case <-time.After(startTimeout):
		return ErrNoRelay
	}
}

// multiplexer is the host's end of a Gateway. What it reads may be hostile.
type multiplexer struct {
	gateway *Gateway
	// open holds nil for a connection that could not be made, until the relay has ended it too.
	open    map[uint32]net.Conn
	sending sync.Mutex
	toRelay io.Writer
}

func (m *multiplexer) serve(frames io.Reader, ready chan<- error) {
	defer func() {
		for id := range m.open {
			m.end(id)
		}
	}()
	buffer := make([]byte, maxFrame)
	for {
		var header struct{ ID, Size uint32 }
		if binary.Read(frames, binary.BigEndian, &header) != nil || header.Size > maxFrame || len(m.open) > maxConnections {
			break
		}
		data := buffer[:header.Size]
		if _, err := io.ReadFull(frames, data); err != nil {
			break
		}
		switch conn, known := m.open[header.ID]; {
		case header.ID == 0 && ready != nil:
			close(ready)
			ready = nil
		case len(data) == 0:
			m.end(header.ID)
		case !known:
			m.begin(header.ID, string(data))
		case conn != nil:
			_, _ = conn.Write(data) // its reader sees the failure too
		}
	}
	if ready != nil {
		ready <- ErrNoRelay
	}
}

func (m *multiplexer) begin(id uint32, port string) {
	number, _ := strconv.Atoi(port)
	conn, err := m.gateway.Dial(number)
	if err != nil {
		m.open[id] = nil
		m.send(id, make([]byte, 8))
		return
	}
	m.open[id] = conn
	go func() {
		frame := make([]byte, 8+maxFrame)
		for err == nil {
			var size int
			if size, err = conn.Read(frame[8:]); size > 0 {
				m.send(id, frame[:8+size])
			}
		}
		m.send(id, frame[:8])
	}()
}

func (m *multiplexer) end(id uint32) {
	if conn := m.open[id]; conn != nil {
		_ = conn.Close()
	}
	delete(m.open, id)
}

// send fills in a frame's first eight bytes, and writes it. A relay that is gone ends serve.
func (m *multiplexer) send(id uint32, frame []byte) {
	binary.BigEndian.PutUint32(frame, id)
	binary.BigEndian.PutUint32(frame[4:], uint32(len(frame)-8))
	m.sending.Lock()
	defer m.sending.Unlock()
	_, _ = m.toRelay.Write(frame)
}
