package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/pem"
	"io"
	"net"
	"sync"

	"hydranet/internal/pki"
)

// Authority returns, in PEM, the certificate that a sandbox must trust. Its key lives only as long as the proxy.
func (p *Proxy) Authority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.authority.Cert.Raw})
}

// intercept answers a connection to a registry itself and passes each request on, since a tunnel would hide where
// the registry redirects to. A registry whose certificate the user's authorities do not vouch for is left to the
// client's own judgement.
func (p *Proxy) intercept(client net.Conn, w way) {
	reader := bufio.NewReader(client)
	if client = (readAhead{client, reader}); !startsTLS(reader) {
		p.serveHTTP(client, "http", w.target)
		return
	}
	certificate, _ := p.certificates.LoadOrStore(w.target, sync.OnceValue(func() []tls.Certificate { return p.certify(w) }))
	if own := certificate.(func() []tls.Certificate)(); own != nil {
		p.serveHTTP(tls.Server(client, &tls.Config{Certificates: own}), "https", w.target)
	} else if server, err := p.open(p.ctx, w); err == nil {
		join(client, server)
	} else {
		_ = client.Close()
	}
}

// certify returns a certificate for a target whose own is valid, and otherwise none.
func (p *Proxy) certify(w way) []tls.Certificate {
	if p.roots == nil {
		return nil
	}
	conn, err := p.open(p.ctx, w)
	if err != nil {
		return nil
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(p.ctx, connectTimeout)
	defer cancel()
	if tls.Client(conn, &tls.Config{ServerName: w.target.host, RootCAs: p.roots}).HandshakeContext(ctx) != nil {
		return nil
	}
	template := pki.Template("registry", w.target.host)
	if ip := net.ParseIP(w.target.host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	pair, err := p.authority.Issue(template)
	if err != nil {
		return nil
	}
	return []tls.Certificate{pair.TLS()}
}

// A TLS record has a header of five bytes, the first of which is its type and the last two its length.
const (
	tlsHandshake = 22
	tlsHeader    = 5
	maxGreeting  = tlsHeader + 16<<10
)

func startsTLS(reader *bufio.Reader) bool {
	first, _ := reader.Peek(1)
	return len(first) == 1 && first[0] == tlsHandshake
}

// serverName returns the host that a TLS greeting asks for, and leaves the greeting unread.
func serverName(reader *bufio.Reader) (name string) {
	header, err := reader.Peek(tlsHeader)
	if err != nil {
		return ""
	}
	greeting, _ := reader.Peek(tlsHeader + int(binary.BigEndian.Uint16(header[3:])))
	mute, other := net.Pipe()
	_ = other.Close()
	_ = tls.Server(readAhead{mute, bytes.NewReader(greeting)}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, io.EOF
	}}).Handshake()
	return name
}
