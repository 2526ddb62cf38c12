// Package pki makes the keys and certificates that hydra's own ports use.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hydranet/internal/disk"
)

// Pair is a certificate with its key.
type Pair struct {
	Cert *x509.Certificate
	Key  crypto.Signer
}

// NewKey makes a key.
func NewKey() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// Template describes a certificate for a client, and with hosts also for a server. It starts a year back, so that
// a wrong clock locks nobody out. In effect it never expires, unless the caller sets NotAfter.
func Template(name string, hosts ...string) *x509.Certificate {
	t := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: hosts, NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, BasicConstraintsValid: true,
	}
	if len(hosts) > 0 {
		t.ExtKeyUsage = append(t.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	return t
}

// NewAuthority makes a certificate authority.
func NewAuthority(name string) (Pair, error) {
	key, err := NewKey()
	if err != nil {
		return Pair{}, err
	}
	return SelfSigned(AuthorityTemplate(name), key)
}

// AuthorityTemplate is Template for an authority.
func AuthorityTemplate(name string) *x509.Certificate {
	t := Template(name)
	t.IsCA, t.KeyUsage, t.ExtKeyUsage = true, x509.KeyUsageCertSign, nil
	return t
}

// SelfSigned certifies a key by itself.
func SelfSigned(template *x509.Certificate, key crypto.Signer) (Pair, error) {
	cert, err := Pair{template, key}.Certify(template, key.Public())
	return Pair{cert, key}, err
}

// Certify signs a certificate for someone else's key.
func (p Pair) Certify(template *x509.Certificate, key crypto.PublicKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, p.Cert, key, p.Key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// Issue makes a key and certifies it.
func (p Pair) Issue(template *x509.Certificate) (Pair, error) {
	key, err := NewKey()
	if err != nil {
		return Pair{}, err
	}
	cert, err := p.Certify(template, key.Public())
	return Pair{cert, key}, err
}

// TLS is the pair as a connection presents it, followed by its issuers.
func (p Pair) TLS(issuers ...*x509.Certificate) tls.Certificate {
	chain := [][]byte{p.Cert.Raw}
	for _, issuer := range issuers {
		chain = append(chain, issuer.Raw)
	}
	return tls.Certificate{Certificate: chain, PrivateKey: p.Key, Leaf: p.Cert}
}

// Fingerprint names the key that a certificate is for.
func Fingerprint(cert *x509.Certificate) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(cert.RawSubjectPublicKeyInfo))
}

// Save writes base.key and base.pem.
func (p Pair) Save(base string) error {
	der, err := x509.MarshalPKCS8PrivateKey(p.Key)
	if err != nil {
		return err
	}
	return errors.Join(disk.Write(base+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), SaveCert(base+".pem", p.Cert))
}

// SaveCert writes a certificate alone.
func SaveCert(path string, cert *x509.Certificate) error {
	return disk.Write(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw}))
}

// Load reads what Save wrote.
func Load(base string) (Pair, error) {
	loaded, err := tls.LoadX509KeyPair(base+".pem", base+".key")
	if err != nil {
		return Pair{}, fmt.Errorf("%s.pem or its key: %w", base, err)
	}
	return Pair{loaded.Leaf, loaded.PrivateKey.(crypto.Signer)}, nil
}

// LoadCert reads what SaveCert wrote.
func LoadCert(path string) (*x509.Certificate, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, fmt.Errorf("%s holds no certificate", path)
	}
	return x509.ParseCertificate(block.Bytes)
}

// EnsureDir makes a folder of credentials unless it exists. Its files appear all at once.
func EnsureDir(dir string, fill func(temp string) error) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	parent := filepath.Dir(dir)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(parent, ".tls-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := fill(temp); err != nil {
		return err
	}
	if err := os.Rename(temp, dir); err != nil {
		if _, missing := os.Stat(dir); missing != nil {
			return err
		}
	}
	return disk.Sync(parent)
}
