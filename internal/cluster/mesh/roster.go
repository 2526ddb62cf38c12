package mesh

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/pki"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

// member is a node's enrolment.
type member struct {
	Version int           `json:"version"`
	Name    string        `json:"name"`
	Role    contract.Role `json:"role"`
	// Key is the fingerprint of the key that acts under this name, and EarlierKey that of the key which asked for it.
	Key        string `json:"key"`
	EarlierKey string `json:"earlier_key,omitempty"`
	// Expires is the end of Key's certificate.
	Expires time.Time `json:"expires,omitzero"`
	Drained bool      `json:"drained,omitempty"`
	Revoked bool      `json:"revoked,omitempty"`
}

// owns reports whether a certificate of the cluster, in this node's name, is its own and not that of an earlier node of
// the name. One that is newer than the roster knows is: the roster then comes from a backup.
func (m member) owns(cert *x509.Certificate) bool {
	key := pki.Fingerprint(cert)
	return key == m.Key || key == m.EarlierKey || !endless(cert) && cert.NotAfter.After(m.Expires)
}

// lastHeartbeat is what a node last reported. It is a cache: the next one replaces it.
type lastHeartbeat struct {
	contract.Node
	Leaving  bool `json:"leaving,omitempty"`
	Draining bool `json:"draining,omitempty"`
	// Runs have a seat on it.
	Runs []string `json:"seated_runs,omitempty"`
}

// nodeName is one label of a host name, since it goes into the node's certificate.
var nodeName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,56}[a-z0-9])?$`)

func (c *Cluster) memberPath(name string) string { return c.Path("nodes/" + name + ".json") }

func (c *Cluster) member(name string) (m member, err error) {
	if err = fs.ErrNotExist; nodeName.MatchString(name) {
		err = store.ReadVersioned(c.memberPath(name), &m)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return m, fault.New("there is no node %q", name).Remedy("`hydra cluster status` lists them")
	}
	return m, err
}

func (c *Cluster) members() ([]member, error) {
	entries, _ := os.ReadDir(c.Path("nodes"))
	var all []member
	for _, entry := range entries {
		if name, _ := strings.CutSuffix(entry.Name(), ".json"); nodeName.MatchString(name) {
			m, err := c.member(name)
			if err != nil {
				return nil, err
			}
			all = append(all, m)
		}
	}
	return all, nil
}

// admit enters a key into the roster. A repeat finds the first entry, and the name of a node that is revoked
// or has lapsed may be used again.
func (c *Cluster) admit(wanted member, mayRename bool) (member, error) {
	err := c.withLock(func() error {
		all, err := c.members()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(all, func(m member) bool { return m.Key == wanted.Key }); i >= 0 {
			if wanted = all[i]; wanted.Revoked {
				return fault.New("this key has been revoked").Remedy("join again, which makes a new one")
			}
			return nil
		}
		taken := func(m member) bool { return m.Name == wanted.Name && !m.Revoked && !c.lapsed(m) }
		for first, n := wanted.Name, 2; slices.ContainsFunc(all, taken); n++ {
			if !mayRename {
				return fault.New("the cluster has a node named %s already", first).Remedy("pass another --name, or free it with `hydra cluster revoke %s`", first)
			}
			wanted.Name = fmt.Sprintf("%s-%d", first, n)
		}
		return disk.WriteJSON(c.memberPath(wanted.Name), wanted)
	})
	return wanted, err
}

func (c *Cluster) amend(name string, edit func(*member)) error {
	return c.withLock(func() error {
		m, err := c.member(name)
		if err != nil {
			return err
		}
		edit(&m)
		return disk.WriteJSON(c.memberPath(name), m)
	})
}

// Drain has a node finish its steps in flight and take no more, or undoes that.
func (c *Cluster) Drain(name string, drained bool) error {
	return c.amend(name, func(m *member) { m.Drained = drained })
}

// AwaitDrained returns a node once it has no step left to finish, and says why that may take a while.
func (c *Cluster) AwaitDrained(ctx context.Context, name string, say func(string)) (contract.Node, error) {
	node, err := c.Node(name)
	switch node.State {
	case contract.NodeDraining:
		say("waiting for " + node.Name + " to finish its steps in flight")
	case contract.NodeDown:
		say("this takes effect when " + node.Name + " is back")
	}
	for ; err == nil && node.State == contract.NodeDraining && ctx.Err() == nil; node, err = c.Node(name) {
		time.Sleep(100 * time.Millisecond)
	}
	return node, cmp.Or(ctx.Err(), err)
}

// Serving reports whether the cluster's coordinator is up.
func (c *Cluster) Serving() bool { return Serving(c.home) }

// Revoke shuts a node out for good. It also replaces the join token, with which the node could come back.
func (c *Cluster) Revoke(name string) error {
	if _, err := c.member(name); err != nil {
		return err
	}
	return errors.Join(c.change(func(s *Settings) error { s.JoinToken = rand.Text(); return nil }), c.amend(name, func(m *member) { m.Revoked = true }))
}

func (c *Cluster) recordHeartbeat(s lastHeartbeat) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	path := c.Path("seen/" + s.Name + ".json")
	temp := path + "." + rand.Text()
	if err := errors.Join(os.MkdirAll(c.Path("seen"), 0o700), os.WriteFile(temp, data, 0o600)); err != nil {
		_ = os.Remove(temp)
		return err
	}
	return os.Rename(temp, path)
}

// Nodes says how every enrolled node stands.
func (c *Cluster) Nodes() ([]contract.Node, error) {
	all, err := c.members()
	nodes := []contract.Node{}
	for _, m := range all {
		nodes = append(nodes, c.nodeStatus(m))
	}
	return nodes, err
}

// Node says how one stands.
func (c *Cluster) Node(name string) (contract.Node, error) {
	m, err := c.member(name)
	return c.nodeStatus(m), err
}

func (c *Cluster) lastHeartbeat(name string) (seen lastHeartbeat) {
	data, _ := os.ReadFile(c.Path("seen/" + name + ".json"))
	_ = json.Unmarshal(data, &seen)
	return seen
}

// markDown lists a node as down until its next heartbeat.
func (c *Cluster) markDown(name string) {
	if seen := c.lastHeartbeat(name); seen.Name == name {
		seen.Leaving = true
		_ = c.recordHeartbeat(seen) // it is listed so anyway, once it has missed three
	}
}

func (c *Cluster) nodeStatus(m member) contract.Node {
	seen := c.lastHeartbeat(m.Name)
	node := seen.Node
	switch node.Name, node.Role = m.Name, m.Role; {
	case m.Revoked:
		node.State, node.Telemetry = contract.NodeRevoked, contract.Telemetry{}
	case seen.Leaving || time.Since(node.LastSeen) > contract.HeartbeatTimeout:
		node.State, node.Telemetry = contract.NodeDown, contract.Telemetry{Capacity: node.Capacity, Model: node.Model}
	case m.Drained && seen.Draining && node.Load == 0:
		node.State, node.Healthy = contract.NodeDrained, node.Problem == ""
	case m.Drained:
		node.State, node.Healthy = contract.NodeDraining, node.Problem == ""
	case node.Problem != "":
		node.State = contract.NodeUnfit
	default:
		node.State, node.Healthy = contract.NodeReady, true
	}
	node.Sandboxes = append([]contract.SandboxUsage{}, node.Sandboxes...)
	return node
}

// Overview lists the nodes of a home's cluster. Without a cluster, this process and its sandboxes are the one node.
func Overview(home *store.Home) func() ([]contract.Node, error) {
	meter := &sandbox.Meter{Home: home.ID}
	return func() ([]contract.Node, error) {
		c, err := Open(home)
		if err == nil {
			return c.Nodes()
		} else if !errors.Is(err, ErrNoCluster) {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(context.Background(), contract.HeartbeatInterval)
		defer cancel()
		return []contract.Node{{
			Name: "local", Role: contract.RoleSandbox, Healthy: true, State: contract.NodeReady, LastSeen: time.Now().UTC(),
			Telemetry: contract.Telemetry{Load: len(slices.DeleteFunc(home.AssignedRuns(), store.Run.IsApp)), Sandboxes: meter.Measure(ctx)},
		}}, nil
	}
}

// Shortage says why no node of a role takes an attempt, and what to do. It is empty if one should.
func Shortage(home *store.Home, role contract.Role) (string, error) {
	if _, up := home.Server(); !up {
		return "the coordinator is not serving; start `hydra serve`", nil
	}
	c, err := Open(home)
	if err != nil {
		return "", err
	}
	nodes, err := c.Nodes()
	var reasons []string
	for _, node := range nodes {
		switch {
		case node.Role != role || node.State == contract.NodeRevoked:
		case node.State == contract.NodeUnfit:
			cause, _, _ := strings.Cut(node.Problem, "\n")
			reasons = append(reasons, node.Name+" is unfit: "+cause)
		case node.State != contract.NodeReady:
			reasons = append(reasons, fmt.Sprintf("%s is %s", node.Name, node.State))
		case node.Capacity > 0 && node.Load >= node.Capacity:
			reasons = append(reasons, node.Name+" is full")
		default:
			return "", nil
		}
	}
	if len(reasons) == 0 {
		return fmt.Sprintf("none has joined; add one with the command that `hydra cluster init` prints, or restart `hydra serve` with --roles %s", role), err
	}
	return strings.Join(reasons[:min(len(reasons), 5)], "; "), err
}
