package mesh

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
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
)

// protocol is raised when a node and a coordinator of different releases could no longer share a run.
const protocol = 1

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
	return grpc.NewClient("passthrough:///"+address, append(l.options(), grpc.WithTransportCredentials(credentials.NewTLS(l.tls(serverName))))...)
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
	case errors.Is(err, context.Canceled), errors.Is(err, ErrUnreachable):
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

// turnedAway reports whether the other side will never accept this caller.
func turnedAway(err error) bool {
	e, is := errors.AsType[remoteError](err)
	return is && (e.code == codes.PermissionDenied || e.code == codes.Unauthenticated || e.code == codes.FailedPrecondition)
}

// mayReenrol is false where new credentials would not help.
func mayReenrol(err error) bool {
	e, _ := errors.AsType[remoteError](err)
	return e.code != codes.FailedPrecondition
}
