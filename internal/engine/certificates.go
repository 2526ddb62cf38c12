package engine

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"hydranet/internal/disk"
)

// ServerName is in the certificate of every port, since the ports change at each start.
const ServerName = "hydra-engine"

// The two authorities. A client's certificate opens the frontend and none of the internal ports.
const (
	Frontend  = "frontend"
	Internode = "internode"
)

// Credentials are the paths of a certificate, its key and its authority.
type Credentials struct{ Authority, Cert, Key string }

// Credentials returns the files for one authority and one role, "server" or "client".
func (f Files) Credentials(authority, role string) Credentials {
	return credentialsIn(f.Path("tls"), authority, role)
}

func credentialsIn(dir, authority, role string) Credentials {
	base := filepath.Join(dir, authority)
	return Credentials{base + "-ca.pem", base + "-" + role + ".pem", base + "-" + role + ".key"}
}

// EnsureCredentials makes the certificates on first use. They appear all at once, and the
// authorities' keys are never stored, so no further certificate can be issued.
func (f Files) EnsureCredentials() error {
	if _, err := os.Stat(f.Path("tls")); err == nil {
		return nil
	}
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(f.Dir, ".tls-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := errors.Join(issue(temp, Frontend), issue(temp, Internode)); err != nil {
		return err
	}
	if err := os.Rename(temp, f.Path("tls")); err != nil {
		if _, missing := os.Stat(f.Path("tls")); missing != nil {
			return err
		}
	}
	return disk.Sync(f.Dir)
}

func issue(dir, authority string) error {
	template := func(name string) *x509.Certificate {
		return &x509.Certificate{
			Subject:   pkix.Name{CommonName: "hydra " + authority + " " + name},
			NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
			KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true,
		}
	}
	ca := template("authority")
	ca.IsCA, ca.KeyUsage = true, x509.KeyUsageCertSign
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if err := sign(credentialsIn(dir, authority, "").Authority, ca, ca, caKey, caKey); err != nil {
		return err
	}
	for _, role := range []string{"server", "client"} {
		leaf, files := template(role), credentialsIn(dir, authority, role)
		leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
		if role == "server" {
			leaf.ExtKeyUsage = append(leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
			leaf.DNSNames, leaf.IPAddresses = []string{ServerName}, []net.IP{net.IPv4(127, 0, 0, 1)}
		}
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return err
		}
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			return err
		}
		if err := errors.Join(writePEM(files.Key, "PRIVATE KEY", der), sign(files.Cert, leaf, ca, key, caKey)); err != nil {
			return err
		}
	}
	return nil
}

func sign(path string, subject, issuer *x509.Certificate, key, issuerKey *ecdsa.PrivateKey) error {
	der, err := x509.CreateCertificate(rand.Reader, subject, issuer, &key.PublicKey, issuerKey)
	if err != nil {
		return err
	}
	return writePEM(path, "CERTIFICATE", der)
}

func writePEM(path, kind string, der []byte) error {
	return disk.Write(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
