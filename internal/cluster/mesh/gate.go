package mesh

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/pki"
)

// maxMessage bounds every message. Whatever may be larger is streamed in chunks.
const maxMessage = 4 << 20

// joinerName is the subject of the certificate that a node makes for itself in order to enrol.
const joinerName = "joining node"

// gate is the access control of a port: a certificate of the cluster's authority, and then its token, for every call.
type gate struct {
	own       func() pki.Pair
	authority *x509.Certificate
	token     string
	log       *securityLog
	// permit decides on a call whose certificate and token are the cluster's.
	permit func(caller *x509.Certificate, method string) error
	// joinToken is set on the one port that enrols.
	joinToken func() string
}

// joinProof binds the join token to a key. It stands in for the authority's signature, so that even enrolment has mutual TLS.
func joinProof(token string, publicKey []byte) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write(publicKey)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// certified is also true of a certificate that has expired. permit refuses that, since a handshake could not say why.
func (g *gate) certified(cert *x509.Certificate) bool {
	return cert.CheckSignatureFrom(g.authority) == nil && slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
}

func poolOf(authority *x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(authority)
	return pool
}

func (g *gate) checkCertificate(state tls.ConnectionState) error {
	switch certs := state.PeerCertificates; {
	case len(certs) == 0:
		return refusal{noCertificate, "a certificate is needed"}
	case certs[0].Subject.CommonName == joinerName:
		return g.checkJoiner(certs[0])
	case !g.certified(certs[0]):
		return refusal{strangerCertificate, "the certificate is not this cluster's"}
	}
	return nil
}

func (g *gate) checkJoiner(cert *x509.Certificate) error {
	if g.joinToken == nil {
		return refusal{strangerCertificate, "this port enrols nobody"}
	}
	if token := g.joinToken(); token == "" || !hmac.Equal([]byte(cert.Subject.SerialNumber), []byte(joinProof(token, cert.RawSubjectPublicKeyInfo))) {
		return refusal{wrongJoinToken, "the join token is wrong"}
	}
	return nil
}

func (g *gate) checkCall(ctx context.Context, method string) error {
	cert := callerOf(ctx)
	if cert.Subject.CommonName == joinerName {
		if method != meshv1.NodeService_Enrol_FullMethodName {
			return refusal{notAllowed, "a joining node may only enrol"}
		}
		return g.checkJoiner(cert) // the token may have been replaced since the handshake
	}
	given := strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")
	if subtle.ConstantTimeCompare([]byte(given), []byte("Bearer "+g.token)) != 1 {
		return refusal{wrongToken, "the service token is missing or wrong\n  join again with the command that `hydra cluster init` prints"}
	}
	return g.permit(cert, method)
}

func callerOf(ctx context.Context) *x509.Certificate {
	p, _ := peer.FromContext(ctx)
	return p.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0]
}

// serve checks a call, and then handles it. A refusal is logged wherever it comes from, and a panic ends only the call.
func (g *gate) serve(ctx context.Context, method string, handle func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			g.log.logger.Error("a call panicked", "method", method, "cause", cause, "stack", string(debug.Stack()))
			err = status.Errorf(codes.Internal, "the call panicked: %v\n  the other side's log has the details; please report this", cause)
		}
	}()
	if err = g.checkCall(ctx, method); err == nil {
		err = handle()
	}
	refused, is := errors.AsType[refusal](err)
	if !is {
		return toStatus(err)
	}
	p, _ := peer.FromContext(ctx)
	g.log.record(securityEvent{Reason: refused.reason, Peer: p.Addr.String(), Caller: callerOf(ctx).Subject.CommonName, Method: method})
	if refused.reason == notAllowed || refused.reason == revokedNode {
		return status.Error(codes.PermissionDenied, refused.text)
	}
	return status.Error(codes.Unauthenticated, refused.text)
}

// handshakes logs those that fail, which gRPC would drop in silence.
type handshakes struct {
	credentials.TransportCredentials
	log *securityLog
}

func (h handshakes) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := h.TransportCredentials.ServerHandshake(raw)
	if err != nil && !errors.Is(err, io.EOF) {
		refused := refusal{reason: failedHandshake}
		errors.As(err, &refused)
		h.log.record(securityEvent{Reason: refused.reason, Peer: raw.RemoteAddr().String()})
	}
	return conn, info, err
}

// server returns a gRPC server behind the gate, with the standard health and reflection services.
func (g *gate) server() (*grpc.Server, *health.Server) {
	secure := credentials.NewTLS(&tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return new(g.own().TLS(g.authority)), nil },
		MinVersion:     tls.VersionTLS13, SessionTicketsDisabled: true,
		ClientAuth: tls.RequestClientCert, VerifyConnection: g.checkCertificate,
	})
	server := grpc.NewServer(
		grpc.Creds(handshakes{secure, g.log}), grpc.ConnectionTimeout(10*time.Second), grpc.MaxRecvMsgSize(maxMessage), grpc.WaitForHandlers(true),
		// A silent peer's connection ends soon, and with it the polls that would take tasks from the nodes that live.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 4 * time.Second, Timeout: 5 * time.Second, MaxConnectionAge: maxConnectionAge}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
			err = g.serve(ctx, info.FullMethod, func() (err error) { response, err = handle(ctx, request); return err })
			return response, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return g.serve(stream.Context(), info.FullMethod, func() error { return handle(service, stream) })
		}),
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return refusal{notAllowed, "this port has no such call"} }),
	)
	checks := health.NewServer()
	grpc_health_v1.RegisterHealthServer(server, checks)
	reflection.Register(server)
	return server, checks
}
