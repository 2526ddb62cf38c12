// Package mesh lets several machines share a run. Temporal's task queues carry control, and gRPC carries bytes.
//
// The coordinator has one port. Behind it are enrolment, heartbeats, the store, and the part of Temporal that an
// activity worker needs. A node dials that port, and has one of its own that only the coordinator may call.
package mesh

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/pki"
	"hydranet/internal/runs/store"
)

const (
	// format is the version of the files of a cluster and of a node.
	format = 1
	// DefaultPort is the coordinator's, unless it is taken or another is named.
	DefaultPort = "7443"
	// CoordinatorName is in the coordinator's certificate, so that its address may change.
	CoordinatorName = "coordinator.hydra"
	nodeSuffix      = ".node.hydra"
	// JoinTokenVariable carries the join token, which a command line would show to every user of the machine.
	JoinTokenVariable = "HYDRA_JOIN_TOKEN"
)

// ErrNoCluster means that a home is no coordinator's.
var ErrNoCluster = fault.New("this HYDRA_HOME has no cluster").Remedy("run `hydra cluster init` on the coordinator, and this command there too")

// Cluster is the coordinator's record of its cluster. The server and the commands share it through its files.
type Cluster struct {
	home        *store.Home
	dir         string
	authority   pki.Pair
	coordinator pki.Pair
	token       string
}

// Settings are where the coordinator listens, and what a new node needs.
type Settings struct {
	Version int    `json:"version"`
	Listen  string `json:"listen"`
	// Host is the address that nodes dial.
	Host      string `json:"host"`
	JoinToken string `json:"join_token"`
	// EndlessUntil is when certificates without a real expiry stop being accepted. Nodes replace theirs by themselves.
	EndlessUntil time.Time `json:"endless_certificates_until,omitzero"`
}

func clusterDir(home *store.Home) string { return filepath.Join(home.Dir, "cluster") }

// Init makes a cluster unless the home has one, and changes the addresses that are given.
func Init(home *store.Home, listen, host string) (*Cluster, error) {
	listen, listenErr := withPort("--listen", listen, DefaultPort)
	if _, err := withPort("--host", host, DefaultPort); err != nil || listenErr != nil {
		return nil, cmp.Or(listenErr, err)
	}
	place := func(s *Settings) (err error) {
		if s.Listen == "" || listen != "" {
			if s.Listen, err = pickPort(listen); err != nil {
				return err
			}
			s.Host, listen = s.Listen, ""
			if name, port, _ := net.SplitHostPort(s.Listen); name == "" || net.ParseIP(name).IsUnspecified() {
				name, _ = os.Hostname()
				s.Host = net.JoinHostPort(name, port)
			}
		}
		if host != "" {
			_, port, _ := net.SplitHostPort(s.Listen)
			s.Host, err = withPort("--host", host, port)
		}
		return err
	}
	if err := pki.EnsureDir(clusterDir(home), func(dir string) error { return createCluster(dir, place) }); err != nil {
		return nil, err
	}
	c, err := Open(home)
	if err != nil {
		return nil, err
	}
	return c, c.change(place)
}

func createCluster(dir string, place func(*Settings) error) error {
	settings := Settings{Version: format, JoinToken: rand.Text()}
	if err := place(&settings); err != nil {
		return err
	}
	key, err := pki.NewKey()
	if err != nil {
		return err
	}
	authority, err := pki.SelfSigned(expiring(pki.AuthorityTemplate(authorityName), authorityLife), key)
	if err != nil {
		return err
	}
	coordinator, err := authority.Issue(memberTemplate(CoordinatorName))
	if err != nil {
		return err
	}
	return errors.Join(authority.Save(filepath.Join(dir, "authority")), coordinator.Save(filepath.Join(dir, "coordinator")),
		disk.Write(filepath.Join(dir, "token"), []byte(rand.Text()+"\n")),
		disk.WriteJSON(filepath.Join(dir, "cluster.json"), settings))
}

var hostName = regexp.MustCompile(`^[\w.:%-]*$`)

// withPort checks an address, and adds port if it has none. An empty one stays empty.
func withPort(flag, address, port string) (string, error) {
	if address == "" {
		return "", nil
	}
	host, given, err := net.SplitHostPort(address)
	if err != nil {
		host, given = strings.Trim(address, "[]"), port
	}
	_, notNumber := strconv.Atoi(host)
	if _, err := strconv.ParseUint(given, 10, 16); err != nil || !hostName.MatchString(host) || notNumber == nil {
		return "", fault.New("%s cannot be %q", flag, address).Remedy("give a host and a port, such as 10.0.0.5:%s", DefaultPort)
	}
	return net.JoinHostPort(host, given), nil
}

// pickPort settles on a port now, since the join command must name it.
func pickPort(listen string) (string, error) {
	tries := []string{listen}
	if listen == "" {
		tries = []string{"127.0.0.1:" + DefaultPort, "127.0.0.1:0"}
	} else if !strings.HasSuffix(listen, ":0") {
		return listen, nil
	}
	var err error
	for _, address := range tries {
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", fault.With(err, "give --listen an address of this machine")
}

// Open returns a home's cluster, or ErrNoCluster. It renews the coordinator's certificates when they are due.
func Open(home *store.Home) (*Cluster, error) {
	c := &Cluster{home: home, dir: clusterDir(home)}
	if _, err := os.Stat(c.dir); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoCluster
	}
	if _, err := c.Settings(); err != nil {
		return nil, err
	}
	if err := c.load(); err != nil {
		return nil, err
	}
	// Until the certificate has expired, the next Open can try again.
	if err := c.renew(); err != nil && time.Now().After(c.coordinator.Cert.NotAfter) {
		return nil, fault.New("the coordinator's certificate has expired, and cannot be renewed: %w", err).Remedy("make %s writable", c.dir)
	}
	return c, nil
}

func (c *Cluster) load() error {
	var errs [3]error
	c.authority, errs[0] = pki.Load(c.Path("authority"))
	c.coordinator, errs[1] = pki.Load(c.Path("coordinator"))
	c.token, errs[2] = readToken(c.Path("token"))
	if err := cmp.Or(errs[:]...); err != nil {
		return fault.New("the cluster's credentials are damaged: %w", err).Remedy("restore %s from a backup, or remove it and enrol every node again", c.dir)
	}
	return nil
}

// Exists reports whether the home is a coordinator's.
func Exists(home *store.Home) bool {
	_, err := os.Stat(clusterDir(home))
	return err == nil
}

// Serving reports whether the home has a cluster whose server is up, so that new runs go to its nodes.
func Serving(home *store.Home) bool {
	_, up := home.Server()
	return up && Exists(home)
}

// Path returns one of the cluster's files.
func (c *Cluster) Path(name string) string { return filepath.Join(c.dir, name) }

// Settings reads them afresh, since a command may have changed them.
func (c *Cluster) Settings() (s Settings, err error) {
	err = store.ReadVersioned(c.Path("cluster.json"), &s)
	return s, err
}

// Pin names the authority, so that a joining node can tell its coordinator from an impostor.
func (c *Cluster) Pin() string { return pki.Fingerprint(c.authority.Cert) }

// JoinCommand is complete but for --role.
func (c *Cluster) JoinCommand(s Settings) string {
	host := s.Host
	if strings.Contains(host, "[") {
		host = "'" + host + "'"
	}
	return fmt.Sprintf("%s=%s hydra join --host %s --pin %s", JoinTokenVariable, s.JoinToken, host, c.Pin())
}

// OwnInvitation is for a node on the coordinator itself. One that has enrolled gets no token, so a revocation lasts,
// unless all that it lacks is a valid certificate.
func (c *Cluster) OwnInvitation(role contract.Role) (Invitation, error) {
	s, err := c.Settings()
	if id, err := loadIdentity(nodeDir(c.home, role)); err == nil {
		if m, err := c.member(id.Name); err != nil || m.Revoked || time.Now().Before(c.expiry(id.link.own.Cert)) {
			s.JoinToken = ""
		}
	}
	host, port, _ := net.SplitHostPort(s.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return Invitation{Host: net.JoinHostPort(host, port), Pin: c.Pin(), Token: s.JoinToken}, err
}

func (c *Cluster) change(edit func(*Settings) error) error {
	return c.withLock(func() error {
		s, err := c.Settings()
		if err == nil {
			err = edit(&s)
		}
		if err != nil {
			return err
		}
		return disk.WriteJSON(c.Path("cluster.json"), s)
	})
}

// withLock keeps the server and a command from changing a file at once.
func (c *Cluster) withLock(do func() error) error {
	unlock, err := store.Lock(c.Path("lock"))
	for tries := 0; errors.Is(err, store.ErrBusy) && tries < 100; tries++ {
		unlock, err = store.Lock(c.Path("lock"))
	}
	if err != nil {
		return fault.New("cannot lock %s: %w", c.dir, err).Remedy("try again")
	}
	defer unlock()
	return do()
}

func readToken(path string) (string, error) {
	text, err := os.ReadFile(path)
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return token, err
}
