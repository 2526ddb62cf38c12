package mesh

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/pki"
)

const (
	// renewalCheck is how often a node looks at the age of its certificate, and retries a renewal that failed.
	renewalCheck = 10 * time.Minute
	// maxConnectionAge makes a node show its newest certificate long before the one that it connected with expires.
	maxConnectionAge = 24 * time.Hour
)

// Renew gives a node a certificate for a new key. The key that asks stays good too: open connections have it, and the answer may be lost.
func (s nodeService) Renew(ctx context.Context, request *meshv1.RenewRequest) (*meshv1.RenewResponse, error) {
	caller := callerOf(ctx)
	m, err := s.cluster.recognise(caller)
	if err != nil {
		return nil, err
	}
	wanted, err := x509.ParseCertificateRequest(request.GetRequest())
	if err != nil || wanted.CheckSignature() != nil {
		return nil, status.Error(codes.InvalidArgument, "the certificate request is not signed by its key")
	}
	cert, err := s.cluster.authority.Certify(memberTemplate(m.Name+nodeSuffix), wanted.PublicKey)
	if err != nil {
		return nil, err
	}
	err = s.cluster.amend(m.Name, func(m *member) {
		m.Key, m.EarlierKey, m.Expires = pki.Fingerprint(cert), pki.Fingerprint(caller), cert.NotAfter
	})
	if err != nil {
		return nil, err
	}
	s.logger.Info("renewed a certificate", "node", m.Name, "until", cert.NotAfter)
	return &meshv1.RenewResponse{Certificate: cert.Raw, Authority: s.cluster.authority.Cert.Raw}, nil
}

// renewIfDue replaces the node's key and certificate, on disk and for every later connection.
func (n *Node) renewIfDue(ctx context.Context) {
	if !due(n.identity.link.current().Cert, certificateLife) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := n.renew(ctx); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		n.Logger.Warn("the certificate is not renewed yet", "until", n.identity.link.current().Cert.NotAfter, "error", fromStatus(err))
	}
}

func (n *Node) renew(ctx context.Context) (err error) {
	var next pki.Pair
	if next.Key, err = pki.NewKey(); err != nil {
		return err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, next.Key)
	if err != nil {
		return err
	}
	response, err := meshv1.NewNodeServiceClient(n.conn).Renew(ctx, &meshv1.RenewRequest{Request: request})
	if err != nil {
		return err
	}
	authority, authorityErr := x509.ParseCertificate(response.GetAuthority())
	if next.Cert, err = x509.ParseCertificate(response.GetCertificate()); err != nil || authorityErr != nil {
		return errors.Join(err, authorityErr)
	}
	if err := errors.Join(next.Save(n.Path("renewed")), pki.SaveCert(n.Path("authority.pem"), authority)); err != nil {
		return err
	}
	n.identity.link.renewed.Store(&next)
	return finishRenewal(n.dir)
}

// finishRenewal puts a renewed pair in the place of the node's own. It is two files, so the pair stays whole under
// another name until both are in place, and a node that was killed meanwhile finishes at its next start.
func finishRenewal(dir string) error {
	renewed := filepath.Join(dir, "renewed")
	if pair, incomplete := pki.Load(renewed); incomplete == nil {
		if err := pair.Save(filepath.Join(dir, "node")); err != nil {
			return err
		}
	}
	_, _ = os.Remove(renewed+".pem"), os.Remove(renewed+".key")
	return nil
}
