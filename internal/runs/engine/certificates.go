package engine

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"

	"hydranet/internal/fault"
	"hydranet/internal/pki"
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
	base := filepath.Join(f.Path("tls"), authority)
	return Credentials{base + "-ca.pem", base + "-" + role + ".pem", base + "-" + role + ".key"}
}

// EnsureCredentials makes the certificates on first use. They appear all at once, and the
// authorities' keys are never stored, so no further certificate can be issued.
func (f Files) EnsureCredentials() error {
	return pki.EnsureDir(f.Path("tls"), func(dir string) error { return errors.Join(issue(dir, Frontend), issue(dir, Internode)) })
}

// CheckCredentials reads the certificates, if they have been made.
func (f Files) CheckCredentials() (err error) {
	if _, missing := os.Stat(f.Path("tls")); missing == nil {
		_, err = f.clientTLS()
	}
	return err
}

// clientTLS reads every pair, since an engine that cannot read its own would only fail to answer.
func (f Files) clientTLS() (secure *tls.Config, err error) {
	for _, files := range []Credentials{f.Credentials(Internode, "server"), f.Credentials(Frontend, "server"), f.Credentials(Frontend, "client")} {
		if secure, err = tlsConfig(files, ServerName); err != nil {
			return nil, fault.With(err, "remove %s while no hydra runs, and it is made again", f.Path("tls"))
		}
	}
	return secure, nil
}

func issue(dir, name string) error {
	authority, err := pki.NewAuthority("hydra " + name + " authority")
	if err != nil {
		return err
	}
	template := pki.Template("hydra "+name+" server", ServerName)
	template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	server, serverErr := authority.Issue(template)
	client, clientErr := authority.Issue(pki.Template("hydra " + name + " client"))
	if err := errors.Join(serverErr, clientErr); err != nil {
		return err
	}
	base := filepath.Join(dir, name)
	return errors.Join(pki.SaveCert(base+"-ca.pem", authority.Cert), server.Save(base+"-server"), client.Save(base+"-client"))
}
