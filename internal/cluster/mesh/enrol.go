package mesh

import (
	"cmp"
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/pki"
	"hydranet/internal/runs/store"
)

// enrolTimeout lets a node start a little ahead of its coordinator.
const enrolTimeout = 10 * time.Second

const getCommand = "use the command that `hydra cluster init` prints on the coordinator"

// Invitation is what a join command holds. A node that has joined before needs none of it.
type Invitation struct{ Host, Pin, Token string }

// identity is a node's enrolment, as the node keeps it. Its file is written last.
type identity struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Host    string `json:"host"`
	link    link
}

// ParseRole reads a role's name.
func ParseRole(name string) (contract.Role, error) {
	role := contract.Role(strings.ToLower(strings.TrimSpace(name)))
	if role != contract.RoleSandbox && role != contract.RoleInference {
		return "", fault.New("there is no role %q", name).Remedy("use inference or sandbox")
	}
	return role, nil
}

func checkName(name string) error {
	if !nodeName.MatchString(name) {
		return fault.New("a node cannot be named %.70q", name).Remedy("use up to 58 lower-case letters, digits and inner hyphens")
	}
	return nil
}

func defaultName(role contract.Role) string {
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(strings.ToLower(host), ".")
	host = regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(host, "-")
	return strings.TrimLeft(host[:min(len(host), 40)]+"-"+string(role), "-")
}

// loadIdentity returns fs.ErrNotExist for a node that has not joined.
func loadIdentity(dir string) (id identity, err error) {
	if err := store.ReadVersioned(filepath.Join(dir, "node.json"), &id); err != nil {
		return id, err
	}
	var errs [3]error
	id.link.own, errs[0] = pki.Load(filepath.Join(dir, "node"))
	id.link.authority, errs[1] = pki.LoadCert(filepath.Join(dir, "authority.pem"))
	id.link.token, errs[2] = readToken(filepath.Join(dir, "token"))
	if err := cmp.Or(errs[:]...); err != nil {
		return id, fault.New("the node's credentials are damaged: %s", err.Error()).Remedy("remove %s, and %s", dir, getCommand)
	}
	return id, nil
}

func (id identity) save(dir string) error {
	record := filepath.Join(dir, "node.json")
	if err := os.Remove(record); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := errors.Join(id.link.own.Save(filepath.Join(dir, "node")), pki.SaveCert(filepath.Join(dir, "authority.pem"), id.link.authority),
		disk.Write(filepath.Join(dir, "token"), []byte(id.link.token+"\n")))
	if err != nil {
		return err
	}
	return disk.WriteJSON(record, id)
}

var pinForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// enrol makes a key, which never leaves the machine, and has the coordinator certify it.
func enrol(ctx context.Context, dir string, o NodeOptions) (identity, error) {
	switch to := o.Invitation; {
	case to.Host == "":
		return identity{}, fault.New("this HYDRA_HOME has not joined a cluster as a %s node, and --host is missing", o.Role).Remedy("%s", getCommand)
	case !pinForm.MatchString(to.Pin):
		return identity{}, fault.New("--pin is missing or cut short, so the coordinator could not be told from an impostor").Remedy("%s", getCommand)
	case to.Token == "":
		return identity{}, fault.New("%s is not set", JoinTokenVariable).Remedy("%s", getCommand)
	}
	// The key is kept from the start, so that an enrolment whose answer was lost can be repeated under the same name.
	pending := filepath.Join(dir, "joining")
	joiner, err := pki.Load(pending)
	if err != nil {
		if joiner.Key, err = pki.NewKey(); err != nil {
			return identity{}, err
		}
	}
	if joiner, err = joinerOf(joiner.Key, o.Invitation.Token); err != nil {
		return identity{}, err
	}
	if err := joiner.Save(pending); err != nil {
		return identity{}, err
	}
	request := &meshv1.EnrolRequest{Version: ownVersion(), Role: string(o.Role), Name: cmp.Or(o.Name, defaultName(o.Role)), MayRename: o.Name == ""}
	response, err := callEnrol(ctx, o.Invitation, joiner, request)
	if !errors.Is(err, ErrUnreachable) {
		defer func() { _, _ = os.Remove(pending+".key"), os.Remove(pending+".pem") }()
	}
	if err != nil {
		return identity{}, err
	}
	id := identity{Version: format, Name: response.GetName(), Host: o.Invitation.Host, link: link{own: joiner, token: response.GetToken()}}
	var errs [2]error
	id.link.own.Cert, errs[0] = x509.ParseCertificate(response.GetCertificate())
	id.link.authority, errs[1] = x509.ParseCertificate(response.GetAuthority())
	if err := cmp.Or(errs[:]...); err != nil {
		return id, err
	}
	return id, id.save(dir)
}

func joinerOf(key crypto.Signer, token string) (pki.Pair, error) {
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return pki.Pair{}, err
	}
	template := pki.Template(joinerName)
	template.Subject.SerialNumber = joinProof(token, public)
	return pki.SelfSigned(template, key)
}

var errNotPinned = errors.New("its authority is not the pinned one")

// pinned trusts the authority that the server sends, if it is the one that the join command names.
func pinned(pin string, own pki.Pair) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{own.TLS()}, MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"},
		InsecureSkipVerify: true, // VerifyConnection does it, against the pin
		VerifyConnection: func(state tls.ConnectionState) error {
			if chain := state.PeerCertificates; len(chain) == 2 && pki.Fingerprint(chain[1]) == pin {
				_, err := chain[0].Verify(x509.VerifyOptions{Roots: poolOf(chain[1]), DNSName: CoordinatorName})
				return err
			}
			return errNotPinned
		},
	}
}

func callEnrol(ctx context.Context, to Invitation, joiner pki.Pair, request *meshv1.EnrolRequest) (*meshv1.EnrolResponse, error) {
	secure := pinned(to.Pin, joiner)
	for deadline := time.Now().Add(enrolTimeout); ; {
		err := probeTLS(ctx, to.Host, secure)
		if err == nil {
			break
		}
		switch {
		case errors.Is(err, errNotPinned):
			return nil, fault.New("%s is not this cluster's coordinator: %w", to.Host, errNotPinned).Remedy("check --host and --pin; %s", getCommand)
		case strings.Contains(err.Error(), "bad certificate"): // crypto/tls exports no type for a peer's alert
			return nil, fault.New("the coordinator at %s refuses the join token, which every revocation replaces", to.Host).Remedy("%s", getCommand)
		case time.Now().After(deadline) || !sleep(ctx, 250*time.Millisecond):
			return nil, fault.New("no coordinator answers at %s: %w", to.Host, err).Remedy("start `hydra serve` there; for another machine to reach it, run `hydra cluster init --listen 0.0.0.0` first")
		}
	}
	conn, err := grpc.NewClient("passthrough:///"+to.Host, grpc.WithTransportCredentials(credentials.NewTLS(secure)), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	response, err := meshv1.NewNodeServiceClient(conn).Enrol(ctx, request)
	return response, fromStatus(err)
}

// probeTLS learns whether a port accepts a certificate. In TLS 1.3 that shows only in the first read, which gRPC's error may hide.
func probeTLS(ctx context.Context, address string, secure *tls.Config) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := (&tls.Dialer{Config: secure}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, err = conn.Read(make([]byte, 1))
	return err
}
