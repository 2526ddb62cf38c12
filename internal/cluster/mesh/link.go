package mesh

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/code/workspace"
	"hydranet/internal/disk"
	"hydranet/internal/pki"
	"hydranet/internal/release"
	"hydranet/internal/runs/store"
)

// protocol is raised when a node and a coordinator of different releases could no longer share a run.
const protocol = 2

func ownVersion() *meshv1.Version {
	return &meshv1.Version{Protocol: protocol, Release: release.Version()}
}

// checkVersion is called by self, about the version that other sent.
func checkVersion(v *meshv1.Version, self, other string) error {
	if v.GetProtocol() == protocol {
		return nil
	}
	older := other
	if v.GetProtocol() > protocol {
		older = self
	}
	return status.Errorf(codes.FailedPrecondition, "the %s (hydra %s) speaks protocol %d, and the %s (hydra %s) speaks %d\n  upgrade hydra on the %s",
		other, v.GetRelease(), v.GetProtocol(), self, ownVersion().Release, protocol, older)
}

// link is the client's side of a gate.
type link struct {
	own       pki.Pair
	authority *x509.Certificate
	token     string
	// renewed takes the place of own, once a node has renewed that.
	renewed *atomic.Pointer[pki.Pair]
	// unknownAuthority, if set, says whether the last handshake met a certificate of another authority.
	unknownAuthority *atomic.Bool
}

func (l link) current() pki.Pair {
	if l.renewed != nil && l.renewed.Load() != nil {
		return *l.renewed.Load()
	}
	return l.own
}

func (l link) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + l.token}, nil
}

func (link) RequireTransportSecurity() bool { return true }

func (l link) tls(serverName string) *tls.Config {
	return &tls.Config{
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return new(l.current().TLS()), nil },
		RootCAs:              poolOf(l.authority), ServerName: serverName, MinVersion: tls.VersionTLS13,
	}
}

// options make a connection notice a dead link within seconds, and come back as soon as the link does.
func (l link) options() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithPerRPCCredentials(l), grpc.WithNoProxy(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: time.Second}, MinConnectTimeout: 4 * time.Second,
		}),
	}
}

func (l link) dial(address, serverName string) (*grpc.ClientConn, error) {
	secure := clientHandshakes{credentials.NewTLS(l.tls(serverName)), cmp.Or(l.unknownAuthority, new(atomic.Bool))}
	return grpc.NewClient("passthrough:///"+address, append(l.options(), grpc.WithTransportCredentials(secure))...)
}

// clientHandshakes looks at a handshake's error while it has its type. gRPC gives a caller only its text.
type clientHandshakes struct {
	credentials.TransportCredentials
	unknownAuthority *atomic.Bool
}

func (h clientHandshakes) ClientHandshake(ctx context.Context, name string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := h.TransportCredentials.ClientHandshake(ctx, name, raw)
	h.unknownAuthority.Store(errors.As(err, &x509.UnknownAuthorityError{}))
	return conn, info, err
}

// ErrUnreachable marks a call that the link broke, which says nothing against the call.
var ErrUnreachable = errors.New("the connection failed")

func toStatus(err error) error {
	if _, is := status.FromError(err); is {
		return err
	}
	code := codes.Unknown
	switch {
	case errors.Is(err, workspace.ErrRefused):
		code = codes.InvalidArgument
	case errors.Is(err, disk.ErrDamaged):
		code = codes.DataLoss
	case errors.Is(err, context.Canceled), errors.Is(err, ErrUnreachable), store.IsOutage(err):
		code = codes.Unavailable
	}
	return status.Error(code, err.Error())
}

// remoteError is the other side's own words.
type remoteError struct {
	code codes.Code
	text string
}

func (e remoteError) Error() string { return e.text }
func (e remoteError) Is(target error) bool {
	return target == fs.ErrNotExist && e.code == codes.NotFound || target == disk.ErrDamaged && e.code == codes.DataLoss
}

func fromStatus(err error) error {
	s, is := status.FromError(err)
	switch code := s.Code(); {
	case err == nil || !is:
		return err
	case code == codes.Unavailable || code == codes.Canceled || code == codes.DeadlineExceeded:
		return fmt.Errorf("%w: %s", ErrUnreachable, s.Message())
	default:
		return remoteError{code, s.Message()}
	}
}

// isRejection reports whether the other side will never accept this caller.
func isRejection(err error) bool {
	return needsEnrolment(err) || codeOf(err) == codes.FailedPrecondition
}

// needsEnrolment is true of the rejections that new credentials would end.
func needsEnrolment(err error) bool {
	return codeOf(err) == codes.PermissionDenied || codeOf(err) == codes.Unauthenticated
}

func codeOf(err error) codes.Code {
	e, _ := errors.AsType[remoteError](err)
	return e.code
}
