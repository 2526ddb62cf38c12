package mesh

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"hydranet/internal/disk"
	"hydranet/internal/pki"
)

// A certificate is renewed after a third of its life, so a machine can be off for the other two.
const (
	certificateLife = 90 * 24 * time.Hour
	authorityLife   = 10 * 365 * 24 * time.Hour
	authorityName   = "hydra cluster authority"
)

func expiring(template *x509.Certificate, life time.Duration) *x509.Certificate {
	template.NotAfter = time.Now().Add(life)
	return template
}

// memberTemplate describes the certificate of the coordinator or of a node.
func memberTemplate(name string) *x509.Certificate {
	return expiring(pki.Template(name, name), certificateLife)
}

// endless is true of a certificate from a release that set no real expiry.
func endless(cert *x509.Certificate) bool { return cert.NotAfter.Sub(cert.NotBefore) > 2*authorityLife }

func due(cert *x509.Certificate, life time.Duration) bool {
	return endless(cert) || time.Until(cert.NotAfter) < life*2/3
}

func (c *Cluster) renewalIsDue() bool {
	return due(c.authority.Cert, authorityLife) || due(c.coordinator.Cert, certificateLife)
}

// renew certifies the keys of the authority and of the coordinator anew, if that is due. The keys stay, and with them the pin.
func (c *Cluster) renew() error {
	if !c.renewalIsDue() {
		return nil
	}
	return c.withLock(func() error {
		settings, err := c.Settings()
		if err = errors.Join(err, c.load()); err != nil || !c.renewalIsDue() {
			return err
		}
		if endless(c.coordinator.Cert) && settings.EndlessUntil.IsZero() {
			settings.EndlessUntil = time.Now().Add(certificateLife).UTC()
			if err := disk.WriteJSON(c.Path("cluster.json"), settings); err != nil {
				return err
			}
		}
		authority, err := pki.SelfSigned(expiring(pki.AuthorityTemplate(c.authority.Cert.Subject.CommonName), authorityLife), c.authority.Key)
		if err != nil {
			return err
		}
		own, err := authority.Certify(memberTemplate(CoordinatorName), c.coordinator.Key.Public())
		if err != nil {
			return err
		}
		return errors.Join(pki.SaveCert(c.Path("authority.pem"), authority.Cert), pki.SaveCert(c.Path("coordinator.pem"), own), c.load())
	})
}

// expiry is when the coordinator stops accepting a certificate.
func (c *Cluster) expiry(cert *x509.Certificate) time.Time {
	if !endless(cert) {
		return cert.NotAfter
	}
	return c.endlessUntil()
}

func (c *Cluster) endlessUntil() time.Time {
	settings, err := c.Settings()
	if err != nil || settings.EndlessUntil.IsZero() {
		return time.Now().Add(certificateLife)
	}
	return settings.EndlessUntil
}

// lapsed is true of a node whose newest certificate has expired. Its name is free for the next to enrol.
func (c *Cluster) lapsed(m member) bool {
	if m.Expires.IsZero() {
		return time.Now().After(c.endlessUntil())
	}
	return time.Now().After(m.Expires)
}

func expired(cert *x509.Certificate, on time.Time) error {
	if time.Now().Before(on) {
		return nil
	}
	return refusal{expiredCertificate, fmt.Sprintf("the certificate of %s expired on %s\n  to enrol again, %s",
		cert.Subject.CommonName, on.UTC().Format(time.DateOnly), getCommand)}
}
